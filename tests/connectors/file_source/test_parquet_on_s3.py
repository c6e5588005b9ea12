"""Parquet is fetched in a few large requests, of only the columns that are needed."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
from support.s3 import Relay


def random_table(columns, rows):
    numbers = random.Random(1)
    buffers = (pa.py_buffer(numbers.randbytes(8 * rows)) for _ in range(columns))
    return pa.table(
        {f"c{i}": pa.Array.from_buffers(pa.int64(), rows, [None, b]) for i, b in enumerate(buffers)}
    )


def gets(relay):
    return sum(method == "GET" and path.endswith(".parquet") for method, path in relay.requests)


def test_a_row_group_larger_than_the_read_ahead(s3, read):
    table = random_table(3, 800_000)
    pq.write_table(table, "t.parquet", filesystem=s3.files, use_dictionary=False)
    with Relay(s3.server) as relay:
        assert read.table(s3.url + "t.parquet", env=relay.env).equals(table)
        assert gets(relay) < 20


def test_small_columns_come_together_and_a_failed_request_is_an_error(s3, read):
    table = random_table(50, 1000)
    pq.write_table(table, "t.parquet", filesystem=s3.files)
    with Relay(s3.server) as relay:
        assert read.table(s3.url + "t.parquet", env=relay.env).equals(table)
        count = gets(relay)
        assert count < 10
    with Relay(s3.server, lambda *_: "refuse" if gets(failing) == count else "pass") as failing:
        assert "t.parquet" in read.refusal(s3.url + "t.parquet", env=failing.env)
