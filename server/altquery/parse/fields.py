"""Values in a document's source."""

from typing import Any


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
