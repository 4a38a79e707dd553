"""Peak lists in the layouts that laboratories have, and files whose own statements are wrong."""

import base64
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl import Workbook

from msfeat import InputError
from msfeat.io.spectra.describe import describe
from msfeat.io.spectra.reader import read

MZ = [2159.176, 2248.356, 2732.357, 3422.196, 3515.881, 4630.5]
HEIGHT = [2423.0, 730.5, 4410.7, 4008.6, 318.4, 99.25]
AXIS = np.linspace(2000**0.5, 3000**0.5, 900) ** 2
PROFILE = 100 + 1000 * np.exp(-(((AXIS - 2500) / 20) ** 2))


def rows(pattern, samples=("",)):
    peaks = list(enumerate(zip(MZ, HEIGHT, strict=True), 1))
    return [pattern.format(s=s, n=n, mz=mz + i, h=h, ai=h + 50) for i, s in enumerate(samples) for n, (mz, h) in peaks]


def assert_lists(path, ids):
    spectra = read(path)
    assert [spectrum.id for spectrum in spectra] == ids
    for shift, spectrum in enumerate(spectra):
        assert spectrum.centroided
        assert_allclose(spectrum.mz, np.add(MZ, shift))
        assert_array_equal(spectrum.intensity, HEIGHT)


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        (
            "m/z\ta.i.\tbase\tint\tr.int.\ts/n\tz\tmass\tfwhm\tresol.\tgroup",
            "{mz}\t{ai}\t50\t{h}\t7.5\t9\t\t\t3.1\t600",
        ),
        ("m/z;int;r.int.;z;", "{mz};{h};7.5;;"),
        ("m/z time Intens. SN", "{mz} 30795.88 {h} 12"),
        ("M/Z,Substance Mass,Peak Height,MZ Area", "{mz},2000,{h},5"),
    ],
)
def test_the_measured_columns_of_a_mass_list_are_read(save, header, pattern):
    assert_lists(save("a.txt", "\n".join([header, *rows(pattern)])), [""])


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("sample,mz,intensity", "{s},{mz},{h}"),
        ("mz;intensity;who", "{mz};{h};{s}"),
        ("Spectrum Tag,Sample Group,Peak #,Intensity,Substance Mass", "{s},ill,{n},{h},{mz}"),
        ("subject\treplicate\tspectrum\tm/z\tintensity", "P\t1\t{s}\t{mz}\t{h}"),
    ],
)
@pytest.mark.parametrize("ids", [["S1", "S2", "S3"], ["007", "7", "8"]])
def test_a_long_table_has_a_spectrum_for_each_sample(save, header, pattern, ids):
    assert_lists(save("a.csv", "\n".join([header, *rows(pattern, ids)])), ids)


def test_a_long_table_may_be_in_order_of_mass(save):
    lines = sorted(rows("{s},{mz},{h}", "abc"), key=lambda line: line[2:])
    assert_lists(save("a.csv", "\n".join(["sample,mz,intensity", *lines, "Total,9e4,7e4"])), list("abc"))


@pytest.mark.parametrize(
    ("header", "pattern"), [("mz,intensity", "{mz},{h}"), ("sample,mz,intensity", "S,{mz},{h}"), ("", "{mz} {h}")]
)
def test_spectra_that_nothing_tells_apart_are_never_merged(save, header, pattern):
    with pytest.raises(InputError, match="several spectra"):
        read(save("a.csv", "\n".join([header, *rows(pattern, "abc")])))


@pytest.mark.parametrize("damage", ["a,2300.1", "a,,5", "a,2300,1,5", ",2300.1,5", "a,2300.1,#VALUE!"])
def test_a_bad_row_of_a_long_table_is_named(save, damage):
    lines = rows("{s},{mz},{h}", "ab")
    with pytest.raises(InputError, match="row 4"):
        read(save("a.csv", "\n".join(["sample,mz,intensity", *lines[:2], damage, *lines[2:]])))


