"""Any input file as named columns of text. DuckDB does the parsing."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import duckdb
import polars as pl

from altquery.errors import BadInput, NotFound
from altquery_trainer.read.delimited import DelimitedTable, HeaderScore
from altquery_trainer.read.files import extension, open_text
from altquery_trainer.read.nested import JsonTable, ParquetTable, json_layout

_HEAD_CHARACTERS = 1 << 16


class Table(Protocol):
    names: list[str]
    """The columns. A nested one is named by its path, with dots."""

    def select(self, columns: Mapping[str, str]) -> tuple[pl.DataFrame, int]:
        """The named columns as text, each under its key, and the number of malformed rows left out."""


@contextmanager
def open_table(path: Path, encoding: str, header_score: HeaderScore) -> Iterator[Table]:
    """`header_score` says how many of a line's cells are known column names."""
    if not path.exists():
        raise NotFound(f"{path} does not exist.")
    with TemporaryDirectory(prefix="altquery-") as scratch, _connect(scratch) as database:
        try:
            if path.suffix.lower() in {".parquet", ".pq"}:
                yield ParquetTable(database, path)
                return
            # DuckDB reads few encodings and compressions, and one kind of line end a file.
            copy = Path(scratch, "text")
            with open_text(path, encoding) as text, copy.open("w", encoding="utf-8", newline="\n") as out:
                head = text.read(_HEAD_CHARACTERS)
                out.write(head)
                shutil.copyfileobj(text, out)
            if not head.strip():
                raise BadInput(f"{path} is empty.")
            if head.count("\0") > len(head) / 4:
                raise BadInput(
                    f"{path} is not {encoding} text. Name its encoding, as in --encoding utf-16-le."
                )
            if layout := json_layout(path, head):
                yield JsonTable(database, copy, layout)
            else:
                yield DelimitedTable(database, copy, head, header_score, extension(path))
        except duckdb.Error as error:
            raise BadInput(f"{path} cannot be read: {str(error).splitlines()[0]}") from error


def select_rows(table: Table, columns: Mapping[str, str], skipped: Counter[str]) -> pl.DataFrame:
    """`table.select`, without empty rows or the headers that joining files leaves between the rows."""
    rows, malformed = table.select(columns)
    if malformed:
        skipped["malformed line"] += malformed
    rows = rows.filter(pl.any_horizontal(pl.all().str.contains(r"\S")))
    if len(columns) == 1:
        return rows
    return rows.filter(pl.any_horizontal(pl.col(key).ne_missing(name) for key, name in columns.items()))


def _connect(scratch: str) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"temp_directory": scratch, "autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    return database
