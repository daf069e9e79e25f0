"""How alike two queries are, in five families of features. Each grows with likeness, up to 1."""

from collections.abc import Collection, Hashable, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations_with_replacement
from typing import Self

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.sparse import csr_array

from altquery.arrays import Array, Floats, Ints
from altquery.tasks.concepts import Concepts, cosine
from altquery.tasks.history import History

GRAM_SIZES = range(1, 6)
TIME_SCALES = {"a minute": 60, "10 minutes": 600, "2 hours": 7200, "a day": 86_400, "10 days": 864_000}
_GRAMS = [f"{unit} {size}-gram" for unit in ("word", "character") for size in GRAM_SIZES]

FAMILIES = {
    "lexical": [f"{gram} {measure}" for measure in ("Jaccard", "containment") for gram in _GRAMS],
    "template": ["edit similarity"],
    "temporal": [*(f"within {scale}" for scale in TIME_SCALES), "adjacency"],
    "conceptual": ["concept cosine"],
    "thought": ["thought cosine"],
}
FEATURES = list(chain(*FAMILIES.values()))

_SCALES = np.array(list(TIME_SCALES.values()), np.float32)[:, None]
_EDITED_CHARACTERS = 64  # RapidFuzz compares this many in one machine word
_FEW_TEXTS = 40  # up to here, plain loops cost less than setting up sparse matrices


@dataclass(frozen=True)
class Overlaps:
    """What the texts of a history have in common. Each array ends in [texts, texts]."""

    history: History
    grams: Array  # how many n-grams of each kind two texts share; at most MAX_CHARACTERS, so a byte
    edits: Floats
    concepts: Floats
    thoughts: Floats

    @classmethod
    def of(cls, history: History) -> Self:
        spaced = list(map(edited_text, history.words))
        return cls(
            history,
            _shared_counts(gram_sets(history.words)),
            cdist(spaced, spaced, scorer=Levenshtein.normalized_similarity),
            _cosines(history.concepts),
            history.vectors @ history.vectors.T,
        )

    def features(self, left: Ints, right: Ints) -> Floats:
        """[FEATURES, pairs], for pairs of text numbers. An unknown time counts as far away."""
        cells = left * len(self.history) + right
        shared = self.grams.reshape(len(_GRAMS), -1).take(cells, axis=1).astype(np.float32)
        sizes = np.maximum(self.grams.diagonal(0, 1, 2), 1).astype(np.float32)
        return pair_features(
            shared,
            (sizes.take(left, axis=1), sizes.take(right, axis=1)),
            edits=self.edits.take(cells),
            seconds=self.history.seconds.take(cells),
            steps=self.history.steps.take(cells),
            concepts=self.concepts.take(cells),
            thoughts=self.thoughts.take(cells),
        )


def gram_sets(texts: Sequence[Sequence[str]]) -> list[list[set[Hashable]]]:
    """For each kind of n-gram, those of each text's words."""
    # Without spaces, `face book` has the characters of `facebook`.
    forms = (list(map(tuple, texts)), list(map("".join, texts)))
    return [
        [{text[start : start + size] for start in range(len(text) - size + 1)} for text in form]
        for form in forms
        for size in GRAM_SIZES
    ]


def edited_text(words: Sequence[str]) -> str:
    return " ".join(words)[:_EDITED_CHARACTERS]


def pair_features(
    shared: Floats,
    sizes: tuple[Floats, Floats],
    *,
    edits: Floats,
    seconds: Floats,
    steps: Floats,
    concepts: Floats,
    thoughts: Floats,
) -> Floats:
    """[FEATURES, pairs]. `shared` and each side's `sizes`, at least 1, count n-grams: [kinds, pairs]."""
    return np.concatenate(
        [
            shared / (sizes[0] + sizes[1] - shared),
            shared / np.minimum(*sizes),
            edits[None],
            np.fmax(_SCALES / (_SCALES + seconds), 0),
            1 / steps[None],
            concepts[None],
            thoughts[None],
        ]
    )


def _shared_counts(kinds: Sequence[Sequence[Set[Hashable]]]) -> Array:
    texts = len(kinds[0])
    if texts > _FEW_TEXTS:
        return np.stack([_products(sets, np.ones(sum(map(len, sets)))).astype(np.uint8) for sets in kinds])
    counts = [len(one & other) for sets in kinds for one, other in combinations_with_replacement(sets, 2)]
    return np.array(counts, np.uint8).reshape(len(kinds), -1).take(_triangle_places(texts), axis=1)


def _cosines(texts: Sequence[Concepts]) -> Floats:
    if len(texts) > _FEW_TEXTS:
        return _products(texts, np.array([weight for text in texts for weight in text.values()]))
    cosines = [cosine(one, other) for one, other in combinations_with_replacement(texts, 2)]
    return np.array(cosines, np.float32).take(_triangle_places(len(texts)))


@cache
def _triangle_places(size: int) -> Ints:
    """Where each cell of a symmetric matrix is in the list of its upper triangle."""
    places = np.empty((size, size), np.intp)
    rows, columns = np.triu_indices(size)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places


def _products(rows: Sequence[Collection[Hashable]], values: Floats) -> Floats:
    """Every dot product of sparse rows, given as their keys, with all their values in one array."""
    numbers: dict[Hashable, int] = {}
    columns = np.array([numbers.setdefault(key, len(numbers)) for key in chain(*rows)], np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    matrix = csr_array((values.astype(np.float32), columns, starts), (len(rows), len(numbers)))
    # A sparse product is slow on the columns that many rows have.
    is_common = np.bincount(columns) > len(rows) / 16
    common, rare = matrix[:, is_common].toarray(), matrix[:, ~is_common]
    products: Floats = common @ common.T + (rare @ rare.T).toarray()
    return products
