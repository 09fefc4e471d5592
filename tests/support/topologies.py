"""Real replicas, sentinels and clusters on loopback."""

import os
from contextlib import suppress

from redis import Redis, RedisError

from duetime_daemon.local_server import HOST, free_port, server_program
from duetime_daemon.tethered_process import TetheredProcess
from support.waiting import wait_for

SERVICE = "jobs"
QUICK_SYNC = ("--repl-diskless-sync-delay", "0")
NEVER_DOWN_MS = 600_000


def ask(server, *command, **login):
    """Send one command to anything with a `.port`, on a connection of its own."""
    url = f"redis://{HOST}:{server.port}"
    with Redis.from_url(url, decode_responses=True, protocol=2, socket_timeout=60, **login) as client:
        return client.execute_command(*command)


def answer(server, *command, **login):
    """The same, giving None where that fails."""
    with suppress(RedisError):
        return ask(server, *command, **login)


def follow(replica, primary):
    ask(replica, "REPLICAOF", HOST, primary.port)
    wait_until_caught_up(replica, primary)


def wait_until_caught_up(replica, primary):
    written = ask(primary, "INFO", "replication")["master_repl_offset"]

    def has_caught_up():
        state = ask(replica, "INFO", "replication")
        return state["master_link_status"] == "up" and state["slave_repl_offset"] >= written

    wait_for(has_caught_up, 120)


class Sentinel:
    """Watches `primary` as the service "jobs". However slow the machine, it fails over only when told to."""

    def __init__(self, directory, primary, password=None, more_settings=()):
        self.port = free_port()
        self._login = {"password": password}
        self._directory = directory
        settings = [
            f"bind {HOST}",
            f"port {self.port}",
            f"sentinel monitor {SERVICE} {HOST} {primary.port} 1",
            f"sentinel down-after-milliseconds {SERVICE} {NEVER_DOWN_MS}",
            f"sentinel failover-timeout {SERVICE} 10000",
            f"requirepass {password}" if password else "",
            *more_settings,
        ]
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "sentinel.conf").write_text("\n".join(settings) + "\n")
        self.url = f"redis+sentinel://{HOST}:{self.port}/{SERVICE}"
        self.start()

    def start(self):
        with (self._directory / "sentinel.log").open("ab") as log:
            self._process = TetheredProcess(
                [server_program(), "sentinel.conf", "--sentinel"],
                directory=self._directory,
                environment={**os.environ, "LC_ALL": "C"},
                output=log,
            )
        wait_for(lambda: answer(self, "PING", **self._login))

    def kill(self):
        self._process.kill()

    def ask(self, verb, *arguments):
        return ask(self, "SENTINEL", verb, SERVICE, *arguments, **self._login)

    @property
    def primary_port(self):
        report = self.ask("MASTER")
        return int(report[report.index("port") + 1])

    def wait_for_replica(self):
        wait_for(lambda: any("ok" in report for report in self.ask("REPLICAS")), 60)

    def replace_dead_primary(self, replica):
        """Let it notice that the primary is gone, and wait until `replica` has taken its place."""
        self.ask("SET", "down-after-milliseconds", 1000)
        wait_for(lambda: self.primary_port == replica.port, 100)
        self.ask("SET", "down-after-milliseconds", NEVER_DOWN_MS)


def start_cluster(own_server, size, *options):
    """Nodes that know each other. The first has every slot."""
    bus_ports = [free_port() for _ in range(size)]
    options = "--cluster-enabled", "yes", "--appendonly", "no", *QUICK_SYNC, *options
    nodes = [own_server("--cluster-port", port, *options) for port in bus_ports]
    for epoch, node in enumerate(nodes, 1):
        ask(node, "CLUSTER", "SET-CONFIG-EPOCH", epoch)
    ask(nodes[0], "CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    for node in nodes[1:]:
        ask(node, "CLUSTER", "MEET", HOST, nodes[0].port, bus_ports[0])
    wait_for(lambda: all("cluster_state:ok" in ask(node, "CLUSTER", "INFO") for node in nodes), 60)
    return nodes
