"""The hashed n-grams of training queries, and the layer that reads them."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from altquery.arrays import Ints
from altquery.understand.intent_grams import MAX_GRAMS, PADDING, all_grams

MAX_KNOWN = 100_000  # the commonest n-grams get a vector


def gram_table(queries: Sequence[Sequence[str]]) -> csr_array:
    """A row of `all_grams` for each query's words, less PADDING so that padding takes no room."""
    grams = [all_grams(query) for query in queries]
    starts = np.cumsum([0, *map(len, grams)])
    ids = np.fromiter(chain.from_iterable(grams), np.int32)
    columns = np.arange(len(ids)) - np.repeat(starts[:-1], np.diff(starts))
    return csr_array((ids - PADDING, columns, starts), shape=(len(grams), MAX_GRAMS))


def gram_batch(table: csr_array, rows: Ints) -> Tensor:
    return torch.from_numpy(table[rows].toarray() + PADDING)


class GramBag(nn.Module):
    """A query's TF-IDF vector times a matrix. Unknown n-grams add to its length, so shrink the result."""

    known: Tensor
    idf: Tensor

    def __init__(self, table: csr_array, width: int) -> None:
        super().__init__()
        # Bucket 0 is always counted, so that the layer is never empty.
        ids, counts = np.unique(np.append(table.data + PADDING, 0), return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_KNOWN])
        self.unknown_idf = float(1 + np.log1p(table.shape[0]))
        self.register_buffer("known", torch.from_numpy(ids[kept]).int())
        self.register_buffer("idf", self.unknown_idf - torch.from_numpy(counts[kept]).log1p())
        self.vectors = nn.EmbeddingBag(len(kept), width, mode="sum")
        # From zero, an n-gram that training hardly met adds no noise.
        nn.init.zeros_(self.vectors.weight)

    def forward(self, grams: Tensor) -> Tensor:
        """[requests, length], padded with -1, to [requests, width]."""
        present = grams >= 0
        counts, ids = present.sum(1), grams[present]
        slots = torch.searchsorted(self.known, ids).clamp(max=self.known.size(0) - 1)
        found = self.known[slots] == ids
        idf = torch.where(found, self.idf[slots], self.unknown_idf)
        lengths = torch.zeros_like(grams, dtype=idf.dtype).masked_scatter(present, idf).norm(2, 1, True)
        sums: Tensor = self.vectors(slots, counts.cumsum(0) - counts, idf * found)
        return torch.div(sums, lengths.clamp(min=1))


def shuffled_batches(rows: Ints, size: int, seed: int) -> Iterator[Ints]:
    """Passes over `rows` without end, each in a new order."""
    random = np.random.default_rng(seed)
    while True:
        yield from np.array_split(random.permutation(rows), math.ceil(len(rows) / size))
