from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from msfeat import InputError
from msfeat.io.spectra.digests import digest
from msfeat.io.spectra.reader import read

TIME = 30000 + 2 * np.arange(100)
B = np.sqrt(1e12 / 2.3e6)


def test_quadratic_axis_gives_back_the_flight_times(bruker):
    fid = bruker("a", ML3=-0.03, AQ_DATE="<2019-10-02T10:36:38.5+02:00>", SPOTNO="<J1>")
    for path in (fid, fid.parent, fid.with_name("acqu")):
        (spectrum,) = read(path)
        assert_allclose(270 + B * np.sqrt(spectrum.mz) - 0.03 * spectrum.mz, TIME, rtol=1e-13)
        assert (spectrum.spot, spectrum.acquired) == ("J1", datetime(2019, 10, 2, 10, 36, 38, 500_000))


def test_cubic_axis_matches_the_roots_of_its_first_block(bruker):
    block = "V1.0CTOF2CalibrationConstants 30000 2 {} 2300000 -0.4 0.002 1.5 2"
    (spectrum,) = read(bruker("a", ML1=1, NTBCal=f"<V3.0CCalibrator {block.format(270)} {block.format(9)} >"))
    roots = [np.roots([0.002, -0.4, B, 270 - time]) for time in TIME]
    assert_allclose(spectrum.mz, [root[np.isreal(root)][0].real ** 2 - 1.5 for root in roots], rtol=1e-11)


def test_hpc_applies_only_when_on_and_between_its_limits(bruker):
    plain = ((TIME - 270) / B) ** 2
    hpc = {"HPClBLo": 2040, "HPClBHi": 2050, "HPClOrd": 1, "HPCStr": "< V1.0VectorDouble 2 0.01 1e-005 c2 7>"}
    correction = np.where((plain > 2040) & (plain < 2050), 0.01 + 1e-5 * plain, 0)
    assert 0 < np.count_nonzero(correction) < 100
    assert_allclose(read(bruker("on", HPClUse="yes", **hpc))[0].mz, plain - correction, rtol=1e-13)
    assert_allclose(read(bruker("off", HPClUse="no", **hpc))[0].mz, plain, rtol=1e-13)


def test_short_fid_and_points_before_the_start(bruker):
    (spectrum,) = read(bruker("a", TD=120, DELAY=-730, DW=200))
    assert spectrum.intensity.tolist() == list(range(6, 100))
    assert spectrum.mz[0] == pytest.approx((200 / B) ** 2)
    assert "100 of the 120" in spectrum.notes[0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"SPType": 2}, "fragment"),
        ({"ML1": 0}, "no mass calibration"),
        ({"DW": "x"}, "no number for DW"),
        ({"ML3": -50}, "no rising mass axis"),
        ({"TD": 2_000_000_000}, "limit"),
        ({"HPClUse": "yes", "HPClBLo": 1, "HPClBHi": 9000, "HPClOrd": 3}, "HPCStr"),
    ],
)
def test_unusable_parameters_are_refused(bruker, fields, message):
    with pytest.raises(InputError, match=message):
        read(bruker("a", **fields))


def test_digest_covers_fid_and_acqu(bruker):
    first = digest(bruker("a"))
    assert first == digest(bruker("b").parent)
    assert len({first, digest(bruker("a", ML2=271)), digest(bruker("a", range(1, 101)))}) == 3
    bruker("a").with_name("acqu").unlink()
    with pytest.raises(InputError, match="no acqu"):
        digest(bruker("b").parent.with_name("a"))


@pytest.mark.parametrize("name", ["serum_linear_2010", "plasma_2018_a", "plasma_2018_b", "xmass_flat"])
def test_axis_matches_the_export(public_data, name):
    folder = public_data / "formats/bruker" / name
    path = next(folder.glob("*_export.*"))
    # Text has three decimals, and mzXML float32.
    tolerance = {"atol": 5.1e-4, "rtol": 0} if path.suffix == ".txt" else {"rtol": 6.1e-8}
    assert_allclose(read(folder)[0].mz, read(path)[0].mz, **tolerance)


def test_hpc_axis_matches_the_export(public_data):
    folder = public_data / "formats/bruker/reflector_hpc"
    (ours,), (vendor,) = read(folder), read(folder / "vendor_export.mzXML")
    assert_array_equal(ours.intensity[ours.intensity > 0], vendor.intensity[vendor.intensity > 0])
    error_ppm = 1e6 * np.abs(ours.mz[ours.intensity > 0] / vendor.mz[vendor.intensity > 0] - 1)
    # The vendor fades the correction out over a few Da beyond HPC's limits.
    assert error_ppm[(vendor.mz > 736.6) & (vendor.mz < 3698.6)].max() < 0.061
    assert np.sum(error_ppm > 1) <= 17
    assert error_ppm.max() < 40
