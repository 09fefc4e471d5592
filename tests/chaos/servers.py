"""A primary and a replica, each behind a proxy that can break, and the sentinel that names the proxies."""

from contextlib import ExitStack

from duetime_daemon.local_server import LocalServer
from support import FaultyProxy, free_port, wait_for
from support.topologies import QUICK_SYNC, Sentinel, ask, follow, wait_until_caught_up


class Servers(ExitStack):
    def start(self, folder):
        self.primary, self.proxy = self._node(folder / "redis-a")
        self.replica, self._replica_proxy = self._node(folder / "redis-b")
        follow(self.replica, self.proxy)
        self.sentinel = Sentinel(folder / "sentinel", self.proxy)
        self.callback(self.sentinel.kill)
        self.sentinel.wait_for_replica()

    def crash_and_restart(self):
        # A server that has just copied its primary has no log of its own until this ends.
        busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled")
        wait_for(lambda: not any(map(ask(self.primary, "INFO", "persistence").get, busy)), 120)
        self.primary.kill()
        self.primary.start()

    def fail_over(self):
        """Kill the primary at a moment when the replica has all that it acknowledged."""
        wait_until_caught_up(self.replica, self.primary)
        ask(self.primary, "CLIENT", "PAUSE", 600_000, "WRITE")
        wait_until_caught_up(self.replica, self.primary)
        self.primary.kill()
        self.primary, self.replica = self.replica, self.primary
        self.proxy, self._replica_proxy = self._replica_proxy, self.proxy
        self.sentinel.replace_dead_primary(self.proxy)
        self.replica.start()
        follow(self.replica, self.proxy)

    def _node(self, folder):
        port = free_port()
        proxy = self.enter_context(FaultyProxy(port))
        options = ["--appendfsync", "always", "--replica-announce-port", str(proxy.port), *QUICK_SYNC]
        server = LocalServer(folder, port=port, options=options)
        self.callback(server.kill)
        server.start()
        return server, proxy
