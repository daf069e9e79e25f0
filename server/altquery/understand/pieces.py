"""The encoder's input: each word as its pieces, so that a misspelled or unseen word still means something."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

import numpy as np

from altquery.arrays import Ints
from altquery.parse.words import without_accents

MAX_WORDS = 32
MAX_PIECES = 24


@lru_cache(maxsize=1 << 16)
def piece_hashes(word: str) -> tuple[int, ...]:
    """The whole word first, then its runs of three and four characters. Padded with zeros."""
    marked = f"<{without_accents(word)[:64]}>"
    runs = [marked[at : at + n] for at in range(len(marked)) for n in (3, 4) if at + n <= len(marked)]
    hashes = [crc32(piece.encode()) for piece in dict.fromkeys([marked, *runs])][:MAX_PIECES]
    return (*hashes, *[0] * (MAX_PIECES - len(hashes)))


@dataclass(frozen=True)
class Pieces:
    hashes: Ints  # sorted; row 0 is the padding, which also stands for every unknown piece
    chance: float = 0.0  # the familiarity that random letters seldom pass

    def rows(self, words: Sequence[str]) -> Ints:
        """[words, MAX_PIECES] rows of the encoder's table."""
        wanted = np.array([piece_hashes(word) for word in words], np.uint32).reshape(-1, MAX_PIECES)
        rows = self.hashes.searchsorted(wanted) % len(self.hashes)
        return np.where(self.hashes[rows] == wanted, rows, 0).astype(np.int32)

    def encoder_input(self, texts: Sequence[Sequence[str]]) -> Ints:
        """[texts, MAX_WORDS, MAX_PIECES], from each text's words."""
        batch = np.zeros((len(texts), MAX_WORDS, MAX_PIECES), np.int32)
        found, start = self.rows([word for words in texts for word in words[:MAX_WORDS]]), 0
        for rows, words in zip(batch, texts, strict=True):
            rows[: len(words)] = found[start : (start := start + min(len(words), MAX_WORDS))]
        return batch

    def familiarity(self, words: Sequence[str]) -> float:
        """The share of the pieces that are known, doubted a little when there are few."""
        pieces = sum(MAX_PIECES - piece_hashes(word).count(0) for word in words)
        return np.count_nonzero(self.rows(words)) / (pieces + 4)
