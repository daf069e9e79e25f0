"""Recent rows count for more."""

from datetime import UTC, datetime, timedelta

import polars as pl

_STRAY_AFTER = timedelta(days=365)


def recency(rows: pl.DataFrame, half_life_days: float) -> pl.Expr:
    """1 at the log's end and where time is unknown, halved for each half-life before the end."""
    newest = _newest_plausible(rows["time"].drop_nulls())
    if newest is None or half_life_days <= 0:
        return pl.repeat(1.0, pl.len()).alias("recency")
    age_days = (newest - pl.col("time")).dt.total_seconds().clip(0) / 86_400
    # Never zero, or a query with only old clicks would have shares of 0 / 0.
    return pl.lit(0.5, pl.Float64).pow(age_days / half_life_days).clip(1e-20).fill_null(1.0).alias("recency")


def _newest_plausible(times: pl.Series) -> datetime | None:
    """Wrong clocks give times in the future, or long after nearly all the rest."""
    past = times.filter(times <= datetime.now(UTC).replace(tzinfo=None) + timedelta(days=1))
    if len(past):
        times = past
    time = pl.first()
    plausible = time.filter(time <= time.quantile(0.99, "lower") + _STRAY_AFTER)
    newest: datetime | None = times.to_frame().select(plausible.max()).item()
    return newest
