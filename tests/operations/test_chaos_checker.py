"""The chaos run's checker notices each kind of breach, even where the counts add up."""

from collections import Counter

import pytest

from chaos.checker import Evidence, check
from chaos.guards import GUARDS, copy_packages
from duetime.storage.stored_entry import Run

A, B, DOUBTED, REFUSED, TICK = ((id, 0) for id in ("a", "b", "doubted", "refused", "tick"))
QUEUED = Run(1000, 1000, 1, "succeeded", "scheduled", "tick")
MISSED = Run(2000, 3000, 2, "missed", "scheduled")
RUNS = [(A, 10), (B, 20), (TICK, 1000)]
SOUND = Evidence(
    acknowledged={A: 10, B: 20},
    in_doubt={DOUBTED: 30},
    refused={REFUSED: 40},
    due_times={"entry": range(1000, 4000, 1000)},
    histories={"entry": [QUEUED, MISSED]},
    runs=RUNS,
    cut_off=Counter([B]),
    crashes=[],
)


@pytest.mark.parametrize(
    ("changes", "broken"),
    [
        ({"runs": [*RUNS, (B, 25), (DOUBTED, 30)]}, []),
        ({"runs": [(B, 20), (B, 25), (TICK, 1000)]}, ["jobs lost"]),
        ({"runs": RUNS[:2]}, ["jobs lost"]),
        ({"runs": [(A, 9), *RUNS[1:]]}, ["jobs started early"]),
        ({"runs": [*RUNS, (REFUSED, 40)]}, ["jobs run though refused or never stored"]),
        ({"runs": [*RUNS, (A, 15)]}, ["jobs repeated though no worker lost them"]),
        ({"runs": [*RUNS, (B, 25), (B, 26)]}, ["jobs repeated though no worker lost them"]),
        ({"histories": {"entry": [QUEUED]}}, ["due times unaccounted for"]),
        ({"histories": {"entry": [QUEUED, QUEUED, MISSED]}}, ["due times queued twice"]),
    ],
)
def test_verdict(changes, broken):
    assert list(check(SOUND._replace(**changes)).violations) == broken


@pytest.mark.parametrize("guard", GUARDS)
def test_each_guard_can_still_be_taken_out(tmp_path, guard):
    name, text, _ = GUARDS[guard]
    assert text not in (copy_packages(tmp_path, guard) / "duetime/storage" / name).read_text(encoding="utf-8")
