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

from altquery_trainer.read.columns import LOG_ROLES, chosen_names, find_column, match_columns, missing_column
from altquery_trainer.read.files import data_files
from altquery_trainer.read.rows import SCHEMA, finish_rows, type_cells
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.read.table import open_table, select_rows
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
    chosen = chosen_names(settings)
    skipped: Counter[str] = Counter()
    names: dict[str, str] = {}
    seen: dict[str, None] = {}
    flat, ubi = [], []
    for path in data_files(paths):
        with open_table(path, settings.encoding, lambda cells: _header_score(cells, chosen)) as table:
            as_ubi = is_ubi(table.names)
            columns = ubi_columns(table.names, chosen) if as_ubi else _flat_columns(path, table.names, chosen)
            rows = select_rows(table, columns, skipped)
            seen |= dict.fromkeys(table.names)
        names = columns | names
        if as_ubi:
            ubi.append(rows)
        else:
            flat.append(type_cells(rows, skipped))
    for role, name in chosen.items():
        if name and role in {*LOG_ROLES, "tenant"} and not find_column(list(seen), [name]):
            raise missing_column(f"The log has no column named {name}, so it", role, list(seen))
    if ubi:
        flat.append(type_cells(ubi_rows(pl.concat(ubi, how="diagonal"), skipped), skipped))
    if not flat:
        return Log(SCHEMA.to_frame(), {}, {})
    rows = finish_rows(pl.concat(flat, how="diagonal"), settings.date_order, skipped)
    return Log(rows, {role: names[role] for role in (*LOG_ROLES, "tenant") if role in names}, dict(skipped))


def read_ubi_records(
    queries: Iterable[Mapping[str, Any]], events: Iterable[Mapping[str, Any]], settings: ReadSettings
) -> Log:
    """The documents (`_source`) of a `ubi_queries` and a `ubi_events` index."""
    with TemporaryDirectory(prefix="altquery-") as scratch:
        path = Path(scratch, "ubi.jsonl")
        with path.open("wb") as out:
            # The first line makes it UBI, however few keys the records have. It is an empty row.
            records = chain([{"query_id": None, "event_attributes": {"object": None}}], queries, events)
            out.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)
        # Columns named for log files need not be in the indices, nor their encoding be the same.
        return read_logs([path], ReadSettings(tenant_column=settings.tenant_column))


def combine(logs: Sequence[Log]) -> Log:
    """Several logs, none yet cleaned, as one."""
    skipped = sum((Counter(log.skipped) for log in logs), Counter[str]())
    columns = {role: name for log in reversed(logs) for role, name in log.columns.items()}
    return Log(pl.concat([SCHEMA.to_frame(), *(log.rows for log in logs)]), columns, dict(skipped))


def _header_score(cells: Sequence[str], chosen: Mapping[str, str]) -> int:
    return len(ubi_columns(cells, chosen) if is_ubi(cells) else match_columns(cells, LOG_ROLES, chosen))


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
