"""Each test runs with Microsoft's driver and with FreeTDS, so both must decode the fixture's bytes alike."""

import datetime

import pytest
from support.command import copy, fail, notices, notices_about_values, succeed
from support.sqlserver_values import EXPECTED, VALUES, create_every_type


# A column without a limit has every column read row by row.
@pytest.mark.parametrize("more", [{}, {"long": "nvarchar(max)"}], ids=["blocks", "rows"])
def test_every_type_arrives_exactly(sqlserver, lake, more):
    create_every_type(sqlserver, **more)
    summary = copy(sqlserver.url(), lake.location, "--table", "t", env={"TZ": "America/New_York"})
    assert notices_about_values(summary) == ""
    assert lake.read("t").select(list(VALUES)).to_pydict() == EXPECTED
    assert lake.types("t") == {name: kind for name, (kind, _) in VALUES.items()} | dict.fromkeys(
        more, "string"
    )


def test_long_values_are_whole(sqlserver, lake):
    # A pair of surrogates lies across the end of each part that the driver may be asked for.
    texts = [
        "abc",
        "",
        None,
        "é" * 2_500_000,
        *("x" * size + "𝄞" * 3000 for size in (0, 1)),
        "y" * 1023,
        "z" * 1024,
    ]
    rows = [
        (text, text and text.replace("𝄞", "€"), None if text is None else text.encode(), number)
        for number, text in enumerate(texts)
    ]
    sqlserver.create(
        "t", {"n": "nvarchar(max)", "v": "varchar(max)", "b": "varbinary(max)", "id": "int"}, rows
    )
    copy(sqlserver.url(), lake.location, "--table", "t")
    assert [tuple(row.values()) for row in lake.read("t").to_pylist()] == rows


@pytest.mark.parametrize(
    ("declared", "text"),
    [
        ("datetime2(7)", "9999-12-31 23:59:59.9999999"),
        ("datetime2(7)", "0001-01-01 00:00:00.0000000"),
        ("datetime2(7)", "2263-01-01 00:00:00.0000000"),
        ("datetimeoffset(7)", "9999-12-31 23:59:59.9999999 +01:00"),
        ("time(7)", "23:59:59.9999999"),
    ],
)
def test_a_time_that_its_type_cannot_hold_makes_exact_text(sqlserver, lake, declared, text):
    sqlserver.create("t", {"v": declared}, [(text,)])
    assert text[:8] in notices(copy(sqlserver.url(), lake.location, "--table", "t"))
    assert lake.read("t").to_pydict() == {"v": [text]}


def test_far_dates_can_be_asked_for_in_microseconds(mssql, lake):
    options = [mssql.url(), lake.location, "--table", "t", "--custom-schema", "v timestamp_ntz"]
    mssql.create("t", {"v": "datetime2(7)"}, [("9999-12-31 23:59:59.9999999",)])
    assert "59.9999999" in fail("copy", *options)
    mssql.create("t", {"v": "datetime2(7)"}, [("2263-01-01 00:00:00.0000010",)])
    copy(*options)
    assert lake.read("t").to_pydict() == {"v": [datetime.datetime(2263, 1, 1, microsecond=1)]}


def test_an_offset_is_kept_in_text(mssql, lake):
    mssql.create("t", {"v": "datetimeoffset(0)"}, [("2024-01-01 00:10:00 +05:30",)])
    copy(mssql.url(), lake.location, "--table", "t", "--custom-schema", "v string")
    assert lake.read("t").to_pydict() == {"v": ["2024-01-01 00:10:00 +05:30"]}


def test_half_a_surrogate_pair_makes_bytes(mssql, lake):
    mssql.create("t", {"v": "nvarchar(max)"}, [("é",), ("a\ud834b",)])
    assert "column v" in notices(copy(mssql.url(), lake.location, "--table", "t"))
    assert lake.read("t").to_pydict() == {"v": ["é".encode(), "a\ud834b".encode(errors="surrogatepass")]}


def test_another_type_arrives_as_the_servers_text(mssql):
    mssql.create("t", {"v": "xml"}, [("<a>é</a>",)])
    assert succeed("sql", mssql.url(), "SELECT v FROM t", "--format", "csv") == "v\n<a>é</a>\n"
    assert any(sql.startswith("SELECT CONVERT(nvarchar(max), [v])") for sql in mssql.statements)
