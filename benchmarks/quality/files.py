"""Short-lived spectrum files for the benchmark."""

from pathlib import Path

import numpy as np
import pyopenms as oms

from msfeat.spectra import Spectrum


def write_uncompressed(path: Path, spectrum: Spectrum) -> None:
    """Write bare mzML. Compressing takes ten times as long, and these files are deleted within seconds."""
    scan = oms.MSSpectrum()
    scan.setType(oms.SpectrumSettings.SpectrumType.PROFILE)
    scan.setNativeID("spectrum=0")
    scan.set_peaks((np.array(spectrum.mz), np.array(spectrum.intensity, np.float32)))
    experiment = oms.MSExperiment()
    experiment.setSpectra([scan])
    oms.MzMLFile().store(str(path), experiment)
