"""What an index's mapping says about its fields."""

from collections.abc import Iterator
from dataclasses import dataclass

from altquery.errors import BadInput, NotFound
from altquery.execute.cluster import Cluster, Json, index_path

TEXT_TYPES = ("text", "match_only_text", "search_as_you_type")


@dataclass(frozen=True)
class Field:
    type: str
    path: str  # in the source; a multi-field has its parent's


@dataclass(frozen=True)
class Mapping:
    fields: dict[str, Field]
    concrete_index: str  # one of the indices behind the name: analyzers cannot be asked of an alias

    @property
    def text_fields(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.type in TEXT_TYPES]

    def exact(self, name: str) -> str:
        """The field that holds `name`'s whole values, for filters, sorts and facets."""
        if name not in self.text_fields:
            return name
        keywords = (
            sub for sub, field in self.fields.items() if field.path == name and field.type == "keyword"
        )
        return next(keywords, name)

    def require(self, name: str, role: str) -> Field:
        if name not in self.fields:
            known = ", ".join(sorted(self.fields)[:30])
            raise BadInput(f"The {role} '{name}' is not a field of the index. It has: {known}.")
        return self.fields[name]


async def read_mapping(cluster: Cluster, index: str) -> Mapping:
    indices = await cluster.call("GET", f"{index_path(index)}/_mapping")
    if not indices:
        raise NotFound(f"OpenSearch at {cluster.url} has no index '{index}'.")
    fields = {name: field for entry in indices.values() for name, field in _fields(entry["mappings"], "")}
    return Mapping(fields, max(indices))


def _fields(mapping: Json, prefix: str) -> Iterator[tuple[str, Field]]:
    for name, entry in mapping.get("properties", {}).items():
        path, kind = prefix + name, entry.get("type", "object")
        if kind == "object":
            yield from _fields(entry, f"{path}.")
        elif kind != "nested":  # a plain query cannot see into those
            yield path, _field(entry, path)
            yield from (
                (f"{path}.{sub}", _field(inner, path)) for sub, inner in entry.get("fields", {}).items()
            )


def _field(entry: Json, path: str) -> Field:
    unsearchable = entry["type"] in TEXT_TYPES and entry.get("index") is False
    return Field("stored" if unsearchable else entry["type"], path)
