"""Fault tests prove nothing unless the proxy really causes the faults."""

import time

import pytest
from redis import ConnectionError, Redis, TimeoutError

from support import FaultyProxy, wait_for


@pytest.fixture
def proxy(url, duetime_server):
    with FaultyProxy(duetime_server.port) as proxy:
        yield proxy


def test_a_swallowed_reply_hides_one_write_that_happened(proxy, redis):
    swallowed = proxy.swallow_reply(b"counter")
    with Redis.from_url(proxy.url) as client:
        assert client.incr("other") == 1
        with pytest.raises(ConnectionError):
            client.incr("counter")
        assert swallowed.is_set()
        assert client.incr("counter") == 2


def test_dropped_connections_are_replaced(proxy):
    with Redis.from_url(proxy.url) as client:
        first = client.client_id()
        proxy.drop_connections()
        assert client.client_id() != first


def test_a_frozen_proxy_holds_requests_until_it_thaws(proxy, redis):
    with Redis.from_url(proxy.url, socket_timeout=1) as client:
        client.ping()
        proxy.freeze()
        with pytest.raises(TimeoutError):
            client.incr("counter")
    assert redis.get("counter") is None
    proxy.thaw()
    assert wait_for(lambda: redis.get("counter")) == "1"


def test_delay_holds_back_each_request(proxy):
    with Redis.from_url(proxy.url) as client:
        client.ping()
        proxy.delay = 0.2
        start = time.monotonic()
        client.ping()
        assert time.monotonic() - start >= 0.2
