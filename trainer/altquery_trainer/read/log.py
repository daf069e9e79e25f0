"""Query logs in any supported form, as one table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import polars as pl

from altquery.errors import BadInput
from altquery_trainer.progress import say
from altquery_trainer.read.columns import LOG_ROLES, chosen_names, find_column, match_columns, missing_column
from altquery_trainer.read.files import data_files, extension
from altquery_trainer.read.rows import SCHEMA, finish_rows, type_cells
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.read.table import Table, open_table, select_rows
from altquery_trainer.read.ubi import is_ubi, ubi_columns, ubi_rows


@dataclass(frozen=True)
class Log:
    rows: pl.DataFrame
    """One row per click, or per search with no click. `rows.SCHEMA` lists the columns."""
    columns: dict[str, str]
    """The source's name for each role that it has."""
    skipped: dict[str, int]
    """How many rows were left out, by reason."""


def read_logs(paths: Sequence[Path], settings: ReadSettings) -> Log:
    """Files and folders, in any mix of forms. UBI queries and events are joined across files."""
    reader = _Reader(settings)
    for path in data_files(paths):
        with open_table(path, settings.encoding, reader.header_score) as table:
            # Exports often come with a schema or a mapping beside them.
            if path not in paths and extension(path) == ".json" and not reader.is_log(table):
                say(f"{path} is not a log, and was left out.")
            else:
                reader.add(path, table)
    if paths and not reader.source_names:
        raise BadInput(f"No file in {paths[0]} has a query column. Name it with --column query=NAME.")
    for role, name in reader.chosen.items():
        if paths and name and role in LOG_ROLES and not find_column(list(reader.source_names), [name]):
            known = ", ".join(list(reader.source_names)[:30])
            raise BadInput(f"--column {role}={name} names no column of the log, which has: {known}.")
    return reader.log()


def read_ubi_records(
    queries: Iterable[Mapping[str, Any]], events: Iterable[Mapping[str, Any]], settings: ReadSettings
) -> Log:
    """The documents (`_source`) of a `ubi_queries` and a `ubi_events` index."""
    reader = _Reader(settings)
    with TemporaryDirectory(prefix="altquery-") as scratch:
        path = Path(scratch, "ubi.jsonl")
        with path.open("wb") as out:
            for record in chain(queries, events):
                out.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
        if path.stat().st_size:
            with open_table(path, "utf-8", reader.header_score) as table:
                reader.add_ubi(table)
    return reader.log()


def combine(logs: Sequence[Log]) -> Log:
    """Several logs, none yet cleaned, as one."""
    skipped = sum((Counter(log.skipped) for log in logs), Counter[str]())
    columns = {role: name for log in reversed(logs) for role, name in log.columns.items()}
    return Log(pl.concat([SCHEMA.to_frame(), *(log.rows for log in logs)]), columns, dict(skipped))


class _Reader:
    """Gathers tables, so that what spans them can be settled at the end."""

    def __init__(self, settings: ReadSettings) -> None:
        self.chosen = chosen_names(settings)
        self.source_names: dict[str, None] = {}
        self._date_order = settings.date_order
        self._columns: dict[str, str] = {}
        self._skipped: Counter[str] = Counter()
        self._typed: list[pl.DataFrame] = []
        self._ubi: list[pl.DataFrame] = []

    def header_score(self, names: Sequence[str]) -> int:
        return len(match_columns(names, LOG_ROLES, self.chosen))

    def is_log(self, table: Table) -> bool:
        return is_ubi(table.names) or "query" in match_columns(table.names, LOG_ROLES, self.chosen)

    def add(self, path: Path, table: Table) -> None:
        if is_ubi(table.names):
            self.add_ubi(table)
        else:
            columns = _flat_columns(path, table.names, self.chosen)
            self._typed.append(type_cells(self._select(table, columns), self._skipped))

    def add_ubi(self, table: Table) -> None:
        if columns := ubi_columns(table.names, self.chosen):
            self._ubi.append(self._select(table, columns))

    def log(self) -> Log:
        if self._ubi:
            records = _take(self._ubi)
            # Events may leave the tenant to their queries, so it is enough that one file has it.
            if "tenant" in self.chosen and "tenant" not in records:
                raise missing_column("The UBI log", "tenant", list(self.source_names))
            self._typed.append(type_cells(ubi_rows(records, self._skipped), self._skipped))
        if not self._typed:
            return Log(SCHEMA.to_frame(), {}, {})
        rows = finish_rows(_take(self._typed), self._date_order, self._skipped)
        columns = {role: self._columns[role] for role in (*LOG_ROLES, "tenant") if role in self._columns}
        return Log(rows, columns, dict(self._skipped))

    def _select(self, table: Table, columns: dict[str, str]) -> pl.DataFrame:
        self.source_names |= dict.fromkeys(table.names)
        self._columns = columns | self._columns
        return select_rows(table, columns, self._skipped)


def _take(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Empties the list, so that a large log's text is freed as soon as it has been parsed."""
    rows = pl.concat(frames, how="diagonal")
    frames.clear()
    return rows


def _flat_columns(path: Path, names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    columns = match_columns(names, LOG_ROLES, chosen)
    for role in ("query", "tenant") if "tenant" in chosen else ("query",):
        if role not in columns:
            raise missing_column(path, role, names)
    # In a row about one search, "clicks" is not a number of searches. Per query and document, it is.
    per_document = {"doc_id", "url"} & columns.keys() and not {"user", "session", "time"} & columns.keys()
    if per_document:
        columns = match_columns(
            names, {**LOG_ROLES, "count": f"clicks clickcount {LOG_ROLES['count']}"}, chosen
        )
    return columns
