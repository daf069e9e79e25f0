"""Works through a long table a shard at a time, so that hash tables and copies stay small."""

import math
from collections.abc import Callable, Iterator

import polars as pl

SHARD_ROWS = 250_000


def in_shards(rows: pl.DataFrame, key: str, work: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Joins what `work` makes of each shard. Rows with one value of `key` share a shard, in their order."""
    return pl.concat(map(work, _shards(rows, key)))


def _shards(rows: pl.DataFrame, key: str) -> Iterator[pl.DataFrame]:
    if len(rows) <= SHARD_ROWS:
        yield rows
        return
    numbers = (rows[key].hash() % math.ceil(len(rows) / SHARD_ROWS)).cast(pl.UInt32)
    members = numbers.to_frame("shard").with_row_index().group_by("shard").agg("index").sort("shard")
    del numbers
    for indices in members["index"]:
        yield rows[indices]


def is_sampled(key: pl.Expr, share: float) -> pl.Expr:
    """True for about this share of the key's values, and the same for each row with one value."""
    return key.hash(seed=1) / 2.0**64 <= share
