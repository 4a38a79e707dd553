import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from msfeat import InputError
from msfeat.io.spectra import digests, markup
from msfeat.io.spectra.digests import digest
from msfeat.io.spectra.reader import forget_plates, read, read_sample
from msfeat.study.rows import Row

MZ = [1000.0, 1000.5, 1001.0]


def level(path, spectrum=""):
    return read_sample(Row(2, path.name, path, "s", spectrum=spectrum)).intensity[0]


@pytest.fixture
def plate(save, mzml):
    def plate(*attributes):
        return save("plate.mzML", mzml(*((text, MZ, [number] * 3) for number, text in enumerate(attributes))))

    return plate


def test_a_spectrum_is_picked_by_spot_id_or_index(plate):
    path = plate('id="scan=9" spotID="B2"', 'id="scan=8" spotID="A1"', 'id="scan=7" spotID="A10"')
    assert [level(path, cell) for cell in ("A1", "a01", "A10", "scan=9", "0", "2", "index=1")] == [
        1,
        1,
        2,
        0,
        0,
        2,
        1,
    ]
    for cell in ("", "C1", "3"):
        with pytest.raises(InputError, match=r"plate.mzML.*B2.*A1.*A10"):
            level(path, cell)


def test_numeric_ids_are_never_taken_for_indices(plate):
    path = plate('id="1"', 'id="2"')
    assert [level(path, cell) for cell in ("1", "2", "index=1")] == [0, 1, 1]
    with pytest.raises(InputError, match='no MS1 spectrum "0"'):
        level(path, "0")


def test_a_repeated_id_is_ambiguous(plate):
    with pytest.raises(InputError, match=r"2 spectra match.*index=0.*index=2"):
        level(plate('id="a"', 'id="b"', 'id="a"'), "a")


def test_a_bad_spot_spares_the_others(save, mzml, bruker, tmp_path):
    path = save("a.mzML", mzml(('id="a"', MZ, [1, 2]), ('id="b"', MZ, [5, 5, 5]), ('id="c"', [], [])))
    assert level(path, "b") == 5
    for cell, message in (("a", "damaged"), ("c", "empty")):
        with pytest.raises(InputError, match=message):
            level(path, cell)
    bruker("t/0_A1/1/1SLin", [])
    bruker("t/0_A2/1/1SLin", [7] * 9)
    assert level(tmp_path / "t", "A2") == level(tmp_path / "t", "1") == 7


def test_an_lcms_run_is_read_but_is_no_sample(save, mzml):
    time = '<scan><cvParam accession="MS:1000016" value="{}"/></scan>'
    scans = [(f'id="s{number}"', MZ, [number] * 3, time.format(number)) for number in range(30)]
    path = save("run.mzML", mzml(*scans))
    assert len(read(path)) == 30
    for cell in ("", "s3"):
        with pytest.raises(InputError, match="LC-MS"):
            level(path, cell)
    assert (
        level(
            save("timed.mzML", mzml(*scans, header='<source><cvParam accession="MS:1000075"/></source>')),
            "s3",
        )
        == 3
    )


def test_a_plate_is_parsed_once_for_all_threads(plate, monkeypatch):
    path, parse, calls = plate(*(f'spotID="A{number}"' for number in range(200))), markup.parse, []
    forget_plates()
    monkeypatch.setattr(markup, "parse", lambda data: calls.append(1) or parse(data))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda number: level(path, f"A{number}"), range(200))) == list(range(200))
    assert len(calls) == 1


def test_a_changed_plate_is_read_again_though_size_and_time_are_the_same(plate):
    path = plate('id="a"', 'id="b"')
    before = path.stat()
    assert level(path, "a") == 0
    plate('id="b"', 'id="a"')
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert level(path, "a") == 1


def test_digest_follows_a_settled_file(save, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NS", -(10**12))
    for content in (b"one", b"other"):
        assert digest(save("a.txt", content)) == hashlib.sha256(content).hexdigest()
    for name in ("gone.txt", "gone/fid"):
        with pytest.raises(InputError, match=r"gone.*no such file"):
            digest(tmp_path / name)
