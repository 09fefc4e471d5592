"""The faults. Each waits for what it needs, so that it also happens on a slow machine."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

from support import wait_for
from support.topologies import ask

# Bytes that only one kind of request has.
FIRING, CLAIM, STORE = b'[["tick-', b'["default"]', b'"class":"once'
PAST_THE_TIMEOUT_S = 6
PAST_A_WORKERS_LEASE_S = 13
PATIENCE_S = 120


class Faults:
    def __init__(self, servers, fleet, witness, random):
        self._servers, self._fleet, self._witness, self._random = servers, fleet, witness, random
        self._timers = []

    def deck(self):
        """Each fault once, shuffled."""
        faults = [
            *(self.kill_leader, self.stop_leader, self.freeze_leader_as_it_fires),
            *(self.kill_worker, self.kill_job_process, self.kill_supervisor),
            *(self.stop_worker, self.freeze_worker),
            *(self.drop_connections, self.lose_replies, self.delay_claim, self.flush_scripts),
            *(self.restart_redis, self.freeze_redis, self.fail_over),
        ]
        return self._random.sample(faults, len(faults))

    def end(self):
        for timer in self._timers:
            timer.join()

    def kill_leader(self):
        self._fleet.dismiss(self._leader(), signal.SIGKILL)

    def stop_leader(self):
        self._fleet.dismiss(self._leader(), signal.SIGTERM)

    def freeze_leader_as_it_fires(self):
        """Its request reaches Redis only after another daemon has taken over and fired the same times."""
        hold = self._servers.proxy.hold_request(FIRING)
        self._wait_for(hold.caught.is_set)
        leader = self._leader()
        leader.send(signal.SIGSTOP)
        self._wait_for(lambda: self._witness.leader_pid() != leader.pid)
        time.sleep(1)
        hold.release()
        leader.send(signal.SIGCONT)

    def kill_worker(self):
        self._fleet.dismiss(self._worker(), signal.SIGKILL, whole_group=True)

    def kill_supervisor(self):
        self._fleet.dismiss(self._worker(), signal.SIGKILL)

    def stop_worker(self):
        self._fleet.dismiss(self._worker(), signal.SIGTERM)

    def kill_job_process(self):
        child = self._wait_for(self._worker().children)[0]
        with suppress(psutil.NoSuchProcess):
            child.suspend()
            wait_for(lambda: child.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
            self._witness.note_jobs_of(child.pid)  # Its supervisor will not wait for the lease.
            child.kill()

    def freeze_worker(self):
        worker = self._worker()
        self._fleet.frozen.add(worker)
        worker.send_to_group(signal.SIGSTOP)

        def thaw():
            worker.send_to_group(signal.SIGCONT)
            self._fleet.frozen.remove(worker)

        self._later(PAST_A_WORKERS_LEASE_S, thaw)

    def drop_connections(self):
        for _ in range(5):
            self._servers.proxy.drop_connections()
            time.sleep(self._random.uniform(0, 0.2))

    def lose_replies(self):
        for request in (FIRING, CLAIM, STORE) * 5:
            self._servers.proxy.swallow_reply(request)

    def delay_claim(self):
        hold = self._servers.proxy.hold_request(CLAIM)
        self._wait_for(hold.caught.is_set)
        self._later(PAST_THE_TIMEOUT_S, hold.release)

    def flush_scripts(self):
        for _ in range(5):
            ask(self._servers.primary, "SCRIPT", "FLUSH")
            time.sleep(self._random.uniform(0, 0.1))

    def restart_redis(self):
        self._servers.crash_and_restart()

    def freeze_redis(self):
        os.kill(self._servers.primary.pid, signal.SIGSTOP)
        time.sleep(PAST_THE_TIMEOUT_S)
        os.kill(self._servers.primary.pid, signal.SIGCONT)

    def fail_over(self):
        self._servers.fail_over()

    def _leader(self):
        def find():
            pid = self._witness.leader_pid()
            return next((daemon for daemon in self._fleet.members("daemon") if daemon.pid == pid), None)

        return self._wait_for(find)

    def _worker(self):
        working = self._wait_for(lambda: [one for one in self._fleet.members("worker") if one.children()])
        return self._random.choice(working)

    def _wait_for(self, condition):
        return wait_for(lambda: self._fleet.replenish() or condition(), PATIENCE_S)

    def _later(self, seconds, action):
        timer = threading.Timer(seconds, action)
        timer.daemon = True
        timer.start()
        self._timers.append(timer)
