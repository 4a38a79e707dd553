"""A cut or altered file gives a valid result or an InputError. MSFEAT_FUZZ_ROUNDS makes the search longer."""

import base64
import os
import random
import re
import shutil
import struct
from contextlib import suppress

import numpy as np
import pytest

from msfeat import InputError
from msfeat.io.output.tables import write_xlsx
from msfeat.io.sheets.sheet import is_sheet, read_study
from msfeat.io.spectra.describe import describe
from msfeat.io.spectra.reader import read

ROUNDS = int(os.environ.get("MSFEAT_FUZZ_ROUNDS", 60))
NUMBERS = [b"", b"0", b"-1", b"1e999", b"1e-999", b"nan", b"9" * 23]
WORDS = NUMBERS + b'"|,|;|\t|\n|\r|\0|#|<|>|&|\xff|\xc2\xb2|.|=| |\xd9\xa3'.split(b"|")
SPECTRA = [
    *("zlib.mzML", "np_lin_pic.mzML", "plate.mzML", "gz.mzML.gz", "x_z64.mzXML", "x_ok.mzXML", "d_ok.mzData"),
    *("preamble.txt", "semicolon_decimal_comma.csv", "unicode_text.txt"),
]
SMALL = {
    "ciphergen": "<spectrum><massCalibrationA>2.5e8</massCalibrationA>"
    "<massCalibrationB>-0.0068</massCalibrationB>"
    "<massCalibrationT0>-5e-7</massCalibrationT0><massCalibrationU>20000</massCalibrationU>"
    "<tofDataNumSamples>4</tofDataNumSamples><tofDataTimeZero>0</tofDataTimeZero>"
    "<tofDataTimeDelta>4e-6</tofDataTimeDelta><tofDataSamples>1 2 3 4</tofDataSamples></spectrum>",
    "short": "# a\nm/z;SN;intensity\n1000,5;3;7\n1001,5;3;8\n1002,5;3;9\nEND\n",
}
SHEETS = [
    'Title\nfile,spot,subject,label,batch,pair,age\nd\\a.txt,A1,P1,case,1,m,40\nb/1SLin/fid,A2,,"control",2,m,\n',
    "id;label;M1000,5;2000,5;3000\nA;0,5;1,5;2;NA\nB;1;1.200,5;;-3\n",
]


def mutants(data, seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        mutant = data
        for _ in range(rng.choice([1, 1, 2, 4])):
            # Short words are markup and numbers; aiming at them keeps the long arrays from taking every hit.
            words = [word.span() for word in re.finditer(rb"(?<![\w+/])[\w.]{1,24}", mutant[:6000])]
            start = rng.randrange(len(mutant) + 1)
            start, end = rng.choice([(start, start + rng.choice([0, 1, 1, 4, 50])), rng.choice(words or [(0, 0)])])
            source = rng.randrange(len(data))
            insert = rng.choice([rng.choice(WORDS), rng.randbytes(1), data[source : source + end - start]])
            mutant = mutant[:start] if rng.random() < 0.05 else mutant[:start] + insert + mutant[end:]
        yield mutant


def check_spectra(path):
    is_sheet(path)
    with suppress(InputError):
        spectra = read(path)
        assert spectra
        for spectrum in spectra:
            assert spectrum.mz.dtype == np.float64
            assert spectrum.mz.size == spectrum.intensity.size > 0
            assert np.isfinite([spectrum.mz, spectrum.intensity]).all()
            assert (np.diff(spectrum.mz) > 0).all()
        assert describe(path)


def check_study(path):
    is_sheet(path)
    with suppress(InputError):
        study = read_study(path)
        assert study.rows
        assert all(row.subject and bool(row.path) != bool(study.table) for row in study.rows)
        if study.table:
            assert study.table.values.shape == (len(study.rows), study.table.mz.size)
            assert (np.diff(study.table.mz) > 0).all()
            assert not np.isinf(study.table.values).any()


@pytest.mark.parametrize("name", [*SPECTRA, *SMALL])
def test_spectrum_files(save, odd, name):
    data = SMALL[name].encode() if name in SMALL else (odd / name).read_bytes()
    assert read(save("a", data))
    for mutant in mutants(data, name):
        check_spectra(save("a", mutant))


def test_bruker_parameters(save, odd, tmp_path):
    shutil.copy(odd / "bruker_ok/fid", tmp_path)
    data = (odd / "bruker_ok/acqu").read_bytes() + (
        b"\n##$HPClUse= yes\n##$HPClBLo= 9\n##$HPClBHi= 9000\n##$HPClOrd= 1\n"
        b"##$HPCStr= <V1.0VectorDouble 2 0.1 1e-5>\n"
        b"##$NTBCal= <V1.0CTOF2CalibrationConstants 30000 2 270 2300000 -0.4 0.002 1.5>\n"
        b"##$AQ_DATE= <2020-01-02>"
    )
    assert read(save("acqu", data))
    for mutant in mutants(data, "acqu"):
        check_spectra(save("acqu", mutant).with_name("fid"))


@pytest.mark.parametrize("text", SHEETS, ids=["sheet", "table"])
def test_sheets(save, text):
    assert len(read_study(save("a.csv", text)).rows) == 2
    for mutant in mutants(text.encode(), text):
        check_study(save("a.csv", mutant))


def test_workbooks(save, tmp_path):
    write_xlsx(tmp_path / "a.xlsx", {"a": {"file": ["a", "b"], "label": [1, 2]}})
    for mutant in mutants((tmp_path / "a.xlsx").read_bytes(), "xlsx"):
        check_study(save("a.xlsx", mutant))


@pytest.mark.parametrize("accession", ["1002312", "1002313", "1002314"])
def test_numpress_bytes(save, accession):
    rng = random.Random(accession)
    for _ in range(ROUNDS):
        scale = rng.choice([b"", struct.pack(">d", 1e3), struct.pack(">d", 0)])
        text = base64.b64encode(scale + rng.randbytes(rng.randrange(24))).decode()
        arrays = "".join(
            f'<binaryDataArray><cvParam accession="MS:{kind}"/><cvParam accession="MS:{accession}"/>'
            f"<binary>{text}</binary></binaryDataArray>"
            for kind in (1000514, 1000515)
        )
        check_spectra(save("a", f'<mzML><spectrum defaultArrayLength="{rng.randrange(6)}">{arrays}</spectrum></mzML>'))
