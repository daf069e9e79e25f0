"""One person's queries, in the form in which they are compared."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from altquery.arrays import Floats, Ints
from altquery.parse.words import normalise, words
from altquery.request import PastQuery
from altquery.tasks.concepts import Concepts, ConceptTable, concepts_of

MAX_CHARACTERS = 128  # of each query; the rest is not compared

# All web addresses share these parts, whatever they are about.
_ADDRESS_PARTS = re.compile(r"https?://|\bwww\b|\.(?:com|org|net|gov|edu)\b")


@dataclass(frozen=True)
class History:
    """The distinct texts of a history. A repeat is the same text, and so always in the same task."""

    numbers: Ints  # which text each query is, in the order given
    timeline: Ints  # the same in time order, without immediate repeats
    words: list[list[str]]
    concepts: list[Concepts]
    vectors: Floats
    seconds: Floats  # [texts, texts] between the closest uses; NaN where a text has no time
    steps: Floats  # [texts, texts] along the timeline, between the closest uses

    @classmethod
    def of(cls, queries: Sequence[PastQuery], vectors: Floats, table: ConceptTable) -> Self:
        """`vectors` holds a thought vector for each query, of which there is at least one."""
        texts: dict[str, int] = {}
        numbers = np.array([texts.setdefault(normalise(query.text), len(texts)) for query in queries])
        times = [q.time if q.time is not None and math.isfinite(q.time) else math.nan for q in queries]
        in_order = numbers[_time_order(times)]
        timeline = in_order[np.append(True, in_order[1:] != in_order[:-1])]
        parts = list(map(compared_words, texts))
        text_vectors = np.empty((len(texts), vectors.shape[1]), np.float32)
        text_vectors[numbers] = vectors
        return cls(
            numbers,
            timeline,
            parts,
            [concepts_of(table, text) for text in parts],
            text_vectors,
            _closest(numbers, np.array(times, np.float64), len(texts)),
            _closest(timeline, np.arange(len(timeline), dtype=np.float32), len(texts)),
        )

    def __len__(self) -> int:
        return len(self.words)

    def all_pairs(self) -> tuple[Ints, Ints]:
        """In the order of SciPy's condensed distance matrices."""
        texts = np.arange(len(self))
        left, right = np.nonzero(texts[:, None] < texts)
        return left, right


def compared_words(text: str) -> list[str]:
    return words(_ADDRESS_PARTS.sub(" ", text[:MAX_CHARACTERS]))


def _time_order(times: Sequence[float]) -> list[int]:
    """A query with no time stays behind the one that it was given after."""
    filled = [-math.inf]
    for time in times:
        filled.append(filled[-1] if math.isnan(time) else time)
    return sorted(range(len(times)), key=filled[1:].__getitem__)


def _closest(numbers: Ints, places: Floats, texts: int) -> Floats:
    """The least distance between a place of one text and a place of another."""
    by_text = numbers.argsort()
    places = places[by_text]
    distances: Floats = np.abs(places[:, None] - places)
    if len(numbers) > texts:
        starts = numbers[by_text].searchsorted(np.arange(texts))
        distances = np.fmin.reduceat(np.fmin.reduceat(distances, starts, axis=1).T.copy(), starts, axis=1)
    return distances.astype(np.float32)
