import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from msfeat import InputError
from msfeat.theory import Link, model_parameters

LOSSES = {
    "logistic": lambda margin: np.logaddexp(0, -margin),
    "hinge": lambda margin: 0.5 - margin if margin < 0 else 0.5 * max(1 - margin, 0) ** 2,
}


@pytest.mark.parametrize("keep", [0.2, 0.5, 0.9, 1])
def test_square_loss_with_flips_has_the_closed_form(keep):
    found, mu = model_parameters("square", Link(keep=keep)), (2 * keep - 1) * np.sqrt(2 / np.pi)
    # E[(y − μg)²g²] = 1 − 2μ·(2μ) + 3μ², since E|g|³ = 2·E|g|.
    assert (found.mu, found.rho**2, found.eta**2) == pytest.approx((mu, 1 - mu**2, 1 - mu**2), abs=1e-9)


def test_a_noisy_linear_link_gives_its_slope_and_noise():
    found = model_parameters("square", Link(lambda index: 300 * index, noise_sd=0.5))
    assert (found.mu, found.rho, found.eta) == pytest.approx((300, 0.5, 0.5))


def test_a_loss_may_be_given_as_its_derivative():
    found = model_parameters(lambda v, y: 2 * (v - y), Link(lambda index: index**3))
    assert (found.mu, found.rho**2, found.eta**2) == pytest.approx((3, 4 * 6, 4 * 42))


@pytest.mark.parametrize("loss", LOSSES)
def test_mu_minimizes_the_expected_loss(loss):
    def expected(mu):
        return quad(lambda g: (0.85 * LOSSES[loss](mu * g) + 0.15 * LOSSES[loss](-mu * g)) * np.exp(-g * g / 2), 0, 9)[
            0
        ]

    best = minimize_scalar(expected, bounds=(0, 10), options={"xatol": 1e-7}).x
    assert model_parameters(loss, Link(keep=0.85)).mu == pytest.approx(best, rel=1e-4)


def test_a_link_may_jump_away_from_zero():
    assert model_parameters(link=Link(lambda t: np.sign(t - 0.7))).mu == pytest.approx(2 * norm.pdf(0.7), abs=1e-3)


@pytest.mark.parametrize(
    ("loss", "link", "message"),
    [
        ("logistic", Link(), "does not exist"),
        ("hinge", Link(), "does not exist"),
        ("logistic", Link(np.positive), "labels of ±1"),
        ("huber", Link(), "Unknown loss"),
    ],
)
def test_an_incompatible_pair_is_reported(loss, link, message):
    with pytest.raises(InputError, match=message):
        model_parameters(loss, link)
