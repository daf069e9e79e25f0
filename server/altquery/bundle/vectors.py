"""Nearest neighbours among unit vectors, with FAISS."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Self

import faiss
import numpy as np

from altquery.arrays import Floats, Ints

MOST_EXACT = 20_000  # an exact scan of more would be the slowest step of a search
CELLS_SEARCHED = 32


@dataclass(frozen=True)
class VectorIndex:
    index: faiss.Index

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        count, width = vectors.shape
        if count <= MOST_EXACT:
            index = faiss.IndexFlatIP(width)
        else:
            index = faiss.index_factory(width, f"IVF{2 * isqrt(count)},Flat", faiss.METRIC_INNER_PRODUCT)
            index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 8, 64, CELLS_SEARCHED
            index.train(vectors)
            index.make_direct_map()
        index.add(vectors)
        return cls(index)

    def __getitem__(self, rows: Ints) -> Floats:
        vectors: Floats = self.index.reconstruct_batch(rows)
        return vectors

    def nearest(self, vector: Floats, count: int, among: range | None = None) -> tuple[Ints, Floats]:
        """Rows and their cosines, nearest first."""
        query = vector.astype(np.float32, copy=False)[None]
        if among is None or len(among) == self.index.ntotal:
            cosines, rows = self._fastest.search(query, count)
        else:
            selector = faiss.IDSelectorRange(among.start, among.stop)
            cosines, rows = self.index.search(query, count, params=self._restricted(selector, len(among)))
        found = rows[0] >= 0
        return rows[0][found], cosines[0][found]

    @cached_property
    def _fastest(self) -> faiss.Index:
        return faiss.index_cpu_to_all_gpus(self.index, ngpu=1) if faiss.get_num_gpus() else self.index

    def _restricted(self, selector: faiss.IDSelector, admitted: int) -> faiss.SearchParameters:
        if not isinstance(self.index, faiss.IndexIVF):
            return faiss.SearchParameters(sel=selector)
        # A small share of the rows is spread thinly over the cells, so more cells are searched.
        cells = CELLS_SEARCHED * self.index.ntotal // max(admitted, 1)
        return faiss.SearchParametersIVF(sel=selector, nprobe=min(cells, self.index.nlist))
