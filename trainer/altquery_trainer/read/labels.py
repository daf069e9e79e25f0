"""Labelled files: intents, tasks, and the queries of an evaluation."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from altquery.errors import BadInput
from altquery_trainer.progress import say
from altquery_trainer.read import cells
from altquery_trainer.read.columns import (
    INTENT_ROLES,
    QUERY_ROLES,
    TASK_ROLES,
    Roles,
    chosen_names,
    match_columns,
    missing_column,
)
from altquery_trainer.read.rows import drop, finish_rows, type_cells, usable_queries
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.read.table import open_table, select_rows


def read_intents(path: Path, settings: ReadSettings) -> pl.DataFrame:
    """`query`, normalised, and `intent`, which is "" for a query that is out of scope."""
    skipped: Counter[str] = Counter()
    rows = usable_queries(_read(path, settings, INTENT_ROLES, ["query", "intent"], skipped), skipped)
    return _reported(path, rows.select("query", pl.col("intent").str.strip_chars().fill_null("")), skipped)


def read_tasks(path: Path, settings: ReadSettings) -> pl.DataFrame:
    """A log's columns and `task` (String), in file order."""
    skipped: Counter[str] = Counter()
    rows = _read(path, settings, TASK_ROLES, ["query", "task"], skipped)
    rows = rows.with_columns(task=cells.identifier(pl.col("task")))
    rows = drop(rows, pl.col("task").is_null(), "no task", skipped)
    return _reported(path, finish_rows(type_cells(rows, skipped), settings.date_order, skipped), skipped)


def read_queries(path: Path, settings: ReadSettings) -> pl.DataFrame:
    """`id`, and `query` as it was typed: these are sent to a server, not learned from."""
    skipped: Counter[str] = Counter()
    rows = _read(path, settings, QUERY_ROLES, ["query", "id"], skipped)
    rows = rows.select(pl.col("id", "query").str.strip_chars().fill_null(""))
    rows = drop(rows, pl.col("query") == "", "no query", skipped)
    rows = drop(rows, pl.col("id") == "", "no id", skipped).unique(maintain_order=True)
    if len(repeated := rows["id"].filter(rows["id"].is_duplicated())):
        raise BadInput(f"{path} has two queries with the id {repeated[0]}. Give each its own.")
    return _reported(path, rows, skipped)


def _read(
    path: Path, settings: ReadSettings, roles: Roles, needed: Sequence[str], skipped: Counter[str]
) -> pl.DataFrame:
    chosen = chosen_names(settings)
    with open_table(path, settings.encoding, lambda names: len(match_columns(names, roles, chosen))) as table:
        columns = match_columns(table.names, roles, chosen)
        for role in needed:
            if role not in columns:
                raise missing_column(path, role, table.names)
        return select_rows(table, columns, skipped)


def _reported(path: Path, rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    for reason, count in skipped.items():
        say(f"{path}: skipped {count:,} ({reason})")
    if rows.is_empty():
        raise BadInput(f"{path} has no usable rows.")
    return rows
