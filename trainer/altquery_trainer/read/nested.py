"""JSON Lines and Parquet, whose nested fields become columns with dotted names."""

import glob
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import duckdb
import orjson
import polars as pl

from altquery_trainer.read.files import extension

JsonLayout = Literal["newline_delimited", "array"]

_MOST_SHAPES = 10_000


def json_layout(path: Path, head: str) -> JsonLayout | None:
    """How a file that starts with `head` holds its JSON records. None when it is not JSON."""
    if re.match(r"\s*\[\s*\{", head):
        return "array"
    if re.match(r'\s*\{\s*"', head) or extension(path) in {".json", ".jsonl", ".ndjson"}:
        return "newline_delimited"
    return None


class JsonTable:
    def __init__(self, database: duckdb.DuckDBPyConnection, copy: Path, layout: JsonLayout) -> None:
        options = f"format = '{layout}', ignore_errors = {layout != 'array'}"
        self._records = database.sql(
            f"FROM read_json_objects({duckdb.ConstantExpression(str(copy))}, {options})"
        )
        # A key may first appear on the last line, so every record's shape is looked at.
        shapes = self._records.select("json_structure(json)").distinct().limit(_MOST_SHAPES).fetchall()
        paths = sorted({path for (shape,) in shapes for path in _key_paths(orjson.loads(shape or "0"))})
        self._pointers: dict[str, list[str]] = {}
        for path in paths:
            pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
            self._pointers.setdefault(".".join(path), []).append(pointer)
        # A key that is null in one record and an object in another is not a column.
        parents = {".".join(path[:end]) for path in paths for end in range(1, len(path))}
        self.names = [name for name in self._pointers if name not in parents]

    def select(self, columns: Mapping[str, str]) -> tuple[pl.DataFrame, int]:
        pointers = [pointer for name in columns.values() for pointer in self._pointers[name]]
        places = {pointer: f"cells[{place}]" for place, pointer in enumerate(pointers, 1)}
        picks = ", ".join(
            f'coalesce({", ".join(places[pointer] for pointer in self._pointers[name])}) AS "{key}"'
            for key, name in columns.items()
        )
        cells = duckdb.FunctionExpression(
            "json_extract_string", duckdb.ColumnExpression("json"), duckdb.ConstantExpression(pointers)
        )
        rows = pl.DataFrame(self._records.select(cells.alias("cells")).select(f"{picks}, cells IS NULL _bad"))
        return rows.filter(~pl.col("_bad")).drop("_bad"), int(rows["_bad"].sum())


def _key_paths(shape: object, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(shape, dict):
        for key, inner in shape.items():
            yield from _key_paths(inner, (*above, key))
    elif above:
        yield above


class ParquetTable:
    def __init__(self, database: duckdb.DuckDBPyConnection, path: Path) -> None:
        database.execute("SET TimeZone = 'UTC'")
        self._file = database.read_parquet(glob.escape(str(path.absolute())))
        self._as_text = dict(_leaves(list(zip(self._file.columns, self._file.types, strict=True))))
        self.names = list(self._as_text)

    def select(self, columns: Mapping[str, str]) -> tuple[pl.DataFrame, int]:
        picks = ", ".join(f'{self._as_text[name]} AS "{key}"' for key, name in columns.items())
        return pl.DataFrame(self._file.select(picks)), 0


def _leaves(fields: list[tuple[str, Any]], above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each column's dotted name, and the SQL that gives it as text."""
    for name, kind in fields:
        path = (*above, name)
        if kind.id == "struct":
            yield from _leaves(kind.children, path)
        else:
            column = ".".join('"' + part.replace('"', '""') + '"' for part in path)
            yield ".".join(path), f"to_json({column})::VARCHAR" if kind.id == "list" else f"{column}::VARCHAR"
