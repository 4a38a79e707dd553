import csv
import gzip
import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from msfeat import InputError
from msfeat.io.output.mzml import write_mzml
from msfeat.io.spectra.describe import describe
from msfeat.io.spectra.reader import read
from msfeat.io.spectra.spacing import looks_centroided
from msfeat.study.spectrum import Spectrum

ODD = list(csv.DictReader((Path(__file__).parent / "odd/expected.csv").read_text().splitlines()))
MZ = [1000.0, 1000.5, 1001.0]


@pytest.mark.parametrize("case", ODD, ids=lambda case: case["file"])
def test_odd_file_gets_its_outcome(case, odd):
    mz, intensity = np.loadtxt(odd / "no_header.txt").T
    try:
        spectra = read(odd / case["file"])
    except InputError as error:
        assert "refuse" in case["outcome"]
        assert str(odd / case["file"]) in str(error)
        return
    assert len(spectra) == {"two": 2, "three": 3, "refuse": 0}.get(case["outcome"], 1)
    assert spectra[0].centroided == (case["outcome"] == "centroid")
    if "same" in case["outcome"]:
        assert_allclose(spectra[0].mz, mz, rtol=1e-6)
        assert_array_equal(spectra[0].intensity, intensity)
    if "with a note" in case["why"]:
        assert spectra[0].notes


def test_real_files_match_independent_readers(public_data):
    not_ms1 = {"numpress": 6, "tiny.pwiz": 2, "MzXMLFile_1": 1, "test.mzXML": 1, "MzDataFile_1": 1}
    for name, expected in json.loads((public_data / "formats/expected.json").read_text()).items():
        if not expected["spectra"]:
            with pytest.raises(InputError, match="no spectra"):
                read(public_data / "formats" / name)
            continue
        spectra = read(public_data / "formats" / name)
        assert len(spectra) == expected["n_spectra"] - sum(n for key, n in not_ms1.items() if key in name)
        remaining = iter(expected["spectra"])
        for spectrum in spectra:
            mz, intensity = spectrum.mz, spectrum.intensity
            found = {
                "n_points": mz.size,
                "first_mz": pytest.approx(mz[0], rel=1e-7),
                "last_mz": pytest.approx(mz[-1], rel=1e-7),
                "intensity_sum": pytest.approx(intensity.sum(), rel=1e-6),
                "base_peak_mz": pytest.approx(mz[intensity.argmax()], rel=1e-7),
            }
            assert found in remaining, name
            assert mz.size < 10_000 or not spectrum.centroided


def test_pyopenms_agrees(public_data):
    import pyopenms as oms

    readers = {"mzml": oms.MzMLFile, "mzxml": oms.MzXMLFile, "mzdata": oms.MzDataFile}
    compared = 0
    for path in (path for kind in readers for path in sorted((public_data / "formats" / kind).iterdir())):
        run = oms.MSExperiment()
        try:
            readers[path.parent.name]().load(str(path), run)
        except RuntimeError:
            continue
        theirs = [scan.get_peaks() for scan in run if scan.getMSLevel() == 1 and scan.size()]
        for ours, (mz, intensity) in zip(read(path) if theirs else [], theirs, strict=True):
            assert_allclose(ours.mz, mz, rtol=1e-12, err_msg=path.name)
            assert_allclose(ours.intensity, intensity, rtol=1e-6, err_msg=path.name)
        compared += bool(theirs)
    assert compared >= 18


def test_ciphergen_xml_matches_its_text_export(public_data):
    (xml,) = read(public_data / "formats/ciphergen/W924A.xml")
    mz, intensity = np.loadtxt(public_data / "formats/ciphergen/W924A.txt", skiprows=1).T
    assert_allclose(xml.mz, mz[mz > 0], atol=1e-5)
    assert_array_equal(xml.intensity, intensity[mz > 0])
    assert xml.acquired == datetime(2002, 6, 26, 15, 57, 16)


@pytest.mark.parametrize("centroided", [False, True])
def test_written_mzml_reads_back(tmp_path, clean, centroided):
    time = datetime(2021, 3, 4, 5, 6, 7)
    write_mzml(tmp_path / "a.mzML", Spectrum(clean.mz, clean.intensity - 99, centroided, acquired=time))
    (back,) = read(tmp_path / "a.mzML")
    assert_array_equal(back.mz, clean.mz)
    assert_array_equal(back.intensity, clean.intensity - 99)
    assert (back.centroided, back.acquired) == (centroided, time)


@pytest.mark.parametrize("compress", [False, True])
def test_written_mzml_follows_the_standard(tmp_path, clean, compress):
    import pyopenms as oms
    from lxml import etree

    path, run = tmp_path / "a.mzML", oms.MSExperiment()
    write_mzml(path, Spectrum(clean.mz, clean.intensity, acquired=datetime(2021, 3, 4, 5, 6, 7)), compress)
    standard, document = Path(oms.__file__).parent / "share/OpenMS", etree.parse(path)
    etree.XMLSchema(etree.parse(standard / "SCHEMAS/mzML_1_10.xsd")).assertValid(document)
    vocabulary = (standard / "CV/psi-ms.obo").read_text(encoding="utf-8")
    for term in document.iter("{*}cvParam"):
        assert "id: {accession}\nname: {name}\n".format(**term.attrib) in vocabulary
    oms.MzMLFile().load(str(path), run)
    assert_array_equal(run[0].get_peaks(), [clean.mz, clean.intensity])


