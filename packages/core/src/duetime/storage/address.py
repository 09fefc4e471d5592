"""Where Redis is: from a URL or the caller's own client to a way of connecting to the primary."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import redis
from redis.connection import AbstractConnection, parse_url

from duetime.errors import InvalidValue
from duetime.storage.link import Link, Server
from duetime.storage.primaries import Cluster, Sentinels

_TIMEOUTS = {"socket_connect_timeout": 2.0, "socket_timeout": 5.0}
_SCHEMES = "redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://"
# What says where a client's server is and how to log in. Its retries and reply formats are left behind.
_BORROWED = ("host", "port", "path", "db", "username", "password", "client_name", "socket_", "ssl_")


class Address(NamedTuple):
    label: str  # safe to show: it holds no password
    link: Callable[[str], Link]  # given a key, a new link to its primary
    is_cluster: bool = False
    replicas: int = 0


def address_of_url(url: str) -> Address:
    try:
        return _parse(url.strip())
    except (ValueError, TypeError, redis.RedisError):
        # Neither the URL nor the parser's message is shown, as either may hold a password.
        raise InvalidValue(
            f"the Redis URL is not valid: it starts with {_SCHEMES}, as in redis://localhost:6379/0; "
            "the port and database are numbers, options must be redis-py's, "
            "and characters such as / # ? @ in a password are percent-encoded"
        ) from None


def address_of_client(client: Any) -> Address:
    """Borrow a client's settings. Its pool is not used, so that its retries cannot resend a write."""
    if nodes := getattr(client, "nodes_manager", None):
        if isinstance(client, redis.RedisCluster):
            node = _server_of(client.get_redis_connection(client.get_nodes()[0]).connection_pool)  # type: ignore[no-untyped-call]
        else:
            node = _borrowed(client.connection_kwargs["connection_class"], client.connection_kwargs)
        seeds = [(seed.host, int(seed.port)) for seed in nodes.startup_nodes.values()]
        return Address("the given cluster", Cluster(node, seeds, nodes.address_remap).link, is_cluster=True)
    pool = getattr(client, "connection_pool", None)
    if pool is None:
        raise InvalidValue(f"redis= takes a redis-py client, not a {type(client).__name__}: or give url=")
    server = _server_of(pool)
    if manager := getattr(pool, "sentinel_manager", None):
        sentinels = [_server_of(sentinel.connection_pool) for sentinel in manager.sentinels]
        return Address(
            f"the service {pool.service_name!r}", Sentinels(sentinels, pool.service_name, server).link
        )
    return Address(server.place, lambda _: server.link())


def _server_of(pool: Any) -> Server:
    return _borrowed(pool.connection_class, pool.connection_kwargs)


def _borrowed(kind: type, settings: Mapping[str, Any]) -> Server:
    if not issubclass(kind, AbstractConnection) or kind.__module__ == "redis.sentinel":
        twins = {"SSLConnection", "UnixDomainSocketConnection", "Connection"}
        kind = getattr(redis, next(base.__name__ for base in kind.__mro__ if base.__name__ in twins))
    known = {name for base in kind.__mro__ for name in inspect.signature(base.__init__).parameters}  # type: ignore[misc]
    options = {
        name: value
        for name, value in settings.items()
        if name in known and name.startswith((*_BORROWED, "credential_provider"))
    }
    if settings.get("ssl_context"):
        raise InvalidValue("this client's ssl_context cannot be borrowed: give url= instead")
    return _server(kind, options)


def _server(kind: Callable[..., AbstractConnection], options: dict[str, Any]) -> Server:
    timeouts = {name: options.get(name) or default for name, default in _TIMEOUTS.items()}
    return Server(kind, options | timeouts)


def _parse(url: str) -> Address:
    parts = urlsplit(url)
    scheme, _, topology = parts.scheme.replace("valkey", "redis").partition("+")
    query = dict(parse_qsl(parts.query, strict_parsing=True))
    replicas = int(query.pop("replicas", 0))
    sentinel_login = {key: query.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    login, at, hosts = parts.netloc.rpartition("@")
    if (scheme != "unix" and "@" in parts.path) or "#" in url or replicas < 0:
        raise ValueError("an unescaped password")
    service, _, database = parts.path.lstrip("/").partition("/")
    path = f"/{database}" if topology == "sentinel" else parts.path
    if scheme != "unix":
        int(path.strip("/") or 0)  # redis-py would quietly take database 0
    elif hosts:
        raise ValueError("a host")

    first_host = hosts.partition(",")[0] if topology else hosts
    options: dict[str, Any] = {} if scheme == "unix" else {"socket_keepalive": True}
    options |= parse_url(f"{scheme}://{login}{at}{first_host}{path}?{urlencode(query)}")  # type: ignore[no-untyped-call]
    kind = options.pop("connection_class", redis.Connection)
    for pool_option in ("max_connections", "timeout"):
        options.pop(pool_option, None)
    server = _server(kind, options)
    server.connection()  # refuses unknown options now
    label = f"{parts.scheme}://{hosts}{parts.path}"
    if not topology:
        return Address(label, lambda _: server.link(), replicas=replicas)

    default_port = 26379 if topology == "sentinel" else 6379
    seeds = [urlsplit(f"//{host}") for host in hosts.split(",")]
    nodes = [(seed.hostname or "localhost", seed.port or default_port) for seed in seeds]
    if topology == "cluster":
        return Address(label, Cluster(server, nodes).link, True, replicas)
    if topology != "sentinel" or not service:
        raise ValueError(topology)
    sentinels = [server.at(host, port, db=0, **sentinel_login) for host, port in nodes]
    return Address(label, Sentinels(sentinels, unquote(service), server).link, False, replicas)
