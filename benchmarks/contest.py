"""Measures several systems in turn, round after round, so that a noisy moment hits them alike."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from statistics import median

from benchmarks.bench import DEFAULT_ROUNDS, Bench, say
from benchmarks.client import Client
from benchmarks.processes import Failed
from benchmarks.report import Line, Series, Target, number
from benchmarks.systems import OURS, PEERS, System

# After the first round, only this many of the best rivals go on.
FINALISTS = 2


class Contest:
    def __init__(self, bench: Bench, title: str, unit: str, *, lower_wins: bool = False) -> None:
        self._bench, self._title, self._unit = bench, title, unit
        self._sign = 1 if lower_wins else -1
        self.series: dict[System, Series] = {}

    def run(
        self,
        measure: Callable[[Client, Series], float],
        *rivals: Sequence[System],
        ours: Sequence[System] = (OURS,),
        others: Sequence[System] = PEERS,
        rounds: int = DEFAULT_ROUNDS,
    ) -> None:
        """`rivals` are the groups that the targets name. The `others` run once, for comparison."""
        named = {peer for group in (*rivals, others) for peer in group}
        field = [*ours, *(peer for peer in self._bench.peers if peer in named)]
        self.series = {system: Series(self._title, system.name, self._unit) for system in field}
        clients: dict[System, Client] = {}
        with ExitStack() as stack:
            for turn in self._bench.rounds(rounds):
                for system in reversed(field) if turn % 2 else field:
                    if system not in clients:
                        clients[system] = stack.enter_context(closing(Client(self._bench, system)))
                    self._measure(measure, clients[system], is_ours=system in ours)
                field = [*ours, *(peer for group in rivals for peer in self._ranked(group)[:FINALISTS])]

    def line(self, work: str, target: Target, rivals: Sequence[System], ours: System = OURS) -> Line:
        """Duetime against the best of the rivals that were measured."""
        line = Line(work, median(self.series[ours].figures), self._unit, target, [*self.series.values()])
        for best in self._ranked(rivals)[:1]:
            line.against, line.against_figure = best.name, median(self.series[best].figures)
        return line

    def _measure(self, measure: Callable[[Client, Series], float], client: Client, is_ours: bool) -> None:
        series = self.series[client.system]
        self._bench.reset(client.system.hz)
        try:
            series.figures.append(measure(client, series))
            say(f"  {series.system}: {number(series.figures[-1])} {self._unit}")
        except Failed as failure:
            if is_ours:
                raise
            series.failure = str(failure)
            say(f"  {series.system} failed: {failure}")

    def _ranked(self, peers: Iterable[System]) -> list[System]:
        measured = [peer for peer in peers if peer in self.series and not self.series[peer].failure]
        return sorted(measured, key=lambda peer: self._sign * median(self.series[peer].figures))
