"""Where Redis is: from a URL or the caller's own client to a way of connecting to the primary."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import AbstractConnection, parse_url
from redis.retry import Retry

from duetime.errors import InvalidValue

_DEFAULTS = {"socket_connect_timeout": 2.0, "socket_timeout": 5.0, "socket_keepalive": True}
_SCHEMES = "redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://"


class Address(NamedTuple):
    label: str  # safe to show: it holds no password
    connection: Callable[[str], AbstractConnection]  # given a key, a connection to its primary
    is_cluster: bool = False
    replicas: int = 0


def address_of_url(url: str) -> Address:
    try:
        return _parse(url.strip())
    except (ValueError, TypeError):
        # Neither the URL nor the parser's message is shown, as either may hold a password.
        raise InvalidValue(
            f"the Redis URL is not valid: it starts with {_SCHEMES}, as in redis://localhost:6379/0; "
            "options must be redis-py's, and characters such as / # ? @ in a password are percent-encoded"
        ) from None


def address_of_client(client: Any) -> Address:
    """Borrow a client's settings. Its pool is not used, so that its retries cannot resend a write."""
    if isinstance(client, redis.RedisCluster):
        return Address("the given cluster", lambda key: _cluster_connection(client, key), is_cluster=True)
    pool = getattr(client, "connection_pool", None)
    if pool is None:
        raise InvalidValue(f"redis= takes a redis-py client, not a {type(client).__name__}: or give url=")
    kind, options = pool.connection_class, dict(pool.connection_kwargs)
    if not issubclass(kind, AbstractConnection):  # an asyncio client: use its blocking twin
        kind = getattr(redis, kind.__name__, None)
        if kind is None:
            raise InvalidValue("this asyncio client's settings cannot be borrowed: give url= instead")
        known = {name for base in kind.__mro__ for name in inspect.signature(base.__init__).parameters}
        plain = str | int | float
        options = {k: v for k, v in options.items() if k in known and isinstance(v, plain)}
    place = options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"
    return Address(getattr(pool, "service_name", place), lambda _: _connection(kind, options))


def _connection(kind: Callable[..., AbstractConnection], options: dict[str, Any]) -> AbstractConnection:
    timeouts = {name: options.get(name) or _DEFAULTS[name] for name in _DEFAULTS if "timeout" in name}
    return kind(**{**options, **timeouts, "retry": Retry(NoBackoff(), 0)})


def _parse(url: str) -> Address:
    parts = urlsplit(url)
    scheme, _, topology = parts.scheme.replace("valkey", "redis").partition("+")
    query = dict(parse_qsl(parts.query))
    replicas = int(query.pop("replicas", 0))
    sentinel_login = {key: query.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    login, at, hosts = parts.netloc.rpartition("@")
    if "@" in parts.path or parts.fragment:
        raise ValueError("an unescaped password")
    service, _, database = parts.path.lstrip("/").partition("/")
    path = f"/{database}" if topology == "sentinel" else parts.path
    if scheme != "unix":
        int(path.strip("/") or 0)  # redis-py would quietly take database 0

    first_host = hosts.partition(",")[0]
    options: dict[str, Any] = {**_DEFAULTS, "protocol": 2}
    options |= parse_url(f"{scheme}://{login}{at}{first_host}{path}?{urlencode(query)}")  # type: ignore[no-untyped-call]
    kind = options.pop("connection_class", redis.Connection)
    for pool_option in ("max_connections", "timeout", *(["socket_keepalive"] if scheme == "unix" else [])):
        options.pop(pool_option, None)
    _connection(kind, options)  # refuses unknown options now
    label = f"{parts.scheme}://{hosts}{parts.path}"
    if not topology:
        return Address(label, lambda _: _connection(kind, options), replicas=replicas)

    default_port = 26379 if topology == "sentinel" else 6379
    seeds = [urlsplit(f"//{host}") for host in hosts.split(",")]
    nodes = [(seed.hostname or "localhost", seed.port or default_port) for seed in seeds]
    finder = {k: v for k, v in options.items() if k not in ("host", "port", "db")}
    finder |= {"ssl": scheme == "rediss", "retry": Retry(NoBackoff(), 0)}

    def to_primary(key: str) -> AbstractConnection:
        if topology == "sentinel":
            host, port = _sentinel_primary(nodes, unquote(service), finder | sentinel_login)
        else:
            host, port = _cluster_primary(nodes, key, finder)
        return _connection(kind, options | {"host": host, "port": port})

    if topology != "cluster" and not (topology == "sentinel" and service):
        raise ValueError(topology)
    return Address(label, to_primary, topology == "cluster", replicas)


def _sentinel_primary(nodes: list[tuple[str, int]], service: str, options: dict[str, Any]) -> tuple[str, int]:
    sentinel = redis.Sentinel(nodes, sentinel_kwargs=options)
    try:
        primary: tuple[str, int] = sentinel.discover_master(service)
    except redis.ConnectionError:
        # Its own message describes each client, which is no place for a password to turn up.
        raise redis.ConnectionError(
            f"no sentinel that answers knows a live primary for {service!r}"
        ) from None
    finally:
        for client in sentinel.sentinels:
            client.close()
    return primary


def _cluster_primary(nodes: list[tuple[str, int]], key: str, options: dict[str, Any]) -> tuple[str, int]:
    seeds = [redis.cluster.ClusterNode(host, port) for host, port in nodes]  # type: ignore[no-untyped-call]
    with redis.RedisCluster(startup_nodes=seeds, require_full_coverage=False, **options) as cluster:
        node = cluster.get_node_from_key(key)
        return node.host, node.port


def _cluster_connection(cluster: Any, key: str) -> AbstractConnection:
    cluster.nodes_manager.initialize()  # the slot may have moved
    pool = cluster.get_redis_connection(cluster.get_node_from_key(key)).connection_pool
    return _connection(pool.connection_class, pool.connection_kwargs)
