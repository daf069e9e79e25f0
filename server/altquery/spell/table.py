"""The words of the documents: how likely each is after another, and which resemble a typed word."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice

import marisa_trie
import numpy as np

from altquery.arrays import Array
from altquery.parse.words import without_accents
from altquery.spell.slips import sound_key

# As in SymSpell, two words are near when deleting up to two letters from the start of each makes them equal.
_START = 7
_DELETIONS = [gone for count in range(3) for gone in combinations(range(_START), count)]
_MOST_CANDIDATES = 64


def _hash_weights() -> Array:
    """[letter, deletion]: a polynomial hash of the letters that each deletion keeps."""
    weights = np.zeros((_START, len(_DELETIONS)), np.uint32)
    for column, gone in enumerate(_DELETIONS):
        for power, letter in enumerate(sorted(set(range(_START)) - set(gone)), start=1):
            weights[letter, column] = pow(0x9E3779B1, power, 2**32)
    return weights


_HASH_WEIGHTS = _hash_weights()


def likeness_keys(words: Sequence[str]) -> Array:
    """[word, key]: hashes that similar words share. The last is of the word's sound."""
    plain = [without_accents(word) for word in words]
    letters = np.array(plain, f"U{_START}").view(np.uint32).reshape(-1, _START)
    keys = np.empty((len(plain), len(_DELETIONS) + 1), np.uint32)
    keys[:, :-1] = letters @ _HASH_WEIGHTS
    keys[:, -1] = [zlib.crc32(sound_key(word).encode()) for word in plain]
    return keys


@dataclass(frozen=True)
class SpellingTable:
    """A word's id is its id in `words`."""

    words: marisa_trie.Trie
    log_probabilities: Array  # [word]
    log_novelty: float  # that a rightly spelled word is not in `words`
    pairs: Array  # sorted: first id * len(words) + second id
    pair_log_probabilities: Array  # [pair]: of the second word, given the first
    keys: Array  # sorted likeness keys
    key_words: Array  # [key]: word ids, the likeliest first under each key

    def after(self, first: int, second: int) -> float | None:
        """The log probability that `second` follows `first`, or None when it never did."""
        pair = first * len(self.log_probabilities) + second
        row = self.pairs.searchsorted(pair)
        if row < len(self.pairs) and self.pairs.item(row) == pair:
            return float(self.pair_log_probabilities.item(row))
        return None

    def resembling(self, word: str) -> tuple[list[str], set[str]]:
        """Words that may be within two edits of this one, and words that sound like it."""
        keys = likeness_keys([word])[0]
        starts, ends = self.keys.searchsorted(keys).tolist(), self.keys.searchsorted(keys, "right").tolist()
        key_words = np.asarray(self.key_words)
        *near, heard = (
            key_words[start : min(end, start + _MOST_CANDIDATES)].tolist()
            for start, end in zip(starts, ends, strict=True)
        )
        # Keys with fewer deletions come first, so the cut falls on the most distant words.
        ids = islice(dict.fromkeys(chain.from_iterable(near)), 3 * _MOST_CANDIDATES)
        return list(map(self.words.restore_key, ids)), set(map(self.words.restore_key, heard))

    def completing(self, prefix: str, limit: int) -> list[str]:
        """The likeliest words that start with the prefix."""
        found = sorted(
            islice(self.words.iteritems(prefix), _MOST_CANDIDATES),
            key=lambda item: -self.log_probabilities.item(item[1]),
        )
        return [word for word, _ in found[:limit]]
