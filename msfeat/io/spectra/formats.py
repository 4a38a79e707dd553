"""Hand a file to the parser for its format, which is told by content."""

from pathlib import Path

from msfeat.errors import InputError
from msfeat.io.sheets.cells import ZIP_MAGIC
from msfeat.io.source import NotASampleError, decode_text, read_bytes
from msfeat.io.spectra import markup
from msfeat.io.spectra.bruker import find_fids, parse_bruker
from msfeat.io.spectra.ciphergen import parse_ciphergen
from msfeat.io.spectra.lists import parse_workbook
from msfeat.io.spectra.mzdata import parse_mzdata
from msfeat.io.spectra.mzml import parse_mzml
from msfeat.io.spectra.mzxml import parse_mzxml
from msfeat.io.spectra.pklist import parse_pklist
from msfeat.io.spectra.scan import Contents
from msfeat.io.spectra.text import parse_text
from msfeat.io.spectra.unsupported import EXPORT, refuse_by_content, refuse_by_name

XML_PARSERS = {
    "mzML": parse_mzml,
    "indexedmzML": parse_mzml,
    "mzXML": parse_mzxml,
    "msRun": parse_mzxml,
    "mzData": parse_mzdata,
    "spectrum": parse_ciphergen,
    "pklist": parse_pklist,
}


def open_contents(path: Path) -> Contents:
    """What `path` holds: at least one MS1 scan that has points."""
    refuse_by_name(path)
    fids = bruker_fids(path)
    contents = parse_bruker(path, fids) if fids else _parse_file(path)
    if not contents.scans:
        held = "only fragment (MS2, LIFT) or other non-MS1 spectra" if contents.skipped else "no spectra"
        raise NotASampleError(f"holds {held}. msfeat needs MS1 spectra.")
    if all(scan.empty for scan in contents.scans):
        raise InputError("holds only empty spectra, without any points.")
    return contents


def bruker_fids(path: Path) -> list[Path]:
    """The fid files behind `path`; none if it is a file of another format."""
    fids = find_fids(path)
    if not fids and path.is_dir():
        raise InputError("a folder without a Bruker fid. Name the spectrum files themselves.")
    return fids


def _parse_file(path: Path) -> Contents:
    data = read_bytes(path)
    if data.startswith(ZIP_MAGIC) and b"xl/workbook" in data:
        return parse_workbook(data)
    refuse_by_content(path, data)
    root = markup.root_name(data)
    if root is None:
        if data.lstrip()[:5] == b"<?xml":
            raise InputError("the XML is damaged or cut short. Copy or export the file again.")
        return parse_text(decode_text(data))
    if root.lower() == "html":
        raise InputError("a web page, not a spectrum. The download may have failed; fetch the file again.")
    if root not in XML_PARSERS:
        raise InputError(f"XML with the root <{root}>, which is no format that msfeat reads. {EXPORT}")
    return XML_PARSERS[root](markup.parse(data))