def test_flexanalysis_has_a_worksheet_for_each_spot(tmp_path):
    book = Workbook()
    for i, spot in enumerate(["A1", "A2", "A3"]):
        sheet = book.create_sheet(f"S_0_{spot}_1")
        peaks = [[mz + i, 3e4, height, 0.4] for mz, height in zip(MZ, HEIGHT, strict=True)] * (i < 2)
        for row in [[f"Spectrum: D:\\S\\0_{spot}\\1\\1SLin"], [], ["m/z", "time", "Intens.", "Rel. Intens."], *peaks]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert_lists(tmp_path / "a.xlsx", ["S_0_A1_1", "S_0_A2_1"])
    assert describe(tmp_path / "a.xlsx")[-1] == "A3: empty"
    with zipfile.ZipFile(tmp_path / "a.xlsx") as whole, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, whole.read(name).replace(b"</row>", b"<", name.endswith("sheet3.xml")))
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "b.xlsx")


def test_flexanalysis_peaklist_xml(save):
    peaks = "".join(rows("<pk><absi>{h}</absi><area>{ai}</area><mass>{mz}</mass></pk>"))
    assert_lists(save("peaklist.xml", f"<pklist>{peaks}</pklist>"), [""])


def term(accession):
    return f'<cvParam accession="MS:{accession}"/>'


def test_a_flag_yields_to_the_points(save, mzml):
    rng = np.random.default_rng(0)
    peaks, ladder = np.sort(rng.uniform(2000, 9000, 40)), 800 + 1.0005 * np.arange(900) + rng.normal(0, 0.01, 900)
    centroid, profile = term(1000127), term(1000128)
    parts = [("", AXIS, PROFILE, centroid), ("", peaks, peaks, profile), ("", ladder, PROFILE, centroid)]
    spectra = read(save("a.mzML", mzml(*parts, ("", AXIS, rng.random(900), centroid))))
    assert [(one.centroided, bool(one.notes)) for one in spectra] == [(False, True), (True, True), *[(True, False)] * 2]


@pytest.mark.parametrize(
    ("axis", "message"), [(AXIS / 1000, "kDa"), (AXIS * 1000, "decimal mark"), (np.arange(900), "raw spectra")]
)
def test_an_implausible_axis_is_refused(save, axis, message):
    with pytest.raises(InputError, match=message):
        read(save("a.txt", "".join(f"{mz:.6f} {height:.1f}\n" for mz, height in zip(axis, PROFILE, strict=True))))


@pytest.mark.parametrize(
    ("stored", "declared"), [("<f4", 1000519), ("<f8", 1000522), ("<i4", 1000521), ("<i8", 1000523)]
)
def test_numbers_of_another_type_than_declared_are_refused(save, stored, declared):
    arrays = "".join(
        f"<binaryDataArray>{term(kind)}{term(dtype)}<binary>{base64.b64encode(values).decode()}</binary></binaryDataArray>"
        for kind, dtype, values in ((1000514, 1000523, AXIS), (1000515, declared, PROFILE.astype(stored)))
    )
    with pytest.raises(InputError, match="declare"):
        read(save("a.mzML", f'<mzML><spectrum defaultArrayLength="900">{arrays}</spectrum></mzML>'))


def test_mzml_encodings_are_known_or_refused(save, mzml):
    text = mzml(("", AXIS, PROFILE))
    assert_array_equal(read(save("a.mzML", text.replace("1000574", "1003088")))[0].intensity, PROFILE)
    for unknown in (1003826, 1003089, 1003780, 1999999):
        with pytest.raises(InputError, match=f"MS:{unknown}"):
            read(save("a.mzML", text.replace(term(1000574), term(1000574) + term(unknown))))


@pytest.mark.parametrize(("source", "lcms"), [(1000278, False), (1000393, False), (1000073, True)])
def test_laser_desorption_is_no_lcms(save, mzml, source, lcms):
    scans = [("", MZ, HEIGHT, f'<scan><cvParam accession="MS:1000016" value="{i}"/></scan>') for i in range(30)]
    lines = describe(save("a.mzML", mzml(*scans, header=f"<source>{term(source)}</source>")))
    assert any("LC-MS" in line for line in lines) == lcms


