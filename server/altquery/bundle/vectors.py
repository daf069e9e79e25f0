"""Nearest neighbours among unit vectors, with FAISS."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Self

import faiss
import numpy as np

from altquery.arrays import Floats, Ints

MOST_EXACT = 20_000  # an exact scan of more would be the slowest step of a search
MOST_IN_CELLS = 60_000  # among more, the cells that there is time to search miss many neighbours
CELLS_SEARCHED = 32
SHORTLIST = 10  # times the neighbours wanted: found by their 4-bit codes, then compared in float16
MOST_TO_LEARN_CODES = 65_000


@dataclass(frozen=True)
class VectorIndex:
    index: faiss.Index

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        count, width = vectors.shape
        if count <= MOST_EXACT:
            index = faiss.IndexFlatIP(width)
        elif count <= MOST_IN_CELLS:
            index = faiss.index_factory(width, f"IVF{2 * isqrt(count)},Flat", faiss.METRIC_INNER_PRODUCT)
            index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 8, 64, CELLS_SEARCHED
            index.train(vectors)
            index.make_direct_map()
        else:
            # One cell, because only FAISS's inverted lists can keep a fast scan to a range of rows.
            kind = f"IVF1,PQ{width // 2}x4fs,Refine(SQfp16)"
            index = faiss.index_factory(width, kind, faiss.METRIC_INNER_PRODUCT)
            index.k_factor = SHORTLIST
            index.train(vectors[:: -(-count // MOST_TO_LEARN_CODES)])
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
        if not faiss.get_num_gpus():
            return self.index
        # A GPU has no fast scan, and needs none to search every vector.
        whole = self.index.refine_index if isinstance(self.index, faiss.IndexRefine) else self.index
        return faiss.index_cpu_to_all_gpus(whole, ngpu=1)

    def _restricted(self, selector: faiss.IDSelector, admitted: int) -> faiss.SearchParameters:
        if isinstance(self.index, faiss.IndexRefine):
            scan = faiss.SearchParametersIVF(sel=selector)
            return faiss.IndexRefineSearchParameters(k_factor=SHORTLIST, base_index_params=scan)
        if not isinstance(self.index, faiss.IndexIVF):
            return faiss.SearchParameters(sel=selector)
        # A small share of the rows is spread thinly over the cells, so more cells are searched.
        cells = CELLS_SEARCHED * self.index.ntotal // max(admitted, 1)
        return faiss.SearchParametersIVF(sel=selector, nprobe=min(cells, self.index.nlist))
