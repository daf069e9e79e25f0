"""OpenSearch's answers as plain values."""

from dataclasses import dataclass
from typing import NamedTuple

from altquery.execute.cluster import Json
from altquery.parse.fields import values_at


class Hit(NamedTuple):
    id: str
    score: float
    source: Json | None
    highlights: dict[str, list[str]] | None


@dataclass(frozen=True)
class Facet:
    field: str
    counts: list[tuple[str, int]]


def hits(answer: Json) -> list[Hit]:
    return [
        Hit(hit["_id"], hit["_score"] or 0.0, hit.get("_source"), hit.get("highlight"))
        for hit in answer["hits"]["hits"]
    ]


def facets(answer: Json, fields: list[str]) -> list[Facet]:
    buckets = (answer["aggregations"][str(number)]["buckets"] for number in range(len(fields)))
    return [
        Facet(field, [(b.get("key_as_string", str(b["key"])), b["doc_count"]) for b in values])
        for field, values in zip(fields, buckets, strict=True)
    ]


def logged_id(hit: Json, id_field: str) -> str:
    """The id by which the log knows a hit. Empty when it lacks the field."""
    if not id_field:
        return str(hit["_id"])
    value = next(iter(values_at(hit.get("_source"), id_field)), "")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
