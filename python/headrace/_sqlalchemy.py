"""The driver's connections behind SQLAlchemy's engines, connections and sessions."""

from typing import Any

from headrace._drivers.base import packages_of
from headrace.errors import UsageError

# These pools give one connection to all who ask.
_SHARING_POOLS = ("StaticPool", "SingletonThreadPool", "AssertionPool")


def _is(given: object, *classes: str) -> bool:
    return "sqlalchemy" in packages_of(given) and any(cls.__name__ in classes for cls in type(given).__mro__)


def is_engine(given: object) -> bool:
    if _is(given, "AsyncEngine", "AsyncConnection", "AsyncSession"):
        raise UsageError(
            "an async engine's driver is no DB-API one; use create_engine, or pass the database's URL"
        )
    return _is(given, "Engine")


def is_connection(given: object) -> bool:
    return _is(given, "Connection", "Session")


def engine_of(factory: object) -> Any:
    """The engine that a factory is, or whose method it is. None for any other factory."""
    return next((given for given in (factory, getattr(factory, "__self__", None)) if is_engine(given)), None)


def has_room(pool: Any) -> bool:
    """Whether a pool has a further connection to give, without a wait for one that is in use."""
    if _is(pool, "QueuePool"):
        overflow = getattr(pool, "_max_overflow", 0)
        return bool(overflow < 0 or pool.checkedout() < pool.size() + overflow)
    return not _is(pool, *_SHARING_POOLS)


def _pooled(given: Any) -> Any:
    if _is(given, "Session"):
        if given.autoflush:
            given.flush()
        given = given.connection()
    return given.connection if _is(given, "Connection") else given


def driver_connection(given: Any) -> Any:
    """The driver's own connection, which is `given` itself unless that is SQLAlchemy's or its pool's."""
    pooled = _pooled(given)
    return getattr(pooled, "driver_connection", None) or pooled


def pool_of(given: Any) -> Any:
    """The pool that a connection came from. None unless that is SQLAlchemy's."""
    pooled = _pooled(given)
    return getattr(pooled, "_pool", None) if _is(pooled, "PoolProxiedConnection") else None


def own_references(given: Any) -> int:
    """How often a connection refers to itself, which it does through its transaction."""
    return int(_is(given, "Connection") and given.in_transaction())


def in_savepoint(given: Any) -> bool:
    return is_connection(given) and bool(given.in_nested_transaction())


def keep_out_of_pool(given: Any) -> None:
    """Has a pool close the connection in place of handing it out again, unless that is its only one."""
    pool = pool_of(given)
    if pool is not None and not _is(pool, *_SHARING_POOLS):
        given.invalidate()


def refuse_translated(given: Any, tables: list[str]) -> None:
    """SQLAlchemy would take such a name for a table of another schema than the server does."""
    connection = given.connection() if _is(given, "Session") else given
    if not _is(connection, "Connection"):
        return
    schemas = connection.get_execution_options().get("schema_translate_map") or {}
    for table in tables:
        schema = table.rpartition(".")[0].strip('"') or None
        if schemas.get(schema, schema) != schema:
            raise UsageError(
                f"schema_translate_map does not apply to {table}; name the table with its real schema"
            )


def refuse_to_send(factory: object, place: str) -> None:
    """An engine cannot be pickled, and its URL alone would lose its `connect_args` and events."""
    if engine_of(factory) or is_connection(factory):
        raise UsageError(
            f"SQLAlchemy's engine cannot be sent to {place}; "
            "pass a function that makes it there, such as lambda: create_engine(url)"
        )
