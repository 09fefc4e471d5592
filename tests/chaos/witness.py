"""Reads Redis directly, past the proxies and the product, to see who held which job when it was cut off."""

import json
import threading
from collections import Counter
from contextlib import suppress

from redis import RedisError

from support import wait_for
from support.topologies import answer, ask

# A worker is cut off if it has been silent for 7 s of its 10 s lease, or has the pid that is being killed.
HELD_BY_THE_CUT_OFF = """#!lua flags=no-writes
local now, found = redis.call('TIME')[1] * 1000, {}
local leases = redis.call('ZRANGE', 'duetime:leases', 0, -1, 'WITHSCORES')
for i = 1, #leases, 2 do
  local about = redis.call('HGET', 'duetime:processes', leases[i])
  local is_killed = ARGV[1] ~= '0' and (not about or cjson.decode(about).pid == tonumber(ARGV[1]))
  if is_killed or leases[i + 1] - now < 4000 then
    found[#found + 1] = {leases[i], redis.call('HGETALL', 'duetime:held:' .. leases[i])}
  end
end
return found
"""
UNFINISHED = """#!lua flags=no-writes
local count = redis.call('ZCARD', 'duetime:due')
count = count + redis.call('LLEN', 'duetime:queue:default') + redis.call('LLEN', 'duetime:alone:default')
for _, held in ipairs(redis.call('KEYS', 'duetime:held:*')) do count = count + redis.call('HLEN', held) end
return count
"""


class Witness(threading.Thread):
    def __init__(self, servers):
        super().__init__(daemon=True)
        self._servers = servers
        self._held = {}  # By holder and slot: the job's id and step.
        self._ending = threading.Event()

    def run(self):
        while not self._ending.wait(0.1):
            with suppress(RedisError):
                self._look(pid=0)

    def close(self):
        self._ending.set()

    def note_jobs_of(self, pid):
        """Call this once the process is stopped, and before it is killed."""
        self._look(pid)

    @property
    def cut_off(self):
        """How many times each job was in the hands of a worker that was killed or cut off."""
        return Counter(list(self._held.values()))

    def leader_pid(self):
        def read():
            leader = answer(self._servers.primary, "GET", "duetime:leader")
            return leader and answer(self._servers.primary, "HGET", "duetime:processes", leader)

        return json.loads(wait_for(read, 120))["pid"]

    def unfinished(self):
        return ask(self._servers.primary, "EVAL", UNFINISHED, 0)

    def _look(self, pid):
        for holder, held in ask(self._servers.primary, "EVAL", HELD_BY_THE_CUT_OFF, 0, pid):
            for slot, text in zip(held[::2], held[1::2], strict=True):
                job = json.loads(text)
                step = job["args"][0] if job["class"] == "repeat" else 0
                self._held[holder, slot] = job.get("id", job["ref"]), step
