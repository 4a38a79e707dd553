import base64
import zlib
from pathlib import Path

import numpy as np
import pytest

from msfeat.io.spectra.reader import read


@pytest.fixture(scope="session")
def odd():
    """Made-up variations of one 400-point spectrum; expected.csv gives the outcome for each."""
    return Path(__file__).parent / "odd"


@pytest.fixture(scope="session")
def clean(odd):
    return read(odd / "ok.mzML")[0]


@pytest.fixture
def save(tmp_path):
    """Write text or bytes under tmp_path and return the path."""

    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture(scope="session")
def mzml():
    """The text of an mzML file, from (attributes, m/z, intensity, extra terms) for each spectrum."""

    def array(accession, values):
        text = base64.b64encode(zlib.compress(np.asarray(values, "<f8").tobytes(), 1)).decode()
        terms = "".join(f'<cvParam accession="MS:{term}"/>' for term in (1000523, 1000574, accession))
        return f"<binaryDataArray>{terms}<binary>{text}</binary></binaryDataArray>"

    def spectrum(attributes, mz, intensity, terms=""):
        arrays = array(1000515, intensity) + array(1000514, mz)
        return f'<spectrum {attributes} defaultArrayLength="{len(mz)}">{terms}{arrays}</spectrum>'

    def mzml(*spectra, header=""):
        body = "".join(spectrum(*parts) for parts in spectra)
        return f'<mzML xmlns="http://psi.hupo.org/ms/mzml">{header}<run>{body}</run></mzML>'

    return mzml


@pytest.fixture
def bruker(save):
    """Write a fid and its acqu into a folder and return the fid."""

    def bruker(folder, counts=range(100), **fields):
        counts = np.asarray(counts, "<i4")
        defaults = {
            "TD": counts.size,
            "BYTORDA": 0,
            "DELAY": 30000,
            "DW": 2,
            "ML1": 2.3e6,
            "ML2": 270,
            "ML3": 0,
        }
        save(f"{folder}/acqu", "".join(f"##${key}= {value} \r\n" for key, value in (defaults | fields).items()))
        return save(f"{folder}/fid", counts.tobytes())

    return bruker
