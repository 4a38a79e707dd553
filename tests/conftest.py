import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public spectra, which are not part of the repository."""
    folder = os.environ.get("MSFEAT_TEST_DATA")
    if not folder:
        pytest.skip("MSFEAT_TEST_DATA does not name the folder of public spectra")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def one_job_by_default():
    """Processes take longer to start than these studies take to run. Tests of parallel work ask for their jobs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("msfeat.parallel.workers.available_cores", lambda: 1)
        yield
