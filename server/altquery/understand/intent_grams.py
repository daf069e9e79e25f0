"""A query as hashed n-grams, so that the intent models hold no text of the log."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np

from altquery.arrays import Ints

MAX_GRAMS = 768
MAX_CHARACTERS = 512  # more than this cannot fit in a model's inputs, so it is not read
BUCKETS = 2**22
PADDING = -1


def word_grams(words: Sequence[str]) -> list[int]:
    """Words and pairs of words. The pairs at the two ends mark the first word and the last."""
    pairs = (f"{left} {right}" for left, right in pairwise(["^", *words, "$"]))
    return [bucket(gram) for gram in (*words, *pairs)]


def all_grams(words: Sequence[str]) -> list[int]:
    """Also the runs of 3 to 5 characters, which outlast typos and endings. Each gram once."""
    grams = word_grams(words)
    for word in words:
        grams += _character_grams(word)
    return list(dict.fromkeys(grams))[:MAX_GRAMS]


def bucket(gram: str) -> int:
    return crc32(gram.encode()) % BUCKETS


def padded(ids: Sequence[int], length: int) -> Ints:
    """One request's tensor: [1, length]."""
    row = np.full((1, length), PADDING, np.int32)
    row[0, : len(ids)] = ids[:length]
    return row


@lru_cache(maxsize=8192)
def _character_grams(word: str) -> tuple[int, ...]:
    text = f"<{word}>"
    return tuple(
        bucket("#" + text[start : start + size])
        for size in (3, 4, 5)
        for start in range(len(text) - size + 1)
    )
