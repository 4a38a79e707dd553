import base64
import gzip
import json
import re
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
from msfeat import InputError
from msfeat.io.spectra.reader import read
from msfeat.io.sheets.sheet import read_study
results = []
for path in sys.argv[1:]:
    try:
        results.append(str(len(read_study(path).rows) if "sheet" in path[-12:] else read(path)[0].mz.size))
    except InputError as error:
        results.append(str(error).removeprefix(path))
print(json.dumps(results))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")


def under_2_gb(paths):
    return json.loads(subprocess.check_output([sys.executable, "-c", CAPPED, *paths], timeout=300))


def test_files_past_a_limit_are_refused_in_bounded_memory(save, mzml, odd, tmp_path):
    packer = zlib.compressobj()
    first, block = (packer.compress(bytes(2**22)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    bomb = base64.b64encode(first + block * 1000).decode()
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    laughs = f'<!DOCTYPE mzML [<!ENTITY e0 "ha">{entities}]><mzML id="&e10;"/>'
    outside = f'<!DOCTYPE mzML [<!ENTITY e SYSTEM "{save("other.txt", "x").as_uri()}">]><mzML>&e;</mzML>'
    with zipfile.ZipFile(tmp_path / "sheet.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(40 * 2**20))
    cases = {
        save("a.gz", gzip.compress(b" " * 2**22) * 1000): "inflates to more than",
        save("b.mzML", re.sub("<binary>[^<]*", f"<binary>{bomb}", mzml(("", [1], [1])))): "does not inflate",
        save("c.mzML", laughs): "entities",
        save("d.mzML", laughs, "utf-16"): "entities",
        save("e.mzML", outside): "entities",
        save("f.mzML", "<mzML>" + "<a>" * 100_000): "nested",
        save("g.gz", gzip.compress(b"<mzML>") + gzip.compress(b"<a/>" * 2**20) * 20): "XML tags",
        save("h.gz", gzip.compress(b"1 1\n" * 2**20) * 11): "limit of 10,000,000",
        save("i.mzML", "<mzML>" + "<spectrum/>" * 200_000 + "</mzML>"): "more spectra",
        save("j.mzML", "<mzML><spectrum><spectrum/></spectrum></mzML>"): "inside another",
        odd / "len_2e9.mzML": "limit of 10,000,000",
        tmp_path / "sheet.xlsx": "inflates past",
        save("sheet.csv", "file,label" + "," * 3_000_000): "more columns",
    }
    for result, (path, expected) in zip(under_2_gb(cases), cases.items(), strict=True):
        assert expected in result, path.name


def test_two_million_points_are_read(save, mzml, bruker):
    steps = np.arange(2_000_000)
    text = "".join(f"@.{part:03} 7\n" for part in range(1000))
    paths = [
        save("a.mzML", mzml(("", 1000 + steps / 128, steps % 7))),
        save("a.txt", "".join(text.replace("@", str(whole)) for whole in range(1000, 3000))),
        bruker("a", steps, DW=0.1),
    ]
    assert under_2_gb(paths) == ["2000000"] * 3
