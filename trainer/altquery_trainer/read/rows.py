"""A log's columns of text as typed rows, with a count of those that cannot be used."""

from collections import Counter
from collections.abc import Callable, Iterable

import polars as pl

from altquery.errors import BadInput
from altquery.parse.words import normalise
from altquery_trainer.read import cells
from altquery_trainer.read.personal import is_personal
from altquery_trainer.read.settings import DateOrder
from altquery_trainer.read.times import TIME, parse_times

SCHEMA = pl.Schema(
    {
        "query": pl.String(),
        "user": pl.String(),
        "session": pl.String(),
        "time": TIME,
        "tenant": pl.String(),
        "doc_id": pl.String(),
        "url": pl.String(),
        "position": pl.Int32(),
        "results": pl.List(pl.String),
        "count": pl.Float64(),
    }
)
CLICKED = pl.col("doc_id").is_not_null() | pl.col("url").is_not_null()
LONGEST_QUERY = 512

_EMPTY, _TOO_LONG = "no query", f"over {LONGEST_QUERY} characters"
_PERSONAL = "e-mail address, phone or card number"
_FAULTS = [_EMPTY, _TOO_LONG, _PERSONAL]
_BOT_AGENT = r"(?i)bot[/-]|\bbot\b|crawl|spider|slurp|headless|lighthouse|pingdom|uptime|scrapy"
_READERS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "user": cells.person,
    "session": cells.person,
    "time": cells.value,
    "date": cells.value,
    "tenant": lambda cell: cell.str.strip_chars(),
    "doc_id": cells.identifier,
    "url": cells.value,
    "position": cells.integer,
    "results": cells.shown_ids,
}


def drop(
    rows: pl.DataFrame, unwanted: pl.Expr | pl.Series, reason: str, skipped: Counter[str]
) -> pl.DataFrame:
    """The other rows. Those dropped are counted under `reason`."""
    mask = rows.select(unwanted).to_series().fill_null(False)
    if not mask.any():
        return rows
    skipped[reason] += int(mask.sum())
    return rows.filter(~mask)


