import numpy as np
import pytest

from msfeat import InputError
from msfeat.theory import DataModel, Link, adversarial_labels, flip_probability, gaussian_peaks

ATOMS = np.array([[2.0, 1.0, 0.0, 0.0], [0.0, 1.0, 3.0, 0.0]])
COVARIANCE = np.array([[2.0, 0.6], [0.6, 1.0]])


def test_a_peak_falls_to_one_over_e_at_its_width():
    atoms = gaussian_peaks(20, centers=[5, 12], widths=[2, 3], heights=[1, 10])
    assert atoms[0, [5, 7]] == pytest.approx([1, 1 / np.e])
    assert atoms[1, [12, 9]] == pytest.approx([10, 10 / np.e])


@pytest.mark.parametrize("noise", [np.array([0.5, 1, 0, 2]), np.array([[1.0, 1, 1, 1], [0, 0, 1, -2]])])
def test_samples_have_the_covariance_of_the_model(noise):
    model = DataModel(ATOMS, [1, -1], noise, COVARIANCE)
    matrix = np.diag(noise) if noise.ndim == 1 else noise
    expected = ATOMS.T @ COVARIANCE @ ATOMS + matrix.T @ matrix
    x, y, amounts = model.sample(200_000)
    assert np.cov(x.T) == pytest.approx(expected, abs=0.15)
    assert model.channel_sd == pytest.approx(np.sqrt(np.diag(expected)))
    assert np.std(amounts @ model.signal) == pytest.approx(1, abs=0.01)
    assert np.array_equal(y, np.sign(amounts[:, 0] - amounts[:, 1]))
    assert np.allclose(model.standardized().sample(200_000).x, x / np.sqrt(np.diag(expected)))


def test_standardizing_leaves_an_empty_channel_at_zero():
    assert DataModel(ATOMS, [1, 0]).standardized().channel_sd == pytest.approx([1, 1, 1, 0])


def test_the_error_is_measured_in_the_covariance_of_the_proteins():
    model = DataModel(ATOMS, [1, 0], covariance=COVARIANCE)
    estimate = model.signal_estimate([1, 0, 1, 5])
    gap = np.array([2 - 0.5 / np.sqrt(2), 3])
    assert estimate == pytest.approx([2, 3])
    assert model.signal_estimate([1, 0, 1, 5], atoms=2 * ATOMS) == pytest.approx([4, 6])
    assert model.signal_error(estimate, 0.5) == pytest.approx(np.sqrt(gap @ COVARIANCE @ gap))


def test_links_flip_and_add_noise_as_stated():
    rng = np.random.default_rng(0)
    index = rng.standard_normal(100_000)
    assert np.mean(Link(keep=0.8).draw(index, rng) == np.sign(index)) == pytest.approx(0.8, abs=0.005)
    assert np.std(Link(np.positive, noise_sd=0.3).draw(index, rng) - index) == pytest.approx(0.3, abs=0.005)


def test_the_adversary_flips_the_clearest_cases_within_its_budget():
    index = np.array([0.1, -3, 0.5, 2, -0.2, 1, -1, 0.3])
    assert np.flatnonzero(adversarial_labels(np.sign(index), index, 1) != np.sign(index)).tolist() == [1, 3]
    assert np.sqrt(np.mean((adversarial_labels(index, index, 0.4) - index) ** 2)) == pytest.approx(0.4)


def test_flip_probability_is_the_angle_between_the_scores():
    assert [flip_probability(sd) for sd in (0, 1, np.sqrt(3))] == pytest.approx([0, 1 / 4, 1 / 3])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: DataModel(ATOMS, [1, 0, 0]), "Each protein"),
        (lambda: DataModel(ATOMS, [0, 0]), "nonzero"),
        (lambda: DataModel(ATOMS, [1, 0], noise=[1, 1]), "4 channels"),
        (lambda: DataModel(ATOMS, [1, 0], covariance=np.ones((2, 2))), "positive definite"),
        (lambda: DataModel(ATOMS, [1, 0]).signal_estimate([1, 2]), "2 coefficients"),
        (lambda: Link(keep=1.5), "keep"),
        (lambda: gaussian_peaks(10, [2, 5], widths=0), "positive widths"),
    ],
)
def test_an_impossible_model_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
