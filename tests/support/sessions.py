"""What a Python session must do on every warehouse."""

import datetime as dt
from decimal import Decimal

import polars as pl


def use_frames_views_and_parameters(session):
    """Leaves the table `written`."""
    orders = pl.DataFrame({"id": [1, 2], "day": [dt.date(2024, 1, 1), dt.date(2024, 2, 1)]})
    session.create_dataframe(orders).create_or_replace_temp_view("orders")
    session.create_dataframe([(1, "a"), (2, "it's \\ ?")], ["id", "note"]).create_or_replace_temp_view(
        "notes"
    )
    query = "SELECT id FROM orders JOIN notes USING (id) WHERE note = ? AND day > ?"
    assert session.sql(query, params=["it's \\ ?", dt.date(2024, 1, 15)]).collect() == [(2,)]

    at = dt.datetime(2024, 1, 1, 0, 0, 0, 1)
    values = (-1, 0.1, Decimal("-1.25"), True, b"\xff", at, at.replace(tzinfo=dt.UTC))
    listed = ", ".join(f"? AS c{place}" for place in range(len(values)))
    assert session.sql(f"SELECT {listed}", values).collect() == [values]

    session.write_pandas(orders.to_pandas(), "written", auto_create_table=True, quote_identifiers=False)
    written = session.write_pandas(orders.select("id"), "written", quote_identifiers=False)
    assert written.filter("day IS NULL").count() == 2
    assert written.count() == 4
