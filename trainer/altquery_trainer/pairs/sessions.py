"""What one person typed, in order."""

from datetime import timedelta

import polars as pl

from altquery_trainer.clean.people import once_per_person

WINDOW = timedelta(minutes=10)
MOST_REPEATS = 20


def reformulations(rows: pl.DataFrame) -> pl.DataFrame:
    """Tenant, source, target and people: a query that gave no click, and the next of its task, soon after."""
    clicked = pl.col("doc_id").is_not_null() | pl.col("url").is_not_null()
    following = {name: pl.col(name).shift(-1).over("task", "tenant") for name in ("query", "time")}
    soon = (following["time"] - pl.col("time") <= WINDOW).fill_null(True)
    return (
        rows.drop_nulls("task")
        .select("tenant", "person", source="query", target=following["query"], kept=soon & ~clicked)
        .filter(pl.col("kept") & (pl.col("source") != pl.col("target")))
        .group_by("tenant", "source", "target", maintain_order=True)
        .agg(people=pl.col("person").n_unique())
    )


def query_stream(rows: pl.DataFrame) -> list[list[str]]:
    """The queries of each session, for the char-LSTM. An export's row is repeated by its count."""
    searches = once_per_person(rows).select("session_number", "query", "count", "public")
    sessions = (
        searches.drop_nulls("session_number").group_by("session_number", maintain_order=True).agg("query")
    )
    repeats = (
        pl.when("public")
        .then(pl.col("count").sqrt().ceil().clip(1, MOST_REPEATS))
        .fill_null(1)
        .cast(pl.Int32)
    )
    alone = searches.filter(pl.col("session_number").is_null()).select("query", repeats).iter_rows()
    return [*sessions["query"].to_list(), *([query] for query, times in alone for _ in range(times))]
