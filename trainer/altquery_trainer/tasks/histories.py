"""Cuts a log into windows: runs of one person's rows, short enough to compare every pair in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from altquery.arrays import Floats
from altquery.request import PastQuery
from altquery_trainer.read.rows import with_text_columns
from altquery_trainer.shards import is_sampled

Encode = Callable[[Sequence[str]], Floats]

WINDOW_ROWS = 500
WINDOWS_PER_BATCH = 1000  # bounds the memory that vectors take
SAMPLED_ROWS = 20_000
SAMPLED_FROM = 250_000  # rows; of a longer log, only some people are looked at
FEWEST_TO_SAMPLE = 20_000  # people; a sample of a few might hold nobody
SAMPLED_WINDOWS_PER_PERSON = 2

_WHO = pl.coalesce("user", "session")


@dataclass(frozen=True)
class Window:
    columns: dict[str, Any]  # `person`, and a list for each other column of `in_windows`
    queries: list[PastQuery]
    vectors: Floats


def in_windows(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a user or a session, with the number of each one's row, person and window."""
    user, session, person = pl.col("user"), pl.col("session"), pl.col("person")
    return (
        with_text_columns(rows, ["task"])
        .with_row_index("row")
        .filter(user.is_not_null() | session.is_not_null())
        .select(
            "row",
            "query",
            "task",
            seconds=pl.col("time").dt.epoch("us") / 1e6,
            click=pl.coalesce("doc_id", "url"),
            person=pl.col("row").min().over("tenant", user, pl.when(user.is_null()).then(session)),
        )
        .sort(person, pl.col("seconds").forward_fill().over(person), "row")
        .with_columns(window=pl.struct(person, pl.int_range(pl.len()).over(person) // WINDOW_ROWS).rle_id())
    )


def varied_windows(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each window of `in_windows` that has two different queries."""
    return (
        rows.filter(pl.col("query").n_unique().over("window") > 1)
        .group_by("person", "window", maintain_order=True)
        .agg(pl.all())
    )


def sample_windows(rows: pl.DataFrame, encode: Encode, rng: np.random.Generator) -> list[Window]:
    """Enough of a log to fit to, in random order, with no person counting for much."""
    if len(rows) > SAMPLED_FROM and rows.select(_WHO.approx_n_unique()).item() > FEWEST_TO_SAMPLE:
        rows = rows.filter(is_sampled(_WHO, SAMPLED_FROM / len(rows)))
    windows = varied_windows(in_windows(rows))
    sample = (
        windows[rng.permutation(len(windows))]
        .filter(pl.int_range(pl.len()).over("person") < SAMPLED_WINDOWS_PER_PERSON)
        .filter(pl.col("row").list.len().cum_sum() <= SAMPLED_ROWS)
    )
    return list(encoded(sample, encode))


def encoded(windows: pl.DataFrame, encode: Encode) -> Iterator[Window]:
    for batch in windows.iter_slices(WINDOWS_PER_BATCH):
        texts = batch["query"].explode().unique(maintain_order=True).to_list()
        numbers, vectors = {text: number for number, text in enumerate(texts)}, encode(texts)
        for window in batch.iter_rows(named=True):
            queries = list(map(PastQuery, window["query"], window["seconds"]))
            yield Window(window, queries, vectors[[numbers[text] for text in window["query"]]])
