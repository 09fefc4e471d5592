"""The daemons and workers, each started again when it ends, as a service manager would."""

import itertools
import signal
import sys
from contextlib import suppress

from support import Process

COMMANDS = {"daemon": ["--schedule", "schedule.json"], "worker": ["--app", "chaos.shop"]}
EACH = 3


class Fleet:
    def __init__(self, folder, url):
        self._folder, self._url = folder, url
        self._numbers = itertools.count()
        self._all = []
        self._serving = {role: [] for role in COMMANDS}
        self.frozen = set()
        self._crashes = []
        (folder / "logs").mkdir()

    def replenish(self):
        for role, members in self._serving.items():
            for member in [member for member in members if member.returncode is not None]:
                members.remove(member)
                # One that starts while Redis is down says so and exits.
                if "Daemon started" in member.output or "Redis at" not in member.output:
                    self._crashes.append(f"{member} ended with status {member.returncode}")
            while len(members) < EACH:
                members.append(self._start(role))

    def members(self, role):
        """Those that are neither frozen nor on their way out."""
        return [one for one in self._serving[role] if one.returncode is None and one not in self.frozen]

    def dismiss(self, member, number, *, whole_group=False):
        for members in self._serving.values():
            with suppress(ValueError):
                members.remove(member)
        (member.send_to_group if whole_group else member.send)(number)
        self.replenish()

    def stop(self):
        """Stop them all cleanly, and return what went wrong in any of them that no fault explains."""
        self.replenish()
        for member in self._all:
            if member.returncode is None:
                member.send(signal.SIGTERM)
        for member in self._all:
            member.wait(120)
        return self._crashes + [f"{one} logged a traceback" for one in self._all if "Traceback" in one.output]

    def close(self):
        for member in self._all:
            member.end()

    def _start(self, role):
        member = Process(
            [sys.executable, "-m", "duetime", role, *COMMANDS[role]],
            output_path=self._folder / f"logs/{next(self._numbers):02}-{role}.log",
            cwd=self._folder,
            env={"DUETIME_URL": self._url, "DUETIME_TZ": "UTC"},
        )
        self._all.append(member)
        return member
