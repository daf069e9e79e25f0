"""Documents to index, from JSON Lines or CSV."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from altquery.errors import BadInput
from altquery_trainer.read import cells
from altquery_trainer.read.columns import find_column
from altquery_trainer.read.files import extension, open_text
from altquery_trainer.read.nested import json_layout
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.read.table import open_table, select_rows

Document = dict[str, Any]

_ID_NAMES = ("_id", "id", "doc_id", "document_id", "product_id", "item_id", "sku", "asin")
# No leading zeros, and few enough digits to be exact as a float.
_WHOLE = r"-?(?:0|[1-9]\d{0,14})"


def read_documents(
    path: Path, settings: ReadSettings, id_field: str | None
) -> Iterator[tuple[str, Document]]:
    """Each document's id and fields. The whole file is checked before this returns."""
    wanted = [id_field] if id_field else _ID_NAMES
    documents = _source(path, settings.encoding, wanted)
    first = next(iter(documents()), None)
    if first is None:
        raise BadInput(f"{path} holds no documents.")
    field = find_column(list(first), wanted)
    if field is None:
        names = ", ".join(list(first)[:30])
        raise BadInput(f"{path} has no {id_field or 'id'} field. Name one of these with --id-field: {names}.")
    seen: dict[str, int] = {}
    for number, document in enumerate(documents(), 1):
        identifier = _id(document, field)
        if not identifier:
            raise BadInput(f"Document {number} of {path} has no {field}. Give it one, or use --id-field.")
        if seen.setdefault(identifier, number) != number:
            raise BadInput(
                f"Documents {seen[identifier]} and {number} of {path} have the same {field}, {identifier}. "
                "Remove one, or name a unique field with --id-field."
            )
    return (_identified(document, field) for document in documents())


def _id(document: Document, field: str) -> str:
    value = document.get(field)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _identified(document: Document, field: str) -> tuple[str, Document]:
    identifier = document[field] = _id(document, field)
    document.pop("_id", None)  # OpenSearch refuses it as a field
    return identifier, document


def _source(path: Path, encoding: str, id_names: Sequence[str]) -> Callable[[], Iterable[Document]]:
    """A way to go through the documents, as often as needed."""
    if extension(path) == ".parquet":
        raise BadInput(f"{path} is Parquet. Save the documents as JSON Lines or CSV.")
    with open_text(path, encoding) as text:
        layout = json_layout(path, text.read(1024))
    if layout == "array":
        listed = _parse_array(path, encoding)
        return lambda: listed
    if layout:
        return lambda: _json_lines(path, encoding)
    rows = _table(path, encoding, id_names)
    return lambda: (
        {key: cell for key, cell in row.items() if cell is not None} for row in rows.iter_rows(named=True)
    )


def _parse_array(path: Path, encoding: str) -> list[Document]:
    with open_text(path, encoding) as text:
        try:
            documents: list[Document] = orjson.loads(text.read())
        except orjson.JSONDecodeError as error:
            raise BadInput(f"{path} is not valid JSON: {error}.") from None
    if not all(isinstance(document, dict) for document in documents):
        raise BadInput(f"{path} must be an array of objects, one for each document.")
    return documents


def _json_lines(path: Path, encoding: str) -> Iterator[Document]:
    with open_text(path, encoding) as text:
        for number, line in enumerate(text, 1):
            if line.isspace():
                continue
            try:
                document = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                raise BadInput(
                    f"Line {number} of {path} is not JSON ({error.msg}). Write one object a line."
                ) from None
            if not isinstance(document, dict):
                raise BadInput(f"Line {number} of {path} is not a JSON object. Write one object a line.")
            yield document


def _table(path: Path, encoding: str, id_names: Sequence[str]) -> pl.DataFrame:
    skipped: Counter[str] = Counter()
    with open_table(path, encoding, lambda names: find_column(names, id_names) is not None) as table:
        names = table.names
        if repeated := [name for name, times in Counter(names).items() if times > 1]:
            raise BadInput(f"{path} has two columns named {repeated[0]}. Rename one.")
        rows = select_rows(table, {f"field{number}": name for number, name in enumerate(names)}, skipped)
    if skipped:
        raise BadInput(
            f"{path} has malformed lines ({skipped.total():,}), with more cells than the header or a quote "
            "left open. Quote each cell that holds a separator or a quote."
        )
    field = find_column(names, id_names)
    return pl.DataFrame(
        {
            name: _typed(column, is_id=name == field)
            for name, column in zip(
                names, rows.select(pl.all().str.strip_chars().replace("", None)), strict=True
            )
        }
    )


def _typed(column: pl.Series, is_id: bool) -> pl.Series:
    """Numbers or booleans where every filled cell is one, so that they can be sorted and filtered."""
    filled = column.to_frame().select(cells.value(pl.first())).to_series()
    if is_id or not filled.count():
        return column
    if filled.str.contains(f"^{_WHOLE}$").all():
        return filled.cast(pl.Int64)
    if (
        filled.str.contains(rf"^{_WHOLE}(?:\.\d+)?$").all()
        or filled.str.contains(rf"^{_WHOLE}(?:,\d\d?)?$").all()
    ):
        return filled.str.replace(",", ".", literal=True).cast(pl.Float64)
    if filled.str.contains("^(?i:true|false)$").all():
        return filled.str.to_lowercase() == "true"
    return column
