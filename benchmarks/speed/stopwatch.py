"""Run a command and write its cost as JSON: python stopwatch.py RESULT COMMAND...

A child's peak memory starts at its parent's, so this parent is a process of its own that imports little.
"""

import json
import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    cost = {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
    }
    with open(sys.argv[1], "w") as file:  # noqa: PTH123
        json.dump(cost, file)
    sys.exit(os.waitstatus_to_exitcode(status))
