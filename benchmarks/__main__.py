"""`python -m benchmarks`, which is what `./run bench` starts."""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from benchmarks import wide
from benchmarks.bench import Bench, private_bench, say
from benchmarks.install import Missing, install
from benchmarks.processes import ALL_CORES, Failed
from benchmarks.report import Report, machine, versions
from benchmarks.rows import ROWS
from benchmarks.systems import PEERS, System
from duetime import DuetimeError

BUSY_PERCENT = 10


def parse_options() -> argparse.Namespace:
    rows = "\n".join(f"  {name:<11} {row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description="Measure Duetime beside its peers, and print Markdown tables.",
        epilog=f"rows:\n{rows}\n  wide        All of these, or one such as wide.payload:\n"
        + "\n".join(f"    {name}" for name in wide.GROUPS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    keys = [peer.key for peer in PEERS]
    parser.add_argument("rows", nargs="*", metavar="ROW", help="else all")
    parser.add_argument("--peers", default="all", metavar="A,B", help=f"all, none, or of {', '.join(keys)}")
    parser.add_argument("--rounds", type=int, metavar="N", help="else 3, or 1 for memory, idle and wide")
    parser.add_argument("--scale", type=float, default=1.0, metavar="X", help="multiplies every size")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parser.parse_intermixed_args()

    asked = options.rows or [*ROWS, "wide"]
    options.rows = [name for row in asked for name in (wide.GROUPS if row == "wide" else [row])]
    if unknown := set(options.rows) - {*ROWS, *wide.GROUPS}:
        parser.error(f"there is no row {min(unknown)!r}: --help lists them")
    chosen = {"all": keys, "none": []}.get(options.peers, options.peers.lower().replace(",", " ").split())
    if unknown := set(chosen) - set(keys):
        parser.error(f"there is no peer {min(unknown)!r}: choose from {', '.join(keys)}")
    options.peers = [peer for peer in PEERS if peer.key in chosen]
    if not 0 < options.scale <= 10 or (options.rounds is not None and options.rounds < 1):
        parser.error("--scale must be above 0 and at most 10, and --rounds 1 or more")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json needs a file in a folder that exists, not {options.json}")
    return options


def installed(peers: list[System], notices: list[str]) -> dict[System, str]:
    found = {}
    for peer in peers:
        try:
            found[peer] = install(peer)
        except Missing as cause:
            notices.append(f"{peer.name} was not measured: {cause}.")
    return found


def conditions(scale: float) -> list[str]:
    notices = []
    if scale != 1:
        notices.append(f"Sizes were scaled by {scale:g}, and the targets are set for full size.")
    if len(ALL_CORES) < 2:
        notices.append("There was only one core, so everything shared it with Redis.")
    if (busy := psutil.cpu_percent(0.3)) > BUSY_PERCENT:
        notices.append(
            f"The machine was {busy:.0f}% busy at the start, so the figures are not to be trusted."
        )
    return notices


def measure(bench: Bench, name: str, report: Report) -> None:
    say(name)
    started = time.monotonic()
    try:
        bench.reset()
        if name in ROWS:
            report.lines.extend(ROWS[name](bench))
        else:
            report.wide.extend(wide.measure(bench, name))
    except (Failed, DuetimeError, subprocess.TimeoutExpired) as failure:
        report.failures.append(f"{name}: {failure}")
        say(f"  failed: {failure}")
    say(f"  ({time.monotonic() - started:.0f} s)")


def main() -> int:
    options = parse_options()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    notices = conditions(options.scale)
    peers = installed(options.peers, notices)
    for notice in notices:
        say(notice)
    with private_bench(list(peers), options.rounds, options.scale) as bench:
        releases = versions(bench, {peer.name: release for peer, release in peers.items()})
        report = Report(shlex.join(["./run", "bench", *sys.argv[1:]]), machine(), releases, notices)
        try:
            for name in dict.fromkeys(options.rows):
                measure(bench, name, report)
        except KeyboardInterrupt:
            report.failures.append(f"{name}: interrupted")
    print(report.markdown())
    if options.json:
        options.json.write_text(json.dumps(report.as_json(), indent=2) + "\n")
    return 1 if report.failures or any(series.failure for series in report.series) else 0


if __name__ == "__main__":
    sys.exit(main())
