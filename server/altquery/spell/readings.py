"""The other ways to read each word of a query: respelled, completed, split, or joined to the next."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from altquery.parse.words import numbers, without_accents
from altquery.spell.slips import slip_cost
from altquery.spell.table import SpellingTable

# Costs are negative log probabilities.
_JOIN = 3.0
_SPLIT = 3.0
_SPLIT_INTO_STRANGERS = 3.0
_TRUNCATED, _TRUNCATED_PER_LETTER = 3.5, 0.5
_REAL_WORD_SLIP = 2.0

# Log probabilities of words.
_RARE = -10.0
_COMMON = -8.5

_LONGEST_WORD = 40
_MOST_LOOKUPS = 5
_MOST_RESPELLINGS = 8
_RUN = re.compile(r"\d+(?:[.,]\d+)*|\D+")
_HAS_DIGIT = re.compile(r"\d").search
_IS_NUMERAL_OR_SIZE = re.compile(r"[ivx]+|x+[sl]").fullmatch
# A name and its edition, such as `battlefield3`, is too long to be a model code.
_IS_NAME_AND_EDITION = re.compile(r"([^\W\d]{6,})(\d{1,2})").fullmatch


class Typed(NamedTuple):
    """A word of the query."""

    text: str
    start: int
    end: int
    id: int | None
    known: bool


class Reading(NamedTuple):
    """`words` in place of the typed words from `first` up to `stop`."""

    first: int
    stop: int
    words: tuple[str, ...]
    cost: float


def readings(table: SpellingTable, query: str, typed: Sequence[Typed]) -> list[Reading]:
    found = list(_joins(table, query, typed))
    for at, word in enumerate(typed):
        if len(word.text) <= _LONGEST_WORD:
            found += [Reading(at, at + 1, parts, cost) for parts, cost in _splits(table, word)]
    unknown = [at for at, word in enumerate(typed) if not word.known and 3 <= len(word.text) <= _LONGEST_WORD]
    for at in unknown[:_MOST_LOOKUPS] + _out_of_place(table, typed):
        found += [Reading(at, at + 1, parts, cost) for parts, cost in _repairs(table, query, typed, at)]
    return found


def _joins(table: SpellingTable, query: str, typed: Sequence[Typed]) -> Iterator[Reading]:
    for at, (left, right) in enumerate(pairwise(typed)):
        joined = left.text + right.text
        if (
            joined in table.words
            and query[left.end : right.start] in (" ", "-")
            and numbers(joined) == numbers(query[left.start : right.end])
            and not _IS_NUMERAL_OR_SIZE(joined)
        ):
            yield Reading(at, at + 2, (joined,), _JOIN)


def _splits(table: SpellingTable, word: Typed) -> Iterator[tuple[tuple[str, ...], float]]:
    if _HAS_DIGIT(word.text):
        runs = tuple(_RUN.findall(word.text))
        if len(runs) > 1 and all(run in table.words or run[0].isdigit() for run in runs):
            yield runs, 0.0
    elif not _IS_NUMERAL_OR_SIZE(word.text):
        yield from _segmentations(table, word.text, 2 if word.known else 4, strangers=not word.known)


def _segmentations(
    table: SpellingTable, text: str, most: int, *, strangers: bool
) -> Iterator[tuple[tuple[str, ...], float]]:
    """Cuts into at most `most` words. Strangers, words never seen in a row, can only be a long pair."""
    for head in table.words.prefixes(text):
        rest = text[len(head) :]
        if rest in table.words:
            if table.after(table.words[head], table.words[rest]) is not None:
                yield (head, rest), _SPLIT
            elif strangers and min(len(head), len(rest)) >= 3:
                yield (head, rest), _SPLIT + _SPLIT_INTO_STRANGERS
        if most > 2 and len(head) > 1 and len(rest) > 3:
            for tail, cost in _segmentations(table, rest, most - 1, strangers=False):
                if table.after(table.words[head], table.words[tail[0]]) is not None:
                    yield (head, *tail), cost + _SPLIT / 2


def _out_of_place(table: SpellingTable, typed: Sequence[Typed]) -> list[int]:
    """The known word, if any, that may be a slip: the rarest that is new beside a common neighbour."""
    frequency = [-math.inf if word.id is None else table.log_probabilities.item(word.id) for word in typed]
    suspects = [
        at
        for at, word in enumerate(typed)
        if word.id is not None
        and len(word.text) > 3
        and frequency[at] < _RARE
        and max(frequency[max(at - 1, 0) : at + 2]) > _COMMON
        and not _fits_context(table, typed, at, word.id)
    ]
    return sorted(suspects, key=frequency.__getitem__)[:1]


def _fits_context(table: SpellingTable, typed: Sequence[Typed], at: int, id_: int) -> bool:
    before = typed[at - 1].id if at else None
    following = typed[at + 1].id if at + 1 < len(typed) else None
    return (before is not None and table.after(before, id_) is not None) or (
        following is not None and table.after(id_, following) is not None
    )


def _repairs(
    table: SpellingTable, query: str, typed: Sequence[Typed], at: int
) -> list[tuple[tuple[str, ...], float]]:
    word = typed[at]
    if not word.known and (edition := _IS_NAME_AND_EDITION(word.text)):
        name, number = edition.groups()
        respelled = {} if name in table.words else _respellings(table, name)
        return [((meant, number), cost) for meant, cost in respelled.items()]
    if _is_code(query, word):
        return []
    costs = _respellings(table, word.text)
    if word.known:
        return [
            ((meant,), cost + _REAL_WORD_SLIP)
            for meant, cost in costs.items()
            if word.text.rstrip("'s") != meant.rstrip("'s")  # a plural is no slip
            and _fits_context(table, typed, at, table.words[meant])
        ]
    if word.end == len(query):
        for meant in table.completing(word.text, _MOST_RESPELLINGS):
            cost = _TRUNCATED + _TRUNCATED_PER_LETTER * (len(meant) - len(word.text))
            if not _HAS_DIGIT(meant):
                costs[meant] = min(cost, costs.get(meant, cost))
    return [((meant,), cost) for meant, cost in costs.items()]


def _is_code(query: str, word: Typed) -> bool:
    """Whether the word is a number, a size or part of a model code, as in `xyz-123` and `xyz 123`."""
    unspaced = query[: word.start].rpartition(" ")[2] + query[word.start :].partition(" ")[0]
    return bool(
        _HAS_DIGIT(unspaced)
        or _IS_NUMERAL_OR_SIZE(word.text)
        or (len(word.text) <= 3 and _HAS_DIGIT(query, word.end, word.end + 2))
    )


def _respellings(table: SpellingTable, word: str) -> dict[str, float]:
    near, heard = table.resembling(word)
    plain = without_accents(word)
    most_edits = 1 if len(word) <= 4 else 2
    fold = None if "".join(near).isascii() else without_accents
    close = process.extract(
        plain, near, scorer=OSA.distance, processor=fold, score_cutoff=most_edits, limit=14
    )
    close += process.extract(plain, list(heard), scorer=OSA.distance, score_cutoff=len(word) // 2, limit=8)
    costs = {
        meant: slip_cost(word, meant, sounds_alike=meant in heard)
        for meant in {match[0] for match in close} - {word}
        if not _IS_NUMERAL_OR_SIZE(meant)
    }

    def unlikeliness(meant: str) -> tuple[float, str]:
        return costs[meant] - table.log_probabilities.item(table.words[meant]), meant

    return {meant: costs[meant] for meant in sorted(costs, key=unlikeliness)[:_MOST_RESPELLINGS]}