@pytest.mark.parametrize("fields", [{"SPType": 1}, {"SPType": 3}, {"TLift": 9.5}, {"Lift1": 19, "Lift2": 3.1}])
def test_brukers_fragment_spectra_are_no_samples(bruker, fields):
    with pytest.raises(InputError, match="fragment"):
        read(bruker("a", **fields))


def test_polarity_and_instrument(save, mzml, bruker):
    model = '<cvParam accession="MS:1001541" name="autoflex"/><cvParam accession="MS:1000529" value="17"/>'
    header = f"<instrumentConfiguration>{model}</instrumentConfiguration>"
    spectra = read(save("a.mzML", mzml(("", MZ, HEIGHT, term(1000129)), ("", MZ, HEIGHT), header=header)))
    spectra += read(bruker("a", POLARI=1, InstrID="<269.5>", Lift1=19, Lift2=0)) + read(bruker("b"))
    expected = [(-1, "autoflex 17"), (0, "autoflex 17"), (1, "Bruker 269.5"), (0, "")]
    assert [(one.polarity, one.instrument) for one in spectra] == expected


@pytest.mark.parametrize(("enabled", "factor"), [("true", 1.002), ("false", 1)])
def test_ciphergens_spot_correction_stretches_the_flight_time(save, enabled, factor):
    fields = {"tofDataSamples": "1 2 3", "tofDataNumSamples": 3, "tofDataTimeZero": 2e-5, "tofDataTimeDelta": 1e-8}
    fields |= {"massCalibrationA": 2e8, "massCalibrationB": 0.01, "massCalibrationT0": 1e-7, "massCalibrationU": 2e4}
    fields |= {"spotCorrectionFactor": 1.002, "spotCorrectionEnabled": enabled}
    text = "".join(f"<{tag}>{value}</{tag}>" for tag, value in fields.items())
    (spectrum,) = read(save("a.xml", f"<spectrum>{text}</spectrum>"))
    assert spectrum.mz[1] == pytest.approx(2e4 * (2e8 * (factor * 2.001e-5 - 1e-7) ** 2 + 0.01), rel=1e-12)


@pytest.mark.parametrize(
    ("file", "expected", "count"),
    [
        ("flex_masslist_xlsx/masslists.xlsx", "peak list of 25 peaks", 4),
        ("flex_peaklist_xml/peaklist.xml", "peak list of 25 peaks", 1),
        ("long_table/long.csv", "peak list of 25 peaks", 4),
        ("long_table/ciphergen_peaks.csv", "peak list of 25 peaks", 4),
        ("gbk_text/spectrum.txt", "m/z 2158.81 to 5704.74", 1),
        ("profile_flagged_centroid/p0.mzML", "profile of 3,000 points", 1),
        ("implausible_mz/kda.txt", "m/z 2000.00 to 6000.00", 1),
        ("implausible_mz/pandas_header.csv", "m/z 2000.00 to 6000.00", 1),
        ("implausible_mz/no_decimal_mark.txt", "decimal mark", 0),
        ("driams_binned/binned.txt", "raw spectra", 0),
        ("int_float_mislabel/float_as_int.mzML", "declared as integers", 0),
        ("int_float_mislabel/int_as_float.mzML", "type that it declares", 0),
        ("unknown_vendor_export/one_line.ascii", "as mzML or two-column text", 0),
        ("unknown_vendor_export/vendor.xml", "as mzML or two-column text", 0),
    ],
)
def test_inspect_on_the_collected_cases(public_data, file, expected, count):
    if count:
        assert "\n".join(describe(public_data / "cases" / file)).count(expected) == count
    else:
        with pytest.raises(InputError, match=expected):
            describe(public_data / "cases" / file)