def with_text_columns(rows: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    return rows.with_columns(
        pl.lit(None, pl.String).alias(name) for name in names if name not in rows.columns
    )


def usable_queries(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """The rows whose query may be learned from, with that query normalised."""
    distinct = rows.select(pl.col("query").unique())
    normal = [normalise(query or "") for query in distinct["query"]]
    distinct = distinct.with_columns(
        normal=pl.Series(normal, dtype=pl.String),
        fault=pl.Series(map(_fault, normal), dtype=pl.Enum(_FAULTS)),
    )
    places = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    # Gathered rather than joined, so that a query's rows share one copy of its text.
    read = distinct.drop("query")[rows["query"].replace_strict(distinct["query"], places).cast(pl.UInt32)]
    skipped.update(dict(read["fault"].drop_nulls().value_counts().sort("fault").rows()))
    return rows.with_columns(query=read["normal"]).filter(read["fault"].is_null())


def _fault(query: str) -> str | None:
    if query in ("", "(not set)"):  # as Google Analytics spells an empty cell
        return _EMPTY
    if len(query) > LONGEST_QUERY:
        return _TOO_LONG
    return _PERSONAL if is_personal(query) else None


def type_cells(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """One source's cells with their types. Queries and times are left to `finish_rows`."""
    if "agent" in rows:
        rows = drop(rows, pl.col("agent").str.contains(_BOT_AGENT), "bots", skipped).drop("agent")
    if "count" in rows:
        rows = _with_counts(rows, skipped)
    if "clicked" in rows:
        rows = _only_clicked(rows)
    rows = rows.with_columns(
        read(pl.col(role)).alias(role) for role, read in _READERS.items() if role in rows
    )
    rows = with_text_columns(rows, ["time"])
    if "date" in rows:
        rows = _with_date_in_time(rows)
    absent = [pl.lit(None, kind).alias(role) for role, kind in SCHEMA.items() if role not in rows]
    rows = _one_click_a_row(rows.with_columns(absent))
    return rows.with_columns(tenant=pl.col("tenant").fill_null(""), position=_position(rows))


def finish_rows(rows: pl.DataFrame, order: DateOrder, skipped: Counter[str]) -> pl.DataFrame:
    """Reads the queries and times of all sources at once: one file's dates may settle another's order."""
    rows = _with_parsed(rows, parse_times(rows["time"], order), "Write times as ISO 8601", skipped)
    for role in ("user", "session"):
        rows = rows.with_columns(_one_copy_each(rows[role]))
    return usable_queries(rows, skipped).select(*SCHEMA, pl.exclude(*SCHEMA))


def _one_copy_each(texts: pl.Series) -> pl.Series:
    """The same values in less memory: ids are long, and come again and again."""
    distinct = texts.drop_nulls().unique()
    # Adding nothing copies them out of the buffers that hold every repeat.
    return texts.replace_strict(distinct, distinct + "", default=None) if len(distinct) else texts


def _with_counts(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    rows = rows.with_columns(count=cells.value(pl.col("count")))
    counts = rows.select(count=cells.amount(pl.col("count"))).to_series()
    rows = _with_parsed(rows, counts, "Write counts as numbers", skipped)
    count = pl.col("count")
    is_total = pl.col("query").str.contains(r"^\s*(?i:(?:grand )?totals?):?\s*$") & (2 * count >= count.sum())
    return drop(drop(rows, is_total, "row of totals", skipped), count <= 0, "count of zero", skipped)


def _only_clicked(rows: pl.DataFrame) -> pl.DataFrame:
    """A log of impressions names every result, and flags those that were clicked."""
    clicked = pl.col("clicked")
    targets = [role for role in ("doc_id", "url") if role in rows]
    if not targets and not rows.select(cells.is_flag(clicked).all()).item():
        return rows.rename({"clicked": "doc_id"})
    kept = [pl.when(~cells.is_no(clicked)).then(role).alias(role) for role in targets]
    return rows.with_columns(kept).drop("clicked")


def _with_date_in_time(rows: pl.DataFrame) -> pl.DataFrame:
    lacks_date = pl.col("time").str.contains(r"^\d\d?:\d\d").fill_null(True) & pl.col("date").is_not_null()
    joined = pl.concat_str("date", "time", separator=" ", ignore_nulls=True)
    return rows.with_columns(time=pl.when(lacks_date).then(joined).otherwise("time")).drop("date")


def _with_parsed(rows: pl.DataFrame, parsed: pl.Series, fix: str, skipped: Counter[str]) -> pl.DataFrame:
    """A few unreadable cells cost their rows. Most of a column means that it was misunderstood."""
    role = parsed.name
    unreadable = parsed.is_null() & rows[role].is_not_null()
    if unreadable.sum() > parsed.count():
        raise BadInput(
            f"{rows[role].filter(unreadable)[0][:60]!r} is not a {role}, like most of its column. {fix}, "
            f"name another column with --column {role}=NAME, or ignore this one with --column {role}=."
        )
    return drop(rows.with_columns(parsed), unreadable, f"unreadable {role}", skipped)


def _one_click_a_row(rows: pl.DataFrame) -> pl.DataFrame:
    for role in ("doc_id", "url"):
        listed = pl.col(role).str.starts_with("[")
        if rows.select(listed.any()).item():
            clicks = pl.when(listed).then(cells.id_list(pl.col(role))).otherwise(pl.concat_list(role))
            rows = rows.with_columns(clicks.alias(role)).explode(role, empty_as_null=True)
    return rows


def _position(rows: pl.DataFrame) -> pl.Expr:
    """From 1, and only for clicks. A source with a click at 0 counts from 0."""
    given = pl.when(CLICKED & (pl.col("position") >= 0)).then("position")
    position = given + (given == 0).any().cast(pl.Int32)
    if not rows["results"].count():
        return position
    shown = rows.select("doc_id", "results").with_row_index().drop_nulls()
    shown = shown.with_columns(place=pl.int_ranges(1, pl.col("results").list.len() + 1, dtype=pl.Int32))
    found = shown.lazy().explode("results", "place").filter(pl.col("results") == pl.col("doc_id")).collect()
    places = pl.repeat(None, rows.height, dtype=pl.Int32, eager=True).scatter(found["index"], found["place"])
    return position.fill_null(places)
