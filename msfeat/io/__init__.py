"""Files and sheets in, spectra out; and the safe writing of results."""

from msfeat.io.digests import digest
from msfeat.io.reader import forget_plates, read, read_sample
from msfeat.io.sheet import is_sheet, read_study
from msfeat.io.write_mzml import write_mzml
from msfeat.io.write_table import write_csv, write_xlsx

__all__ = [
    "digest",
    "forget_plates",
    "is_sheet",
    "read",
    "read_sample",
    "read_study",
    "write_csv",
    "write_mzml",
    "write_xlsx",
]
