"""Run the speed benchmark and print its tables: python -m benchmarks.speed --work FOLDER."""

import argparse
import compileall
import json
import sys
from pathlib import Path

import msfeat
from benchmarks.speed import caches, groups
from benchmarks.speed.bench import Bench, CommandError
from benchmarks.speed.inputs import QUICK, Inputs, Sizes
from benchmarks.speed.table import machine, markdown

R_PEER = Path(__file__).parents[1] / "quality" / "maldiquant.R"
GROUPS = {
    group.__name__: group
    for group in (
        groups.workflow,
        groups.formats,
        groups.solvers,
        groups.commands,
        groups.options,
        groups.python,
        caches.first,
        caches.cache,
        groups.scaling,
        groups.cluster,
        groups.archive,
    )
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps the inputs and the measurements")
    parser.add_argument("--peer", type=Path, default=R_PEER, help="the R workflow, run as: Rscript PEER SHEET OUTPUT")
    parser.add_argument(
        "--only", nargs="*", choices=GROUPS, default=list(GROUPS), help="with no group, just print the tables"
    )
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the benchmark itself")
    parser.add_argument("--keep-peers", action="store_true", help="reuse the stored times of the peer scripts")
    return parser.parse_args()


def measure_group(name, bench, path):
    """Store the group's rows, and say whether it ran. Rows of an earlier run never stand in for a failure."""
    print(name, file=sys.stderr, flush=True)
    path.unlink(missing_ok=True)
    try:
        rows = [line.cells() for line in GROUPS[name](bench)]
    except CommandError as error:
        print(error, file=sys.stderr)
        return False
    path.write_text(json.dumps({"title": GROUPS[name].__doc__, "machine": machine(), "rows": rows}, indent=1))
    return True


def main():
    arguments = parse_arguments()
    work = arguments.work.resolve() / ("quick" if arguments.quick else "full")
    inputs = Inputs(work / "inputs", QUICK if arguments.quick else Sizes())
    r_script = arguments.peer.resolve()
    bench = Bench(work, inputs, r_script, arguments.quick, arguments.keep_peers)
    (work / "groups").mkdir(parents=True, exist_ok=True)
    paths = {name: work / "groups" / f"{name}.json" for name in GROUPS}
    if arguments.only:
        # As an installation does. An editable one leaves it to the first start, which may be told to keep no bytecode.
        compileall.compile_dir(Path(msfeat.__file__).parent, quiet=1)
        inputs.prepare()
    failed = [name for name in arguments.only if not measure_group(name, bench, paths[name])]
    print(markdown([json.loads(path.read_text()) for path in paths.values() if path.exists()], inputs.sizes))
    if failed:
        sys.exit(f"These groups failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
