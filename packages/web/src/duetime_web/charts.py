"""Bar charts over time, in slots that start on round times of the reader's clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from duetime.timing.durations import DAY, HOUR, MINUTE, SECOND, WEEK
from duetime.timing.moments import END_OF_TIME
from duetime_web.formats import local

_WIDTHS = (
    *(n * SECOND for n in (1, 2, 5, 15, 30)),
    *(n * MINUTE for n in (1, 2, 5, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
    *(DAY, 2 * DAY),
    *(n * WEEK for n in (1, 2, 4, 13, 52, 520)),
)
_MAX_LABELS = 8
_LEAST_HEIGHT = 2.0
_A_MONDAY = datetime(2001, 1, 1)  # noqa: DTZ001


class Bar(NamedTuple):
    parts: Sequence[tuple[str, int]]  # tone and size, from the bottom
    tip: str
    url: str | None = None
    label: str = ""

    @property
    def size(self) -> int:
        return sum(size for _, size in self.parts)

    def stacked(self, top: int) -> Iterator[tuple[str, float, float]]:
        """Each part's tone, top and height, in per cent. One failure among thousands still shows."""
        y = 100.0
        for tone, size in self.parts:
            if size:
                height = max(100 * size / top, _LEAST_HEIGHT)
                y -= height
                yield tone, round(y, 1), round(height, 1)


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]

    @property
    def peak(self) -> int:
        return max((bar.size for bar in self.bars), default=0)

    @property
    def top(self) -> int:
        """The least round number, with a whole half, that no bar passes."""
        peak = max(self.peak, 2)
        unit: int = 10 ** max(0, len(str(peak)) - 2)
        return next(
            n * unit for n in (2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100) if n * unit >= peak
        )


def slot_width(length: int, most: int) -> int:
    return next((width for width in _WIDTHS if length <= width * most), _WIDTHS[-1])


def slot_edges(start: int, end: int, width: int) -> list[int]:
    """Round times from at or before `start` to at or after `end`."""
    edges = [start - _wall_ms(start) % width]
    while edges[-1] < min(end, END_OF_TIME) or len(edges) < 2:
        edge = edges[-1] + width
        if width > HOUR:  # back onto the round time, if the clocks have changed
            drift = (_wall_ms(edge) + width // 2) % width - width // 2
            edge -= drift if edge - drift > edges[-1] and edge < END_OF_TIME else 0
        edges.append(edge)
    return edges


def slot_labels(edges: Sequence[int], width: int) -> list[str]:
    """For each slot, a label for the axis or ""."""
    length = edges[-1] - edges[0]
    fitting = (n for n in _WIDTHS if n % width == 0 and length <= n * _MAX_LABELS)
    every = next(fitting, width * _MAX_LABELS)
    return [_label(edge, every) if _wall_ms(edge) % every == 0 else "" for edge in edges[:-1]]


def slot_name(start: int, end: int) -> str:
    first, last = local(start), local(end)
    if not (_wall_ms(start) % DAY or _wall_ms(end) % DAY):
        last = local(end - 1)
        days = f"{first:%a} {first.day} {first:%b %Y}"
        return days if first.date() == last.date() else f"{days} to {last:%a} {last.day} {last:%b %Y}"
    clock = "%H:%M:%S" if first.second or last.second else "%H:%M"
    return f"{first:%a} {first.day} {first:%b}, {first:{clock}} to {last:{clock} %Z}"


def _wall_ms(moment: int) -> int:
    return (local(moment).replace(tzinfo=None) - _A_MONDAY) // timedelta(milliseconds=1)


def _label(edge: int, every: int) -> str:
    time = local(edge)
    if every >= 13 * WEEK:
        return f"{time:%b %Y}"
    if _wall_ms(edge) % DAY == 0:
        return f"{time.day} {time:%b}"
    return f"{time:%H:%M:%S}" if every < MINUTE else f"{time:%H:%M}"
