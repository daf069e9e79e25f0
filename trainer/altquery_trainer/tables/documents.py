"""The index's vocabulary, and its documents as terms and vectors."""

from collections import Counter
from itertools import chain, pairwise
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
    streams = Ragged.from_rows(
        chain.from_iterable((*map(term_of.__getitem__, field), STOP) for field in document.fields)
        for document in snapshot.documents
    )
    counts = _counts(streams, len(stems))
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
        _beginnings(streams),
        VectorIndex.of(unit(vectors @ topics)),
        np.zeros((0, WIDTH), np.float32),
    )


def _beginnings(streams: Ragged) -> Ragged:
    return Ragged.from_rows(
        streams.items[start:end][:MOST_TERMS].tolist() for start, end in pairwise(streams.offsets)
    )


def _counts(streams: Ragged, terms: int) -> Any:
    # STOP is counted in a first column, which is then cut off.
    ones, shape = np.ones(len(streams.items), np.float32), (len(streams), terms + 1)
    counts = sparse.csr_array((ones, streams.items - STOP, streams.offsets.copy()), shape=shape)
    counts.sum_duplicates()
    return counts[:, 1:]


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
