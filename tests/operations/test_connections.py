"""Reaching one server: by each kind of URL, and with a client's settings."""

import asyncio
import os
import subprocess
import tempfile
import time
import traceback
from contextlib import ExitStack, closing
from types import SimpleNamespace
from urllib.parse import quote

import psutil
import pytest
import redis.asyncio
from redis import Redis
from redis.credentials import UsernamePasswordCredentialProvider

from duetime import Duetime, InvalidValue, StorageError, Unavailable
from support import free_port, wait_for
from support.round_trip import assert_round_trip
from support.topologies import Sentinel, ask, start_cluster

PASSWORD = "s3cr3t/p@ss#?%"
# As docs/deployment.md gives it.
RIGHTS = ("~duetime:*", "+@all", "-@admin", "-@dangerous", "+info")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split(), *files.split()], cwd=folder, check=True, capture_output=True)
    return str(folder / "cert.pem"), str(folder / "key.pem")


def tls_options(port, certificate):
    cert, key = certificate
    return "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert


def tls_query(certificate):
    return "ssl_ca_certs={0}&ssl_certfile={0}&ssl_keyfile={1}".format(*certificate)


@pytest.fixture
def tls_port(own_server, certificate):
    port = free_port()
    own_server(*tls_options(port, certificate))
    return port


def test_tcp_uses_the_database_in_the_url(own_server):
    server = own_server()
    assert_round_trip(url=f" valkey://127.0.0.1:{server.port}/3?protocol=3&decode_responses=true\n")
    assert list(ask(server, "INFO", "keyspace")) == ["db3"]


def test_unix_socket(own_server):
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        path = f"{folder}/redis@main.sock"
        server = own_server("--unixsocket", path)
        assert_round_trip(url=f"unix://{path}?db=2")
        assert_round_trip(redis=Redis(unix_socket_path=path, db=2))
        assert_round_trip(redis=redis.asyncio.Redis(unix_socket_path=path, db=2))
        assert list(ask(server, "INFO", "keyspace")) == ["db2"]


def test_tls_with_a_client_certificate(tls_port, certificate):
    cert, key = certificate
    assert_round_trip(url=f"rediss://127.0.0.1:{tls_port}?{tls_query(certificate)}")
    settings = {"ssl": True, "ssl_ca_certs": cert, "ssl_certfile": cert, "ssl_keyfile": key}
    assert_round_trip(redis=redis.asyncio.Redis(host="127.0.0.1", port=tls_port, **settings))


def test_tls_through_sentinel(tls_port, certificate, tmp_path):
    port = free_port()
    options = tls_options(port, certificate)
    settings = [f'{name[2:]} "{value}"' for name, value in zip(options[::2], options[1::2], strict=True)]
    with ExitStack() as cleanup:
        primary = SimpleNamespace(port=tls_port)
        cleanup.callback(Sentinel(tmp_path, primary, more_settings=[*settings, "tls-replication yes"]).kill)
        assert_round_trip(url=f"rediss+sentinel://127.0.0.1:{port}/jobs?{tls_query(certificate)}")


def test_tls_and_a_password_in_a_cluster(own_server, certificate):
    port = free_port()
    (node,) = start_cluster(own_server, 1, *tls_options(port, certificate), "--tls-cluster", "yes")
    ask(node, "ACL", "SETUSER", "jobs", "on", ">pw", "~{duetime}:*", "&{duetime}:*", *RIGHTS[1:])
    assert_round_trip(url=f"rediss+cluster://jobs:pw@127.0.0.1:{port}?{tls_query(certificate)}")


def test_tls_refuses_a_server_it_cannot_verify(tls_port):
    with pytest.raises(Unavailable, match="certificate verify failed"):
        Duetime(f"rediss://127.0.0.1:{tls_port}").delayed.count()


@pytest.mark.parametrize("channels", ["&duetime:*", "resetchannels"])
def test_acl_user(own_server, channels):
    server = own_server()
    ask(server, "ACL", "SETUSER", "jobs", "on", f">{PASSWORD}", channels, *RIGHTS)
    ask(server, "ACL", "SETUSER", "default", "off")
    assert_round_trip(url=f"redis://jobs:{quote(PASSWORD, safe='')}@127.0.0.1:{server.port}")


def test_acl_user_without_the_keys_is_told_so(own_server):
    server = own_server()
    ask(server, "ACL", "SETUSER", "jobs", "on", ">pw", *RIGHTS)
    with pytest.raises(StorageError, match="NOPERM"):
        Duetime(f"redis://jobs:pw@127.0.0.1:{server.port}", namespace="other").delayed.count()


