"""Files and sheets in, spectra out; and the safe writing of results."""
