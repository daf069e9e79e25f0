"""Pins, forbidden alternatives, queries to leave alone, and synonyms."""

import logging
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from pydantic import BaseModel, ValidationError

from altquery.errors import BadInput
from altquery.parse.files import read_text
from altquery.parse.query import Query
from altquery.parse.words import normalise, word_spans, words
from altquery.rules.querqy import Synonym, is_querqy, parse_querqy
from altquery.rules.solr import parse_synonyms

Words: TypeAlias = tuple[str, ...]

ANY_QUERY: Words = ()

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rules:
    """One file's. A query is known by its words, whatever its case and punctuation."""

    never_expand: frozenset[Words] = frozenset()
    pins: dict[Words, list[str]] = field(default_factory=dict)
    forbidden: dict[Words, list[Words]] = field(default_factory=dict)
    synonyms: dict[str, list[Synonym]] = field(default_factory=dict)  # by their first word

    def overrides(self, query: Query) -> bool:
        """Whether the models have no say about this query."""
        return query.words in self.never_expand or query.words in self.pins

    def forbids(self, query: Sequence[str], alternative: Sequence[str]) -> bool:
        phrases = (*self.forbidden.get(tuple(query), ()), *self.forbidden.get(ANY_QUERY, ()))
        return any(_holds(alternative, phrase) and not _holds(query, phrase) for phrase in phrases)

    def alternatives(self, query: Query) -> Iterator[tuple[str, float]]:
        """Texts and their weights."""
        yield from ((text, 1.0) for text in self.pins.get(query.words, ()))
        spans = word_spans(query.text) if self.synonyms else []
        for start, word in enumerate(query.words):
            for synonym in self.synonyms.get(word, ()):
                end = start + len(synonym.phrase)
                anchored = (start == 0 or not synonym.at_start) and (end == len(spans) or not synonym.at_end)
                if anchored and query.words[start:end] == synonym.phrase:
                    before, after = query.text[: spans[start][0]], query.text[spans[end - 1][1] :]
                    yield before + synonym.replacement + after, synonym.weight


class _Pin(BaseModel, extra="forbid"):
    query: str
    alternative: str


class _Forbid(BaseModel, extra="forbid"):
    query: str = ""
    alternative: str


class _File(BaseModel, extra="forbid"):
    never_expand: list[str] = []
    pin: list[_Pin] = []
    forbid: list[_Forbid] = []


def read_rules(path: Path) -> Rules:
    text = read_text(path)
    try:
        if path.suffix.lower() == ".toml":
            return _own_rules(_File.model_validate(tomllib.loads(text)))
        rules = Rules()
        for synonym in _synonyms(path, text):
            rules.synonyms.setdefault(synonym.phrase[0], []).append(synonym)
        return rules
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error
    except (tomllib.TOMLDecodeError, BadInput) as error:
        raise BadInput(f"{path}: {error}") from error


def _own_rules(file: _File) -> Rules:
    rules = Rules(frozenset(map(_words, file.never_expand)))
    for pin in file.pin:
        _words(pin.alternative)
        rules.pins.setdefault(_words(pin.query), []).append(normalise(pin.alternative))
    for forbid in file.forbid:
        query = _words(forbid.query) if forbid.query else ANY_QUERY
        rules.forbidden.setdefault(query, []).append(_words(forbid.alternative))
    return rules


def _synonyms(path: Path, text: str) -> list[Synonym]:
    if not is_querqy(text):
        listed = parse_synonyms(text).items()
        return [
            Synonym(tuple(words(phrase)), other)
            for phrase, others in listed
            if words(phrase)
            for other in others
        ]
    synonyms, notes = parse_querqy(text)
    for note in notes:
        _log.warning("%s: %s", path, note)
    return synonyms


def _words(text: str) -> Words:
    if not (found := tuple(words(normalise(text)))):
        raise BadInput(f"'{text}' has no word in it.")
    return found


def _holds(text: Sequence[str], phrase: Words) -> bool:
    return f" {' '.join(phrase)} " in f" {' '.join(text)} "
