"""The index that is searched, and the team's own base query for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from zlib import crc32

import orjson

from altquery.errors import BadInput
from altquery.execute.cluster import Json
from altquery.execute.mapping import Mapping

PLACEHOLDER = "{{query}}"
TEXT_CLAUSES = ("match", "multi_match", "match_phrase", "match_phrase_prefix", "match_bool_prefix", "term")
FUZZY_EXPANSIONS = 50


@dataclass(frozen=True)
class Basis:
    """What a page's ranking owes to the bundle's target. A page token carries it past a swap."""

    index: str
    fields: tuple[str, ...]
    id_field: str
    category_field: str
    template: int  # only a checksum: a caller must not be able to send a query


@dataclass(frozen=True)
class Target:
    index: str
    mapping: Mapping
    fields: list[str]  # searched; may carry boosts, as in title^3
    template: Json | None = None
    title_field: str = ""
    id_field: str = ""  # empty for _id
    category_field: str = ""
    tenant_field: str = ""

    def match(self, text: str, **options: Any) -> Json:
        return {"multi_match": {"query": text, "fields": self.fields, "tie_breaker": 0.5, **options}}

    def base_query(self, text: str) -> Json:
        if not self.template:
            return self.match(text)
        query: Json = orjson.loads(self._template_json.replace(orjson.dumps(PLACEHOLDER), orjson.dumps(text)))
        return query

    def all_words(self, text: str, **options: Any) -> Json:
        return self.match(text, type="cross_fields", operator="and", **options)

    def one_hit_each(self, count: int) -> Json:
        """The part of a request that fetches `count` logged ids, which several documents may share."""
        collapse = {"collapse": {"field": self.mapping.exact(self.id_field)}} if self.id_field else {}
        return {"size": count, "_source": self.id_field or False, **collapse}

    def in_category(self, label: str) -> Json:
        return {"term": {self.mapping.exact(self.category_field): label}}

    def having_ids(self, ids: list[str]) -> Json:
        return (
            {"terms": {self.mapping.exact(self.id_field): ids}} if self.id_field else {"ids": {"values": ids}}
        )

    @cached_property
    def basis(self) -> Basis:
        fields = tuple(self.fields)
        return Basis(self.index, fields, self.id_field, self.category_field, crc32(self._template_json))

    @cached_property
    def conditions(self) -> list[Json]:
        """What the base query asks of a document besides its text. Clicked documents must meet it too."""
        return [_replace_text_clauses(self.template, lambda _: {"match_all": {}})] if self.template else []

    @cached_property
    def clauses_per_word(self) -> int:
        """What a word of the base query costs against the cluster's limit."""
        if not self.template:
            return len(self.fields)
        costs: list[int] = []
        _replace_text_clauses(self.template, lambda clause: costs.append(self._cost(clause)))
        return sum(costs)

    @cached_property
    def _template_json(self) -> bytes:
        return orjson.dumps(self.template)

    def _cost(self, clause: Json) -> int:
        fields = clause["multi_match"].get("fields", ["*"]) if "multi_match" in clause else [""]
        count = sum(len(self.mapping.fields) if "*" in name else 1 for name in fields)
        return count * (FUZZY_EXPANSIONS if b'"fuzziness"' in orjson.dumps(clause) else 1)


def parse_template(text: str) -> Json:
    """A base query from the text of its file."""
    try:
        template = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"The base query is not JSON: {error}.") from error
    if isinstance(template, dict) and template.keys() == {"query"}:
        template = template["query"]
    if not isinstance(template, dict) or len(template) != 1 or PLACEHOLDER not in _strings(template):
        raise BadInput(f'The base query must be one OpenSearch query with "{PLACEHOLDER}" for the text.')
    if any(PLACEHOLDER in text for text in _strings(_replace_text_clauses(template, lambda _: {}))):
        raise BadInput(
            f'In the base query, "{PLACEHOLDER}" must be the whole text of: {", ".join(TEXT_CLAUSES)}. '
            "Anywhere else, what people type could be read as syntax."
        )
    return template


def _replace_text_clauses(node: Any, replacement: Callable[[Json], Any]) -> Any:
    if isinstance(node, list):
        return [_replace_text_clauses(item, replacement) for item in node]
    if not isinstance(node, dict):
        return node
    if node.keys() & TEXT_CLAUSES and PLACEHOLDER in _strings(node):
        return replacement(node)
    return {key: _replace_text_clauses(value, replacement) for key, value in node.items()}


def _strings(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from _strings(inner)
