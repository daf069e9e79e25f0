"""Removes what people did not mean to search for, and adds sessions and weights."""

from collections import Counter
from datetime import timedelta

import polars as pl

from altquery_trainer.read.log import Log
from altquery_trainer.read.rows import CLICKED, drop

SESSION_GAP = timedelta(minutes=30)
TYPING_GAP = timedelta(seconds=5)
BOT_SEARCHES_A_DAY = 500
BOT_SEARCHES_A_MINUTE = 30
# A result is taken to be seen with probability 1 / sqrt(position). The cap bounds one deep click's say.
LARGEST_POSITION_WEIGHT = 4.0

_WILDCARD = r"^(?:[\w.]+:\s?\*|[\p{P}\s]*[*%?][\p{P}\s]*)$"
_time, _query, _actor = pl.col("time"), pl.col("query"), pl.col("_actor")


def clean(log: Log) -> Log:
    """The log sorted by user and time, with `session_number` and `weight`."""
    rows, columns, skipped = log.rows, log.columns, Counter(log.skipped)
    del log  # or a long log would stay in memory in its first order too
    rows = drop(rows, _query.str.contains(_WILDCARD), "wildcards", skipped)
    rows = _by_actor_and_time(rows)
    if rows.select((_actor.is_not_null() & _time.is_not_null()).any()).item():
        rows = drop(rows, _duplicates(rows), "duplicate events", skipped)
        # Before bots: a log of every keystroke makes people look too fast.
        rows = drop(rows, _half_typed(), "half-typed prefixes", skipped)
        rows = drop(rows, _actor.is_in(_bots(rows).implode()), "bots", skipped)
    correction = pl.col("position").cast(pl.Float64).sqrt().clip(1, LARGEST_POSITION_WEIGHT).fill_null(1)
    rows = rows.with_columns(session_number=_sessions(rows), weight=pl.col("count").fill_null(1) * correction)
    return Log(rows.drop("_actor"), columns, dict(skipped))


def _by_actor_and_time(rows: pl.DataFrame) -> pl.DataFrame:
    """`_actor` numbers the users, and the sessions that have no user."""
    who = rows.select(pl.coalesce("user", "session")).to_series()
    # Numbers sort many times faster than the ids that they stand for.
    ids = who.drop_nulls().unique().sort()
    numbers = who.replace_strict(ids, pl.int_range(len(ids), dtype=pl.UInt32, eager=True), default=None)
    keys = rows.select(anonymous=pl.col("user").is_null(), who=numbers, time="time")
    order = keys.select(pl.arg_sort_by(keys.columns, nulls_last=True, maintain_order=True)).to_series()
    numbers = numbers[order]
    return rows[order].with_columns(_actor=pl.when(numbers.is_not_null()).then(numbers.rle_id()))


def _duplicates(rows: pl.DataFrame) -> pl.Series:
    """Repeats of an event, and the bare record of a search whose click has its own row."""
    tied = (_actor == _actor.shift()) & (_time == _time.shift())
    # Only rows that share a moment with a neighbour are compared, which is few of a large log.
    close = rows.with_row_index().filter(tied | tied.shift(-1))
    search = ["_actor", "time", "tenant", "query"]
    repeated = ~pl.struct(*search, "doc_id", "url").is_first_distinct()
    found = close.filter(repeated | (~CLICKED & CLICKED.any().over(search)))["index"]
    return pl.repeat(False, rows.height, eager=True).scatter(found, True)


def _half_typed() -> pl.Expr:
    following = _query.shift(-1)
    extended = following.str.starts_with(_query) & (following != _query)
    # In a log of dates alone, every search of a day seems to follow at once.
    has_clock = _time != _time.dt.truncate("1d")
    soon = (_time.shift(-1) - _time <= TYPING_GAP) & (has_clock | has_clock.shift(-1))
    same_person = (_actor == _actor.shift(-1)) & (pl.col("tenant") == pl.col("tenant").shift(-1))
    return ~CLICKED & same_person & soon & extended


def _bots(rows: pl.DataFrame) -> pl.Series:
    """Those who search more often than a person can. Many clicks on one search are one search."""
    timed = rows.select("_actor", "time", "query").drop_nulls()
    moments = timed.filter(
        pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in ("_actor", "time"))
    )

    def faster_than(searches: int, period: timedelta) -> pl.Expr:
        return (_actor == _actor.shift(searches)) & (_time - _time.shift(searches) < period)

    # Distinct moments, so that a log of dates alone makes nobody look fast.
    bursts = moments.filter(_actor.ne_missing(_actor.shift()) | (_query != _query.shift()))
    bots = pl.concat(
        [
            moments.filter(faster_than(BOT_SEARCHES_A_DAY, timedelta(days=1)))["_actor"],
            bursts.filter(faster_than(BOT_SEARCHES_A_MINUTE, timedelta(minutes=1)))["_actor"],
        ]
    ).unique()
    # Where most ids look like bots, an id is a server or an office rather than a person.
    return bots if 2 * len(bots) <= moments["_actor"].n_unique() else bots.clear()


def _sessions(rows: pl.DataFrame) -> pl.Series:
    """Numbered from 0 in order of their first rows."""
    session, tenant, index = pl.col("session"), pl.col("tenant"), pl.col("index")
    continues = (
        (_actor == _actor.shift())
        & (tenant == tenant.shift())
        & session.shift().is_null()
        & (_time - _time.shift() < SESSION_GAP)
    )
    run_start = pl.when(~continues.fill_null(False) | session.is_not_null()).then(index).forward_fill()
    first_row: pl.Expr = pl.when(_actor.is_not_null() & _time.is_not_null()).then(run_start)
    if rows["session"].count():
        # Some logs number sessions anew for each user.
        logged_start = index.min().over("_actor", "tenant", "session")
        first_row = pl.when(session.is_not_null()).then(logged_start).otherwise(first_row)
    return rows.with_row_index().select(first_row.rank("dense").cast(pl.Int64) - 1).to_series()
