"""Corrections of a whole query: a noisy channel over its readings, with word pairs as context."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from altquery.parse.words import word_spans
from altquery.spell.readings import Reading, Typed, readings
from altquery.spell.table import SpellingTable

# Log probabilities.
_NEW_PAIR = -0.7
_KNOWN_BY_STEM = -12.0
_UNKNOWN, _UNKNOWN_PER_LETTER = -5.0, -1.6
_UNKNOWN_PER_CODE_CHARACTER = -3.0
_NOISE, _NOISE_PER_LETTER = -3.0, -2.3

_MOST_WORDS = 48
_BEAM = 5
_LEAST_PROBABILITY = 0.1


@dataclass(frozen=True)
class Correction:
    text: str
    probability: float
    """That this was meant, and neither the query as typed nor another correction."""
    replaced: tuple[str, ...]
    """The typed words that were changed."""


class _Path(NamedTuple):
    score: float
    last: int | None
    changes: tuple[Reading, ...]


def corrections(
    table: SpellingTable, query: str, is_known: Callable[[str], bool], limit: int = 3
) -> list[Correction]:
    """The likeliest corrections of a normalised query, best first.

    A word that `is_known` is only joined or split, unless it is rare and its neighbours call for another.
    """
    typed = []
    for start, end in word_spans(query)[:_MOST_WORDS]:
        text = query[start:end]
        id_ = table.words.get(text)
        typed.append(Typed(text, start, end, id_, id_ is not None or is_known(text)))
    options = readings(table, query, typed)
    if not options:
        return []
    (as_typed,) = _best_paths(table, typed, [])
    rival = max(as_typed.score, _as_noise(typed))
    paths = [path for path in _best_paths(table, typed, options) if path.changes]
    best = max([rival, *(path.score for path in paths)])
    total = math.exp(rival - best) + sum(math.exp(path.score - best) for path in paths)
    return [
        _correction(query, typed, path.changes, probability)
        for path in paths[:limit]
        if (probability := math.exp(path.score - best) / total) >= _LEAST_PROBABILITY
    ]


def _as_noise(typed: Sequence[Typed]) -> float:
    """The score of the query as keys hit at random. One long known word rules that out."""
    if any((word.known and len(word.text) > 3) or not word.text.isalpha() for word in typed):
        return -math.inf
    return _NOISE + _NOISE_PER_LETTER * sum(len(word.text) for word in typed)


def _best_paths(table: SpellingTable, typed: Sequence[Typed], options: Sequence[Reading]) -> list[_Path]:
    reaching: list[list[_Path]] = [[_Path(0.0, None, ())], *([] for _ in typed)]
    for at, word in enumerate(typed):
        paths = _likeliest(reaching[at])
        for score, last, changes in paths:
            score += _unlisted(table, word) if word.id is None else _following(table, last, word.id)
            reaching[at + 1].append(_Path(score, word.id, changes))
        for reading in options:
            if reading.first == at:
                reaching[reading.stop] += (_extended(table, path, reading) for path in paths)
    return _likeliest(reaching[-1])


def _likeliest(paths: list[_Path]) -> list[_Path]:
    return sorted(paths, key=lambda path: -path.score)[:_BEAM]


def _extended(table: SpellingTable, path: _Path, reading: Reading) -> _Path:
    score, last = path.score - reading.cost, path.last
    for word in reading.words:
        id_ = table.words.get(word)
        score += _KNOWN_BY_STEM if id_ is None else _following(table, last, id_)
        last = id_
    return _Path(score, last, (*path.changes, reading))


def _unlisted(table: SpellingTable, word: Typed) -> float:
    """The log probability of a word that the table lacks being just what was meant."""
    if word.known:
        return _KNOWN_BY_STEM
    each = _UNKNOWN_PER_LETTER if word.text.isalpha() else _UNKNOWN_PER_CODE_CHARACTER
    return table.log_novelty + _UNKNOWN + each * len(word.text)


def _following(table: SpellingTable, last: int | None, id_: int) -> float:
    alone: float = table.log_probabilities.item(id_)
    if last is None:
        return alone
    paired = table.after(last, id_)
    return _NEW_PAIR + (alone if paired is None else math.log(math.exp(paired) + math.exp(alone)))


def _correction(
    query: str, typed: Sequence[Typed], changes: Sequence[Reading], probability: float
) -> Correction:
    for first, stop, words, _ in reversed(changes):
        query = query[: typed[first].start] + " ".join(words) + query[typed[stop - 1].end :]
    replaced = tuple(word.text for change in changes for word in typed[change.first : change.stop])
    return Correction(query, probability, replaced)
