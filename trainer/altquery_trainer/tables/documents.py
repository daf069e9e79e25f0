"""The index's vocabulary, and its documents as terms and vectors."""

from collections import Counter
from math import isqrt
from typing import Any

import numpy as np
from marisa_trie import Trie
from rapidfuzz.distance import Prefix
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from altquery.arrays import Floats, unit
from altquery.bundle.documents import STOP, Documents, Vocabulary
from altquery.bundle.ragged import Ragged
from altquery.bundle.strings import Strings
from altquery.bundle.vectors import VectorIndex
from altquery_trainer.index.snapshot import Snapshot
from altquery_trainer.models.encoder import WIDTH

MOST_TERMS = 400  # kept of each document
MOST_FOR_TOPICS = 100_000  # documents
ENDINGS = 40


def build_documents(snapshot: Snapshot, seed: int) -> Documents:
    """Their thought vectors are added once the encoder is trained."""
    words, stems = Trie(snapshot.word_counts), Trie(snapshot.terms.values())
    term_of = {word: stems[snapshot.terms[word]] if word in snapshot.terms else STOP for word in words}
    streams = [
        [term for field in document.fields for term in (*map(term_of.__getitem__, field), STOP)]
        for document in snapshot.documents
    ]
    counts = _counts(_ragged(streams), len(stems))
    holders = np.bincount(counts.indices, minlength=len(stems))
    idf = np.log1p((len(streams) - holders + 0.5) / (holders + 0.5)).astype(np.float32)
    vectors = normalize(counts.log1p().multiply(idf).tocsr())
    topics = _topics(vectors, seed)

    terms, usual_words = np.zeros(len(words), np.int32), np.zeros(len(stems) + 1, np.int32)
    for word, _ in reversed(snapshot.word_counts.most_common()):
        terms[words[word]], usual_words[term_of[word]] = term_of[word], words[word]
    return Documents(
        snapshot.ids,
        Strings.of(document.title for document in snapshot.documents),
        Vocabulary(words, terms, usual_words[:STOP], idf, topics, stems, _endings(snapshot.terms)),
        _ragged([stream[:MOST_TERMS] for stream in streams]),
        VectorIndex.of(unit(vectors @ topics)),
        np.zeros((0, WIDTH), np.float32),
    )


def _ragged(rows: list[list[int]]) -> Ragged:
    items = np.fromiter((item for row in rows for item in row), np.int32)
    return Ragged(np.cumsum([0, *map(len, rows)]), items)


def _counts(streams: Ragged, terms: int) -> Any:
    rows, at = streams.positions(np.arange(len(streams)))
    kept = streams.items[at] != STOP
    ones = np.ones(kept.sum(), np.float32)
    return sparse.csr_array((ones, (rows[kept], streams.items[kept])), shape=(len(streams), terms))


def _topics(vectors: Any, seed: int) -> Floats:
    """Latent semantic analysis: [terms, WIDTH]."""
    rows = np.random.default_rng(seed).permutation(vectors.shape[0])[:MOST_FOR_TOPICS]
    # Few documents support few topics: with more, related terms would not be drawn together.
    count = min(WIDTH, max(min(len(rows) // 3, 2 * isqrt(len(rows))), 1), vectors.shape[1])
    directions = randomized_svd(vectors[rows], count, n_iter=4, random_state=seed)[2]
    return np.pad(directions.T, ((0, 0), (0, WIDTH - count))).astype(np.float32)


def _endings(terms: dict[str, str]) -> list[tuple[str, str]]:
    changes = Counter(
        (word[kept:], term[kept:]) for word, term in terms.items() if (kept := Prefix.similarity(word, term))
    )
    return [change for change, count in changes.most_common(ENDINGS) if count > len(terms) / 1000]
