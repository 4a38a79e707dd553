"""Files and sheets in, spectra out; and the safe writing of results."""

from msfeat.io.write_mzml import write_mzml

__all__ = ["write_mzml"]
