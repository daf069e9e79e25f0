"""What was understood of a log, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from altquery_trainer.clean.clicks import resolve_clicks
from altquery_trainer.read.log import Log
from altquery_trainer.read.rows import CLICKED

_LISTED = 10


@dataclass(frozen=True)
class LogSummary:
    """Lists hold (text, rows), commonest first. An export's row counts as many times as it says."""

    columns: dict[str, str]
    rows: int
    distinct_queries: int
    first_time: datetime | None
    last_time: datetime | None
    users: int
    sessions: int
    tenants: int
    clicks: int
    top_queries: list[tuple[str, int]]
    queries_with_no_click: int
    """Distinct queries that never led to a click."""
    top_queries_with_no_click: list[tuple[str, int]]
    unknown_clicks: int | None
    """Clicks on an id or URL that is not in the index. None when there was no index to ask."""
    top_unknown_clicks: list[tuple[str, int]]
    skipped: dict[str, int]


def summarise(cleaned: Log, ids: Sequence[str] | None, urls: Mapping[str, int]) -> LogSummary:
    rows = cleaned.rows.with_columns(times=pl.col("count").fill_null(1), clicked=CLICKED)
    queries = rows.group_by("query").agg(pl.col("times").sum(), pl.col("clicked").any())
    never_clicked = queries.filter(~pl.col("clicked"))
    clicks = rows.select("doc_id", "url", "times").filter(CLICKED)
    unknown = (
        clicks.clear()
        if ids is None
        else resolve_clicks(clicks, ids, urls).filter(pl.col("document").is_null())
    )
    targets = unknown.group_by(target=pl.coalesce("doc_id", "url")).agg(pl.col("times").sum())
    return LogSummary(
        columns=cleaned.columns,
        rows=rows.height,
        distinct_queries=queries.height,
        first_time=rows.select(pl.col("time").min()).item(),
        last_time=rows.select(pl.col("time").max()).item(),
        users=rows["user"].drop_nulls().n_unique(),
        sessions=rows["session_number"].drop_nulls().n_unique(),
        tenants=rows["tenant"].filter(rows["tenant"] != "").n_unique(),
        clicks=round(clicks["times"].sum()),
        top_queries=_commonest(queries, "query"),
        queries_with_no_click=never_clicked.height,
        top_queries_with_no_click=_commonest(never_clicked, "query"),
        unknown_clicks=None if ids is None else round(unknown["times"].sum()),
        top_unknown_clicks=_commonest(targets, "target"),
        skipped=cleaned.skipped,
    )


def _commonest(counted: pl.DataFrame, column: str) -> list[tuple[str, int]]:
    top = counted.sort("times", column, descending=[True, False]).head(_LISTED)
    return [(text, round(times)) for text, times in top.select(column, "times").rows()]