@pytest.mark.parametrize("kind", [Redis, redis.asyncio.Redis], ids=["blocking", "asyncio"])
@pytest.mark.parametrize(
    "settings",
    [
        {"password": "pw"},
        {"password": "pw", "protocol": 3, "decode_responses": True, "socket_timeout": None},
        {"credential_provider": UsernamePasswordCredentialProvider("default", "pw"), "protocol": 2},
    ],
    ids=["plain", "resp3-decoded", "credential-provider"],
)
def test_a_given_client(own_server, kind, settings):
    server = own_server("--requirepass", "pw")
    assert_round_trip(redis=kind(host="127.0.0.1", port=server.port, db=1, **settings))
    assert list(ask(server, "INFO", "keyspace", password="pw")) == ["db1"]


def test_something_that_is_no_client_is_refused():
    with pytest.raises(InvalidValue, match="not a str: or give url="):
        Duetime(redis="redis://127.0.0.1:1").delayed.count()


def test_a_fork_leaves_its_parents_connections_alone(url, spawn, app):
    script = """
import os, duetime
app = duetime.Duetime()
job = app.job_named("note")
job.enqueue_in(60)
child = os.fork()
for _ in range(500):
    assert app.delayed.get(job.enqueue_in(60, os.getpid())).args == [os.getpid()]
raise SystemExit(child and os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert spawn("-c", script, program="python").wait() == 0
    assert app.delayed.count() == 1001


def test_many_tasks_on_several_loops_each_get_their_own_reply(app):
    async def store(number):
        id = await app.job_named("note").aio.enqueue_in(60, number)
        return (await app.aio.delayed.get(id)).args[0]

    async def store_many():
        return await asyncio.gather(*map(store, range(300)))

    assert asyncio.run(store_many()) == asyncio.run(store_many()) == list(range(300))


def test_data_in_a_newer_format_is_refused_and_left_alone(url, redis, cli):
    redis.set("duetime:format", 2)
    with closing(Duetime(url)) as app, pytest.raises(StorageError, match=r"format 2.*upgrade Duetime"):
        app.job_named("note").enqueue()
    daemon = cli("daemon")
    assert daemon.returncode == 1
    assert "upgrade Duetime" in daemon.stderr
    assert redis.keys() == ["duetime:format"]


@pytest.mark.parametrize(
    "url",
    [
        ":hunter2@127.0.0.1:{port}",
        "http://:hunter2@127.0.0.1:{port}",
        "redis://:hunter2/x@127.0.0.1:{port}",
        "redis://:hunter2#x@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}?hunter2@127.0.0.1",
        "redis://127.0.0.1:{port}/hunter2@127.0.0.1",
        "redis://:hunter2@127.0.0.1:{port}/jobs",
        "redis://:hunter2@127.0.0.1:{port},127.0.0.1:{port}",
        "redis://:hunter2@127.0.0.1:{port}?replicas=-1",
        "redis://127.0.0.1:{port}?pasword=hunter2",
        "rediss://:hunter2@127.0.0.1:{port}?ssl_cert_reqs=maybe",
        "redis+sentinel://:hunter2@127.0.0.1:{port}",
        "unix://hunter2/redis.sock",
    ],
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(InvalidValue, match="URL is not valid") as refusal:
        Duetime(url.format(port=free_port())).delayed.count()
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}?password=hunter2",
        "redis+cluster://:hunter2@127.0.0.1:{port}",
        "redis+sentinel://:hunter2@127.0.0.1:{port}/jobs?sentinel_password=hunter2",
    ],
)
def test_a_wrong_password_is_named_as_the_cause_and_not_shown(own_server, url):
    server = own_server("--requirepass", "right")
    with pytest.raises(Unavailable, match="invalid username-password") as failure:
        Duetime(url.format(port=server.port)).delayed.count()
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_a_password_is_in_no_log_status_or_process_title(own_server, spawn, cli, ledger):
    server = own_server("--requirepass", "hunter2")
    url = "--url", f"redis://:hunter2@127.0.0.1:{server.port}"
    daemon = spawn("daemon", "-v", "--schedule", "schedule.yml", *url)
    worker = spawn("worker", "-v", "--app", "shop", "--with-daemon", *url)
    ledger.wait_for_ticks(time.time())
    wait_for(lambda: len(worker.children()) == 2)
    shown = [" ".join(psutil.Process(one.pid).cmdline()) for one in (daemon, worker, *worker.children())]
    assert all(title.startswith("duetime ") for title in shown), os.linesep.join(shown)
    shown.append(cli("status", *url).stdout)
    server.kill()
    shown += [process.wait_for_output("will keep trying") for process in (daemon, worker)]
    shown.append(cli("status", *url).stderr)
    assert all(text and "hunter2" not in text for text in shown)
