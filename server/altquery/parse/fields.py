"""Fields' names, and their values in a document's source."""

from collections.abc import Sequence
from typing import Any


def is_within(name: str, fields: Sequence[str]) -> bool:
    """OpenSearch reads a comma in a pattern as a list, and a star as anything."""
    return not {"*", ","}.intersection(name) and any(f"{name}.".startswith(f"{field}.") for field in fields)


def values_at(source: Any, path: str) -> list[Any]:
    """A field's values in a document, through objects, lists and keys with dots in them."""
    if isinstance(source, list):
        return [value for item in source for value in values_at(item, path)]
    if not isinstance(source, dict):
        return [] if path or source is None else [source]
    return [
        value
        for key, inner in source.items()
        if path == key or path.startswith(f"{key}.")
        for value in values_at(inner, path[len(key) + 1 :])
    ]
