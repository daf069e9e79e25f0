"""What one person typed, in order."""

from datetime import timedelta

import polars as pl

from altquery_trainer.clean.people import once_per_person
from altquery_trainer.read.rows import CLICKED
from altquery_trainer.shards import in_shards, is_sampled

WINDOW = timedelta(minutes=10)
MOST_REPEATS = 20
MOST_STREAMED = 500_000  # rows; the char-LSTM reads fewer


def reformulations(rows: pl.DataFrame) -> pl.DataFrame:
    """Tenant, source, target and people: a query that gave no click, and the next of its task, soon after."""
    steps = in_shards(
        rows.select("task", "tenant", "person", "query", "time", clicked=CLICKED), "task", _steps
    )
    return in_shards(steps, "source", _count_people)


def _steps(rows: pl.DataFrame) -> pl.DataFrame:
    following = {name: pl.col(name).shift(-1).over("task", "tenant") for name in ("query", "time")}
    soon = (following["time"] - pl.col("time") <= WINDOW).fill_null(True)
    return (
        rows.drop_nulls("task")
        .select("tenant", "person", source="query", target=following["query"], kept=soon & ~pl.col("clicked"))
        .filter(pl.col("kept") & (pl.col("source") != pl.col("target")))
    )


def _count_people(steps: pl.DataFrame) -> pl.DataFrame:
    by_pair = steps.group_by("tenant", "source", "target", maintain_order=True)
    return by_pair.agg(people=pl.col("person").n_unique())


def query_stream(rows: pl.DataFrame) -> list[list[str]]:
    """The queries of each session, for the char-LSTM. An export's row is repeated by its count."""
    session = pl.coalesce("session_number", "row")
    sampled = is_sampled(session, MOST_STREAMED / max(len(rows), 1))
    searches = in_shards(
        rows.with_row_index("row"), "query", lambda shard: once_per_person(shard).filter(sampled)
    ).sort("row")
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
