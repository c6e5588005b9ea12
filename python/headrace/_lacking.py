"""What to tell someone who uses a part of Snowpark that Headrace leaves to SQL."""

from headrace.errors import UsageError

_SNOWPARK_WAY = "or give Session a Snowpark session, whose DataFrames are Snowpark's own"


def _in_sql(query: str) -> str:
    return f'name each DataFrame with create_or_replace_temp_view, and call session.sql("{query}")'


def _ways(*ways: tuple[str, str]) -> dict[str, str]:
    """Each way by its methods' names without underscores, so that their camel-case aliases are found too."""
    return {name.replace("_", ""): way for names, way in ways for name in names.split()}


_DATAFRAME = _ways(
    (
        "join cross_join natural_join lateral_join join_table_function alias",
        _in_sql("SELECT * FROM a JOIN b USING (id)"),
    ),
    (
        "group_by agg cube rollup group_by_grouping_sets pivot unpivot crosstab describe stat corr cov "
        "approx_quantile analytics",
        _in_sql("SELECT country, sum(amount) FROM t GROUP BY country"),
    ),
    (
        "union union_all union_by_name union_all_by_name intersect except minus subtract",
        _in_sql("SELECT * FROM a UNION ALL SELECT * FROM b"),
    ),
    ("distinct drop_duplicates", _in_sql("SELECT DISTINCT * FROM t")),
    ("sample sample_by random_split", _in_sql("SELECT * FROM t TABLESAMPLE (10 PERCENT)")),
    ("explain queries", _in_sql("EXPLAIN SELECT * FROM t")),
    (
        "with_column with_columns select_expr flatten replace fillna na",
        'write SQL text, as in df.select("*", "price * quantity AS total")',
    ),
    ("with_column_renamed rename to_df drop", 'write SQL text, as in df.select("id", "name AS customer")'),
    ("dropna", 'write SQL text, as in df.filter("name IS NOT NULL")'),
    ("col col_ilike", 'name columns in SQL text, as in df.filter("amount > 5")'),
    ("first take", "use df.limit(1).collect()"),
    ("create_or_replace_view create_temp_view cache_result", 'use df.create_or_replace_temp_view("t")'),
    ("print_schema dtypes", "use df.schema"),
    (
        "to_local_iterator to_pandas_batches to_arrow_batches collect_nowait to_snowpark_pandas",
        "use df.collect() or df.to_pandas(), or stream the source with headrace.read",
    ),
    (
        "update delete merge drop_table copy_into_table create_or_replace_dynamic_table",
        'write the statement, as in session.sql("DELETE FROM t WHERE id = ?", params=[1]).collect()',
    ),
)
_WRITER = _ways(
    (
        "csv json parquet copy_into_location format option options partition_by save",
        'write files with headrace.copy(df, "orders.parquet")',
    ),
    ("insert_into", 'use df.write.save_as_table("t", mode="append")'),
)
_READER = _ways(
    ("csv json parquet jdbc", 'pass a location, as in session.read.dbapi("orders.csv")'),
    ("schema", "pass custom_schema to session.read.dbapi"),
    ("table", 'use session.table("t")'),
)
_SESSION = _ways(
    (
        "use_database use_schema use_role use_warehouse use_secondary_roles begin_transaction commit "
        "rollback call query_tag",
        'write the statement, as in session.sql("USE analytics").collect()',
    ),
    (
        "get_current_database get_current_schema get_current_role get_current_warehouse get_current_user "
        "get_current_account range generator table_function flatten catalog query_history",
        'ask in SQL, as in session.sql("SELECT current_schema()").collect()',
    ),
    ("write_arrow", "use write_pandas, which takes Arrow tables too"),
    (
        "udf udtf udaf sproc file add_import add_packages add_requirements connection conf",
        "write the statement for session.sql",
    ),
)
_WAYS = {"DataFrame": _DATAFRAME, "DataFrameWriter": _WRITER, "DataFrameReader": _READER, "Session": _SESSION}


class LackingError(UsageError, AttributeError):
    """It is an AttributeError too, so that `hasattr` goes on working."""


def _error(kind: type[UsageError], message: str, way: str) -> UsageError:
    hint = f"{way}; {_SNOWPARK_WAY}"
    error = kind(f"{message}; {hint}")
    error.hint = hint
    return error


def lacking(owner: str, name: str) -> Exception:
    """The error for an attribute that the class called `owner` does not have."""
    way = None if name.startswith("_") else _WAYS[owner].get(name.replace("_", "").lower())
    if way is None and owner == "DataFrame" and not name.startswith("_"):
        way = 'if that is a column, name it in SQL text, as in df.filter("amount > 5")'
    if way is None:
        return AttributeError(f"{owner!r} object has no attribute {name!r}")
    return _error(LackingError, f"Headrace's {owner} has no {name}", way)


def not_sql_text(what: str, given: object) -> UsageError:
    way = 'write it as in df.filter("amount > 5") or df.select("id", "upper(name) AS name")'
    return _error(UsageError, f"{what} must be SQL text, not {type(given).__name__}", way)


def no_column_objects() -> UsageError:
    return _error(UsageError, "Headrace has no Column objects", _DATAFRAME["col"])
