"""Check Duetime's guarantees while processes, connections and servers fail. Exits 1 if one is broken."""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from chaos.guards import GUARDS, copy_packages


def main():
    parser = argparse.ArgumentParser(prog="./run chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="the order of the faults")
    parser.add_argument("--short", action="store_true", help="fewer jobs, and each fault once")
    parser.add_argument("--without", choices=GUARDS, help="take out this guard: the run should then fail")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    folder = Path(tempfile.mkdtemp(prefix="duetime-chaos-"))
    # Every process runs this copy, so that an edit made meanwhile does not reach those that restart.
    sys.path.insert(0, str(copy_packages(folder / "packages", options.without)))
    os.environ["PYTHONPATH"] = os.pathsep.join([sys.path[0], str(Path(__file__).parents[1])])
    from chaos.run import FULL, SHORT, run

    print(f"Seed {options.seed}, in {folder}", flush=True)
    verdict = run(folder, SHORT if options.short else FULL, options.seed)
    for figure, count in verdict.figures.items():
        print(f"{count:>9,}  {figure}")
    for violation, cases in verdict.violations.items():
        print(f"BROKEN: {violation}: {len(cases):,}, such as {cases[:3]}")
    if verdict.violations:
        sys.exit(f"Failed. The logs and data are in {folder}")
    shutil.rmtree(folder)
    print("Passed.")


main()
