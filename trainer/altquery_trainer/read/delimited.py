"""CSV, TSV and plain lists, as people save them."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

HeaderScore = Callable[[Sequence[str]], int]

_SEPARATORS = ",\t;|"
_ONE_COLUMN = "\x1e"
_HEADER_WITHIN_LINES = 50
# DuckDB silently drops all that follows a quote left open. A last row that is known shows when it has.
_LAST_ROW = "\ue000end"


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    lines_before_rows: int


class DelimitedTable:
    def __init__(
        self, database: duckdb.DuckDBPyConnection, copy: Path, head: str, score: HeaderScore, extension: str
    ) -> None:
        lines = head.split("\n")[:_HEADER_WITHIN_LINES]
        self._header = _known_header(lines, score) or _unknown_header(lines, extension)
        self._database, self._copy = database, copy
        self.names = [name for name in self._header.names if name]
        with copy.open("a", encoding="utf-8", newline="\n") as out:
            out.write(f"\n{_LAST_ROW}\n")

    def select(self, columns: Mapping[str, str]) -> tuple[pl.DataFrame, int]:
        rows, malformed = self._read(columns, quote='"')
        if malformed:
            # People type quotes into search boxes, and many loggers write them unescaped.
            literal, literal_malformed = self._read(columns, quote="")
            if literal.height > rows.height:
                return literal.select(_unquoted(pl.col(key)) for key in columns), literal_malformed
        return rows, malformed

    def _read(self, columns: Mapping[str, str], quote: str) -> tuple[pl.DataFrame, int]:
        header = self._header
        picks = ", ".join(f'c{header.names.index(name)} AS "{key}"' for key, name in columns.items())
        self._database.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
        source = self._database.read_csv(
            str(self._copy),
            auto_detect=False,
            header=False,
            skiprows=header.lines_before_rows,
            delimiter=header.separator,
            quotechar=quote,
            escapechar=quote,
            columns={f"c{number}": "VARCHAR" for number in range(len(header.names))},
            null_padding=True,
            parallel=False,  # padding short rows needs it
            store_rejects=True,
            max_line_size=1 << 24,
        )
        rows = pl.DataFrame(source.select(f"{picks}, coalesce(c0 = '{_LAST_ROW}', false) AS _last"))
        rejected = len(self._database.sql("SELECT DISTINCT line FROM reject_errors"))
        return rows.filter(~pl.col("_last")).drop("_last"), rejected + (not rows["_last"].any())


def _unquoted(cell: pl.Expr) -> pl.Expr:
    inside = cell.str.extract(r'^\s*"((?:[^"]|"")*)"\s*$')
    return inside.str.replace_all('""', '"', literal=True).fill_null(cell)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _known_header(lines: list[str], score: HeaderScore) -> _Header | None:
    """The line with the most known names. Titles and notes may stand above it."""
    best, best_rank = None, (0, False)
    for number, line in enumerate(lines):
        starts_block = number == 0 or not lines[number - 1].strip()
        below = next((other for other in lines[number + 1 :] if other.strip()), line)
        for separator in [found for found in _SEPARATORS if found in line] or [_ONE_COLUMN]:
            # Otherwise it is a query in a list, which happens to read like a column's name.
            if starts_block or separator in below:
                cells = _cells(line, separator)
                rank = (score(cells), len(cells) > 1)
                if rank[0] and rank > best_rank:
                    best, best_rank = _Header(cells, separator, number + 1), rank
    return best


def _unknown_header(lines: list[str], extension: str) -> _Header:
    """A table whose names must be shown to the user, or else a list with one query a line."""
    filled = [(number, line) for number, line in enumerate(lines) if line.strip()]
    share = 0.5 if extension in {".csv", ".tsv"} else 0.9
    for separator in _SEPARATORS:
        split = [(number, cells) for number, line in filled if len(cells := _cells(line, separator)) > 1]
        if len(split) > max(1, share * len(filled)):
            return _Header(split[0][1], separator, split[0][0] + 1)
    return _Header(["query"], _ONE_COLUMN, 0)
