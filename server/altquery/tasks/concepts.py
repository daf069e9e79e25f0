"""What a query is about: its longest known terms, each read in the sense that the others support."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from marisa_trie import Trie
from scipy.sparse import csr_array

from altquery.bundle.strings import Strings

Concepts = dict[int, float]  # concept number to weight, of unit length

_ENDINGS = ("", "s", "es", "'s")
# A sense that no other term shares counts as if they gave it this much weight.
_BASE_SUPPORT = 0.02


@dataclass(frozen=True)
class ConceptTable:
    terms: Trie  # words joined by spaces; a term's key id is its row
    names: Strings
    weights: csr_array  # [terms, concepts], rows of unit length


def known_terms(table: ConceptTable, words: Sequence[str]) -> list[str]:
    """Known terms that lie inside no longer one. They may overlap: `truck driving`, `driving school`."""
    terms, covered = [], 0
    for start in range(len(words)):
        rest = " ".join(words[start:])
        for term in reversed(table.terms.prefixes(rest)):
            end = start + term.count(" ") + 1
            if end > covered and rest[len(term) :].partition(" ")[0] in _ENDINGS:
                terms.append(term)
                covered = end
                break
    return terms


def concepts_of(table: ConceptTable, words: Sequence[str]) -> Concepts:
    senses = [_senses(table, term) for term in dict.fromkeys(known_terms(table, words))]
    if len(senses) == 1:
        return senses[0]
    together = _sum(senses)
    supported = (
        {concept: weight * (_BASE_SUPPORT + together[concept] - weight) for concept, weight in term.items()}
        for term in senses
    )
    return _unit(_sum(map(_unit, supported)))


def cosine(one: Concepts, other: Concepts) -> float:
    return sum(one[concept] * other[concept] for concept in one.keys() & other.keys())


def _senses(table: ConceptTable, term: str) -> Concepts:
    row = table.terms[term]
    start, end = table.weights.indptr[row : row + 2].tolist()
    concepts, weights = table.weights.indices[start:end], table.weights.data[start:end]
    return dict(zip(concepts.tolist(), weights.tolist(), strict=True))


def _sum(parts: Iterable[Concepts]) -> Concepts:
    total: Concepts = defaultdict(float)
    for part in parts:
        for concept, weight in part.items():
            total[concept] += weight
    return total


def _unit(concepts: Concepts) -> Concepts:
    length = math.hypot(*concepts.values())
    return {concept: weight / length for concept, weight in concepts.items()}
