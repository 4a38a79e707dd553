"""Files and sheets in, spectra out; and the safe writing of results."""

from msfeat.io.describe import describe
from msfeat.io.digests import digest
from msfeat.io.discover import study_from_files
from msfeat.io.draft import draft_sheet
from msfeat.io.folder import output_folder
from msfeat.io.reader import forget_plates, read, read_sample
from msfeat.io.sheet import is_sheet, read_study
from msfeat.io.write_mzml import write_mzml
from msfeat.io.write_table import write_csv, write_xlsx

__all__ = [
    "describe",
    "digest",
    "draft_sheet",
    "forget_plates",
    "is_sheet",
    "output_folder",
    "read",
    "read_sample",
    "read_study",
    "study_from_files",
    "write_csv",
    "write_mzml",
    "write_xlsx",
]