def test_parameter_groups_are_followed(save, mzml):
    level = '<cvParam accession="MS:1000511" value="2"/>'
    groups = f'<referenceableParamGroup id="g">{level}</referenceableParamGroup>'
    fragment = ('id="a"', MZ, [1, 2, 3], '<referenceableParamGroupRef ref="g"/>')
    spectra = read(save("a.mzML", mzml(fragment, ('id="b"', MZ, [4, 5, 6]), header=groups)))
    assert [spectrum.id for spectrum in spectra] == ["b"]


@pytest.mark.parametrize("insert", ["<!-- remark -->", "&#10;", "<![CDATA[]]>", "\r\n\t"])
def test_xml_syntax_inside_an_array_changes_nothing(save, odd, clean, insert):
    text = (odd / "ok.mzML").read_text(encoding="utf-8")
    at = text.index("<binary>") + 2001
    assert_array_equal(read(save("a.mzML", text[:at] + insert + text[at:]))[0].mz, clean.mz)


def test_every_member_of_a_gzip_file_is_read(save):
    path = save("a.gz", gzip.compress(b"1000 1\n1001 2\n") + gzip.compress(b"1002 3\n1003 4\n"))
    assert read(path)[0].intensity.tolist() == [1, 2, 3, 4]


def test_a_repeated_axis_is_shared_and_read_only(save, mzml):
    a, b, c = read(save("a.mzML", mzml(("", MZ, [1, 2, 3]), ("", MZ, [4, 5, 6]), ("", [1, 2, 3], [7, 8, 9]))))
    assert a.mz is b.mz
    assert not a.mz.flags.writeable
    assert (b.intensity.tolist(), c.mz.tolist()) == ([4, 5, 6], [1, 2, 3])


def test_non_finite_values_are_refused(save, mzml):
    with pytest.raises(InputError, match="not finite"):
        read(save("a.mzML", mzml(("", MZ, [1, np.nan, 3]))))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.raw", b"\x01\xa1" + "Finnigan".encode("utf-16-le"), "Thermo.*msconvert"),
        ("a.d/analysis.baf", b"x", r"\.d folder.*msconvert"),
        ("a.raw/_FUNC001.DAT", b"x", "Waters"),
        ("a.imzML", b"<mzML/>", "imzML.*Export"),
        ("a.xml", b'<mzML><fileContent><cvParam accession="IMS:1000030"/></fileContent></mzML>', "imzML"),
        ("a.mzML", b"PK\x03\x04", "archive"),
        ("a.mzML", b"version https://git-lfs", "LFS"),
        ("a.xml", b"<svg/>", "<svg>"),
        ("a/notes.txt", b"x", "without a Bruker fid"),
    ],
)
def test_other_formats_are_named(save, tmp_path, name, content, message):
    save(name, content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name.split("/")[0])


@pytest.mark.parametrize("seed", range(20))
def test_spacing_tells_peak_lists_from_profiles(seed):
    rng = np.random.default_rng(seed)
    axis = np.linspace(np.sqrt(2000), np.sqrt(rng.uniform(2500, 20000)), rng.integers(500, 9000)) ** 2
    runs = np.convolve(rng.random(axis.size) < 0.03, np.ones(6), "same") > 0
    assert not looks_centroided(axis)
    assert not looks_centroided(np.unique(axis.round(1)))
    assert not looks_centroided((2000 + 0.3 * np.arange(axis.size))[runs])
    assert looks_centroided(np.sort(rng.choice(axis, rng.integers(5, 100), replace=False)))
    assert looks_centroided(np.sort(rng.uniform(800, 4000, 2000)))
    assert looks_centroided(np.sort((rng.uniform(800, 4000, (60, 1)) + 1.003 * np.arange(4)).ravel()))


def test_describe_lists_a_plate(odd):
    lines = describe(odd / "plate.mzML")
    assert "mzML, 3 MS1 spectra" in lines[0]
    assert [line.split(":")[0] for line in lines[2:]] == ["B2", "A1", "A10"]
    assert "profile of 400 points" in describe(odd / "bruker_ok")


def test_reading_loads_no_heavy_library_and_opens_no_socket(save, odd):
    files = "\n".join(str(odd / name) for name in ("zlib.mzML", "x_ok.mzXML", "bruker_ok"))
    script = (
        "import sys; events = []; sys.addaudithook(lambda event, _: events.append(event))\n"
        "from msfeat.io.sheets.sheet import read_study; from msfeat.io.spectra.reader import read_sample\n"
        "print(sum(read_sample(row).mz.size for row in read_study(sys.argv[1], need_labels=False).rows))\n"
        "print(*{'pandas', 'scipy', 'numba', 'pyopenms', 'openpyxl'} & set(sys.modules))\n"
        "print(*[event for event in events if event.startswith('socket')])"
    )
    output = subprocess.check_output([sys.executable, "-c", script, save("s.csv", "file\n" + files)], text=True)
    assert output.split() == ["1200"]
