"""Candidates from the bundle's tables. Each comes with its chance, given the prefix."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from altquery.parse.words import word_spans
from altquery.suggest.table import PrefixTable, Suggestions, fold

PRIOR = 0.5  # searches' worth of doubt, so that one old search is not taken for a certainty
CONTEXT_WORDS = 3
SHORTEST_MISTYPED = 3
TYPO_REACH = 3  # characters before the place where a prefix stops matching


class Candidate(NamedTuple):
    text: str
    chance: float
    vouched: bool = False  # known to lead to results


def completions(table: PrefixTable, tenant: str, prefix: str, count: int) -> tuple[list[Candidate], float]:
    """The likeliest texts with this beginning, and the chance left for those that the table lacks."""
    if not (rows := table.span(tenant, prefix)):
        return [], 1.0
    weight, spare = table.mass(rows)
    total = weight + spare + PRIOR
    found = [
        Candidate(table.texts[row], amount / total, table.vouched.item(row))
        for row, amount in table.best(rows, count)
    ]
    return found, 1 - weight / total


def endings(table: PrefixTable, tenant: str, prefix: str, count: int) -> Iterator[Candidate]:
    """The prefix, ended as other queries ended after the same last words. Longer contexts count first."""
    left = 1.0
    for start, _ in word_spans(prefix)[-CONTEXT_WORDS:]:
        found, spare = completions(table, tenant, prefix[start:], count)
        for each in found:
            yield Candidate(prefix[:start] + each.text, left * each.chance)
        left *= spare


def mistyped(tables: Suggestions, tenant: str, prefix: str, count: int) -> list[Candidate]:
    """Past queries that begin one slip away from the prefix."""
    table, typed = tables.queries, fold(prefix)
    if len(typed) < SHORTEST_MISTYPED:
        return []
    exact = table.span(tenant, typed)
    own = range(*table.tenants.get(tenant, (0, 0)))
    neighbours = [fold(table.texts[row]) for row in (exact.start - 1, exact.start) if row in own]
    matched = max((Prefix.similarity(typed, text) for text in neighbours), default=0)
    places = range(max(matched - TYPO_REACH, 0), min(matched + 1, len(typed)))
    spans = {
        table.span(tenant, each) for each in table.begun(tenant, _slips(typed, places, tables.characters))
    }
    weights = {row: weight for rows in spans for row, weight in table.best(rows, count) if row not in exact}
    total = sum(weights.values()) + PRIOR
    return [
        Candidate(table.texts[row], weights[row] / total, table.vouched.item(row))
        for row in sorted(weights, key=lambda row: (-weights[row], row))[:count]
    ]


def _slips(typed: str, places: Sequence[int], characters: str) -> list[str]:
    """What may have been meant. Doubting the last character admits any other: that takes a long prefix."""
    meant = []
    for at in places:
        before, rest, after = typed[:at], typed[at:], typed[at + 1 :]
        if after:
            meant += [before + after, before + after[0] + typed[at] + after[1:]]
            meant += [before + character + tail for tail in (rest, after) for character in characters]
        elif at > SHORTEST_MISTYPED:
            meant.append(before)
    return meant
