"""What the rows found, as Markdown and as JSON."""

import operator
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, Literal

import psutil

from benchmarks.bench import SLOWLOG_FLOOR_MS, Bench
from benchmarks.processes import ALL_CORES

_COMPARISONS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt}


def number(value: float) -> str:
    """To three digits, which is more than runs agree on."""
    return f"{float(f'{value:.3g}'):,.10g}"


@dataclass
class Target:
    comparison: Literal["≥", "≤", "<"]
    bound: float
    unit: str = "x"  # of the ratio; with any other unit, the bound is on the figure itself

    def __str__(self) -> str:
        return f"{self.comparison} {self.bound:g} {self.unit}"


@dataclass
class Series:
    """One system's figures for one piece of work, a figure a round."""

    work: str
    system: str
    unit: str
    figures: list[float] = field(default_factory=list)
    early: int | None = None  # starts before the due time, in all rounds, where jobs ran
    note: str = ""
    failure: str = ""

    def count_early(self, early: int) -> None:
        self.early = (self.early or 0) + early


@dataclass
class Line:
    work: str
    figure: float
    unit: str
    target: Target
    series: list[Series] = field(default_factory=list)
    against: str = ""
    against_figure: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.figure / self.against_figure if self.against_figure else None

    @property
    def met(self) -> bool | None:
        """None when the target needs a peer that was not measured."""
        value = self.ratio if self.target.unit == "x" else self.figure
        return None if value is None else _COMPARISONS[self.target.comparison](value, self.target.bound)


@dataclass
class Growth:
    """One wide case, at a small size and at ten times that."""

    work: str
    per: str
    sizes: tuple[int, int]
    microseconds: tuple[float, float]
    longest_script_ms: float

    @property
    def growth(self) -> float:
        return self.microseconds[1] / self.microseconds[0]


@dataclass
class Report:
    command: str
    machine: str
    versions: dict[str, str]
    notices: list[str]
    lines: list[Line] = field(default_factory=list)
    wide: list[Growth] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def series(self) -> list[Series]:
        return list({id(one): one for line in self.lines for one in line.series}.values())

    def markdown(self) -> str:
        versions = ", ".join(f"{name} {release}" for name, release in self.versions.items())
        parts = [
            _table("Work|Duetime|Best peer, or yardstick|Ratio|Target|Met", map(_line_cells, self.lines)),
            _table("Work|System|Median|Range|Rounds|Early starts|Note", map(_series_cells, self.series)),
            _table("Work|Sizes|Small|Ten times larger|Growth|Longest script", map(_growth_cells, self.wide)),
            *(f"**Failed:** {failure}" for failure in self.failures),
            *self.notices,
            f"`{self.command}` on {self.machine}. {versions}.",
        ]
        return "\n\n".join(filter(None, parts))

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "lines": [asdict(line) | {"ratio": line.ratio, "met": line.met} for line in self.lines],
            "wide": [asdict(case) | {"growth": case.growth} for case in self.wide],
        }


def machine() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = psutil.virtual_memory().total / 2**30
    processor = model[1] if model else platform.machine()
    return (
        f"{len(ALL_CORES)} cores of {processor}, {memory:.0f} GiB, Linux {platform.release().split('-')[0]}"
    )


def versions(bench: Bench, peers: Mapping[str, str]) -> dict[str, str]:
    server = bench.redis.info("server")
    name = "Valkey" if "valkey_version" in server else "Redis"
    return {
        name: str(server[f"{name.lower()}_version"]),
        "Python": platform.python_version(),
        "Duetime": f"{version('duetime')} (redis-py {version('redis')})",
        **peers,
    }


def _table(heading: str, rows: Iterable[Sequence[str]]) -> str:
    names, body = heading.split("|"), list(rows)
    lines = [names, ["---"] * len(names), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _line_cells(line: Line) -> list[str]:
    return [
        line.work,
        f"{number(line.figure)} {line.unit}",
        f"{line.against}: {number(line.against_figure)}" if line.against_figure else "",
        "" if line.ratio is None else f"{number(line.ratio)} x",
        str(line.target),
        {True: "yes", False: "**no**", None: "peer not run"}[line.met],
    ]


def _series_cells(series: Series) -> list[str]:
    if series.failure:
        return [series.work, series.system, "failed", "", "", "", series.failure.splitlines()[0]]
    figures = series.figures
    return [
        series.work,
        series.system,
        f"{number(median(figures))} {series.unit}",
        f"{number(min(figures))} to {number(max(figures))}" if len(figures) > 1 else "",
        str(len(figures)),
        "" if series.early is None else str(series.early),
        series.note,
    ]


def _growth_cells(case: Growth) -> list[str]:
    divisor, unit = (1000, "ms") if min(case.microseconds) >= 1000 else (1, "µs")
    return [
        case.work,
        " and ".join(f"{size:,}" for size in case.sizes),
        *(f"{number(time / divisor)} {unit} per {case.per}" for time in case.microseconds),
        f"{case.growth:.2f} x",
        f"{'≤ ' * (case.longest_script_ms <= SLOWLOG_FLOOR_MS)}{number(case.longest_script_ms)} ms",
    ]
