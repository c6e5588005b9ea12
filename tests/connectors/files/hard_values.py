"""A DuckDB table `t` with every type, and the values that readers must find in a compatible copy of it."""

from datetime import UTC, date, datetime
from decimal import Decimal

UUID = "ffffffff-0000-4000-8000-00000000000a"
MOMENT = datetime(2024, 2, 29, 23, 59, 59, 999999)
NANOS = "TIMESTAMP_NS '2024-02-29 23:59:59.999999'"
FINER = "2024-02-29 23:59:59.123456789"
SPAN = {"months": -14, "days": 3, "microseconds": 1}

# Each column has two values, as SQL and as they are read. A third row is NULL.
COLUMNS = {
    "flag": [("true", True), ("false", False)],
    **{
        f"i{bits}": [(f"'{value}'::{name}", value) for value in (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)]
        for bits, name in [(8, "TINYINT"), (16, "SMALLINT"), (32, "INTEGER"), (64, "BIGINT")]
    },
    **{
        f"u{bits}": [(f"'{value}'::{name}", value) for value in (0, 2**bits - 1)]
        for bits, name in [(8, "UTINYINT"), (16, "USMALLINT"), (32, "UINTEGER"), (64, "UBIGINT")]
    },
    "single": [("16777215::FLOAT", 16777215.0), ("'-inf'::FLOAT", float("-inf"))],
    "double": [("'5e-324'::DOUBLE", 5e-324), ("'1.7976931348623157e308'::DOUBLE", 1.7976931348623157e308)],
    **{
        f"d{digits}": [
            (f"'{text}'::DECIMAL({digits},4)", Decimal(text))
            for text in ("-" + "9" * (digits - 4) + ".9999", "0.0001")
        ]
        for digits in (9, 18, 38)
    },
    "text": [("''", ""), ("'é😀' || chr(0) || chr(10)", "é😀\0\n")],
    "bytes": [("''::BLOB", b""), (r"'\xFF\x00'::BLOB", b"\xff\0")],
    "doc": [("""'{"a":  1.50}'::JSON""", '{"a":  1.50}'), ("'null'::JSON", "null")],
    "uuid": [(f"UUID '{UUID}'", UUID), (f"UUID '{'0' * 32}'", "00000000-0000-0000-0000-000000000000")],
    "clock": [("TIME '24:00:00'", "24:00:00"), ("TIME '00:00:00.000001'", "00:00:00.000001")],
    "day": [("DATE '0001-01-01'", date.min), ("DATE '9999-12-31'", date.max)],
    "skipped_day": [("DATE '1582-10-10'", date(1582, 10, 10)), ("DATE '1969-12-31'", date(1969, 12, 31))],
    "wall": [
        ("TIMESTAMP '0001-01-01'", datetime.min),
        ("TIMESTAMP '9999-12-31 23:59:59.999999'", datetime.max),
    ],
    "instant": [
        ("TIMESTAMPTZ '0001-01-01 00:00:00+00'", datetime.min.replace(tzinfo=UTC)),
        ("TIMESTAMPTZ '2024-03-01 08:59:59.999999+09'", MOMENT.replace(tzinfo=UTC)),
    ],
    "nanos": [(NANOS, MOMENT), ("TIMESTAMP_NS '1700-01-01'", datetime(1700, 1, 1))],
    "span": [
        ("INTERVAL '-14 months 3 days 1 microsecond'", SPAN),
        ("INTERVAL '-1 second'", {"months": 0, "days": 0, "microseconds": -(10**6)}),
    ],
    # One unfit value makes each of these text.
    "finer": [(f"TIMESTAMP_NS '{FINER}'", FINER), (NANOS, str(MOMENT))],
    "endless": [("DATE 'infinity'", "infinity"), ("DATE '-infinity'", "-infinity")],
    "early": [("DATE '0001-12-31 (BC)'", "0001-12-31 (BC)"), ("DATE '2024-01-01'", "2024-01-01")],
    "late": [("TIMESTAMP '10000-01-01'", "10000-01-01 00:00:00"), (f"TIMESTAMP '{MOMENT}'", str(MOMENT))],
    "late_days": [("[DATE '10000-01-01']", "[10000-01-01]"), ("[]", "[]")],
    "uuids": [(f"[UUID '{UUID}', NULL]", [UUID, None]), ("[]", [])],
    "moments": [(f"[[{NANOS}], []]", [[MOMENT], []]), ("[NULL]", [None])],
    "record": [
        (
            f"{{'at': TIME '24:00:00', 'n': {2**64 - 1}::UBIGINT, 'docs': ['[1, 2]'::JSON], "
            "'span': INTERVAL '-14 months 3 days 1 microsecond'}",
            {"at": "24:00:00", "n": 2**64 - 1, "docs": ["[1, 2]"], "span": SPAN},
        ),
        ("{'at': NULL, 'n': NULL, 'docs': NULL, 'span': NULL}", dict.fromkeys(["at", "n", "docs", "span"])),
    ],
    "map": [(f"MAP {{UUID '{UUID}': {2**32 - 1}::UINTEGER}}", [[UUID, 2**32 - 1]]), ("MAP {}", [])],
    "a b,;{}()=.é": [("1", 1), ("2", 2)],
}
BECOME_TEXT = ["finer", "endless", "early", "late", "late_days"]

_NAMES = ", ".join(f'"{name}"' for name in COLUMNS)
_VALUES = [", ".join(values[row][0] for values in COLUMNS.values()) for row in range(2)]
_VALUES.append(", ".join(["NULL"] * len(COLUMNS)))
TABLE = f"""CREATE TABLE t AS FROM (VALUES {", ".join(f"({i}, {row})" for i, row in enumerate(_VALUES))})
    AS rows(id, {_NAMES})"""
ROWS = [
    {"id": row} | {name: values[row][1] if row < 2 else None for name, values in COLUMNS.items()}
    for row in range(3)
]
# The columns to partition by, which readers must give back as they do those in the files.
PARTITIONS = ["uuid", "day", "u8", "clock"]
