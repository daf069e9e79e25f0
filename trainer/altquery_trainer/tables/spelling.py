"""Builds the spelling table from the documents and the public past queries."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, pairwise

import marisa_trie
import numpy as np

from altquery.arrays import Array
from altquery.parse.words import normalise, numbers, words
from altquery.spell.table import SpellingTable, likeness_keys

_GAP = -1  # in a stream of word ids: the end of a text, or a word that no document has
_DISCOUNT = 0.5  # the share of a pair's first sighting that is put down to chance


def build_spelling(document_texts: Iterable[str], queries: Iterable[tuple[str, float]]) -> SpellingTable:
    """Only the documents give words. The weighted queries make some of them, and some pairs, likelier."""
    trie, in_documents = _read_documents(document_texts)
    in_queries, query_weights = _read_queries(trie, queries)
    # However long the log is, it counts for no more than the documents.
    query_weights *= min(1.0, len(in_documents) / max(query_weights.sum(), 1.0))
    stream = np.concatenate([in_documents, in_queries])
    weights = np.concatenate([np.ones(len(in_documents), np.float32), query_weights])

    is_word = stream != _GAP
    counts = np.bincount(stream[is_word], weights[is_word], len(trie))
    is_pair = is_word[:-1] & is_word[1:]
    pairs, rows = np.unique(
        stream[:-1][is_pair].astype(np.int64) * len(trie) + stream[1:][is_pair], return_inverse=True
    )
    pair_counts = np.bincount(rows, weights[1:][is_pair])
    pair_counts = pair_counts - _DISCOUNT * np.minimum(pair_counts, 1)
    keys, key_words = _likeness_index(trie, counts)
    return SpellingTable(
        words=trie,
        log_probabilities=np.log(counts / counts.sum()).astype(np.float32),
        # Good-Turing: new words are about as common as words seen once.
        log_novelty=math.log((np.count_nonzero(counts == 1) + 1) / (len(in_documents) + 1)),
        pairs=pairs,
        pair_log_probabilities=np.log(pair_counts / (counts[pairs // len(trie)] + 1)).astype(np.float32),
        keys=keys,
        key_words=key_words,
    )


def _read_documents(texts: Iterable[str]) -> tuple[marisa_trie.Trie, Array]:
    arrival: defaultdict[str, int] = defaultdict(count().__next__)
    stream = array("i")
    for text in texts:
        stream.extend(map(arrival.__getitem__, words(normalise(text))))
        stream.append(_GAP)
    trie = marisa_trie.Trie(arrival)
    ids = np.array([*map(trie.key_id, arrival), _GAP], np.int32)
    return trie, ids[np.asarray(stream)]


def _read_queries(trie: marisa_trie.Trie, queries: Iterable[tuple[str, float]]) -> tuple[Array, Array]:
    stream: list[int] = []
    weights: list[float] = []
    for query, weight in queries:
        typed = words(normalise(query))
        # However many people type `deck over`, it must not vouch for itself against `deckover`.
        if weight > 0 and not any(left + right in trie for left, right in pairwise(typed)):
            stream += [*(trie.get(word, _GAP) for word in typed), _GAP]
            weights += [math.sqrt(weight)] * (len(typed) + 1)
    return np.array(stream, np.int32), np.array(weights, np.float32)


def _likeness_index(trie: marisa_trie.Trie, counts: Array) -> tuple[Array, Array]:
    """Sorted keys and the word of each. Words with digits are left out: no slip leads to them."""
    likeliest_first = map(trie.restore_key, np.argsort(-counts, kind="stable").tolist())
    targets = [word for word in likeliest_first if len(word) > 1 and not numbers(word)]
    ranks = np.arange(len(targets), dtype=np.uint64)[:, None]
    entries = np.unique(likeness_keys(targets).astype(np.uint64) << np.uint64(32) | ranks)
    ids = np.array([trie[word] for word in targets], np.int32)
    return (entries >> np.uint64(32)).astype(np.uint32), ids[entries.astype(np.uint32)]
