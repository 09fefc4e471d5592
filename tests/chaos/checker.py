"""Compares what was promised with what ran, id by id. A job is an id and, if it repeats itself, a step."""

from collections import Counter, defaultdict
from typing import NamedTuple


class Evidence(NamedTuple):
    # These three map a job to the time before which it must not start.
    acknowledged: dict
    in_doubt: dict  # The caller got OutcomeUnknown, so it may or may not run.
    refused: dict  # The caller got Unavailable, so it must not.
    due_times: dict  # By entry, worked out apart from the product.
    histories: dict  # By entry.
    runs: list  # A job, and when it started.
    cut_off: Counter  # How many times each job was held by a worker that was killed or cut off.
    crashes: list


class Verdict(NamedTuple):
    figures: dict
    violations: dict  # What was broken, and the cases.


def check(evidence):
    violations = defaultdict(list)
    queued, skipped = _check_histories(evidence, violations)
    owed = evidence.acknowledged | queued
    allowed = owed | evidence.in_doubt
    times_run = Counter(job for job, _ in evidence.runs)

    violations["jobs lost"] = [job for job in owed if job not in times_run]
    violations["jobs started early"] = [job for job, start in evidence.runs if start < allowed.get(job, 0)]
    violations["jobs run though refused or never stored"] = [job for job in times_run if job not in allowed]
    violations["jobs repeated though no worker lost them"] = [
        job for job, count in times_run.items() if count > 1 + evidence.cut_off[job]
    ]
    violations["processes that failed by themselves"] = evidence.crashes
    figures = {
        "jobs and steps of repeating jobs acknowledged": len(evidence.acknowledged),
        "jobs in doubt after a lost reply": len(evidence.in_doubt),
        "of those, stored and run": len(evidence.in_doubt.keys() & times_run.keys()),
        "jobs refused while Redis was down": len(evidence.refused),
        "due times queued": len(queued),
        "due times recorded as missed": skipped,
        "jobs held by a killed or cut-off worker": len(evidence.cut_off),
        "runs repeated": times_run.total() - len(times_run),
    }
    return Verdict(figures, {kind: cases for kind, cases in violations.items() if cases})


def _check_histories(evidence, violations):
    """Return the due time of each run queued, and how many due times were skipped."""
    queued, skipped = {}, 0
    for entry, due_times in evidence.due_times.items():
        rows_of = Counter()
        for row in evidence.histories[entry]:
            covered = [due for due in due_times if row.due_ms <= due <= row.through_ms]
            if row.id:
                queued[row.id, 0] = row.due_ms
                if not covered and row.due_ms < due_times[-1]:
                    violations["runs at no due time"].append((entry, row.due_ms))
                if row.outcome != "succeeded":
                    violations["runs not recorded as succeeded"].append((entry, row.due_ms, row.outcome))
            elif row.outcome == "missed":
                skipped += len(covered)
            else:  # The entries are paused only after the last of `due_times`, and may overlap.
                continue
            rows_of.update(covered)
        violations["due times unaccounted for"] += [(entry, due) for due in due_times if not rows_of[due]]
        violations["due times queued twice"] += [(entry, due) for due in due_times if rows_of[due] > 1]
    return queued, skipped
