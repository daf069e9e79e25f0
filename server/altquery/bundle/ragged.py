"""Rows of uneven length. On the request path this is several times quicker than a scipy matrix."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from altquery.arrays import Floats, Ints


@dataclass(frozen=True)
class Ragged:
    offsets: Ints
    items: Ints

    @staticmethod
    def from_rows(rows: Iterable[Iterable[int]]) -> "Ragged":
        offsets, items = array("q", [0]), array("i")
        for row in rows:
            items.extend(row)
            offsets.append(len(items))
        return Ragged(np.asarray(offsets, np.int64), np.asarray(items, np.int32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def positions(self, rows: Ints) -> tuple[Ints, Ints]:
        """For every item of these rows: which of `rows` it is in, and where it is in `items`."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        which = np.arange(len(rows)).repeat(lengths)
        return which, np.arange(len(which)) + (starts + lengths - lengths.cumsum())[which]


@dataclass(frozen=True)
class Links(Ragged):
    """Weighted edges from each row to some items."""

    strengths: Floats

    @classmethod
    def of(cls, matrix: Any, most: int) -> Self:
        """From a scipy CSR matrix, keeping each row's `most` strongest, strongest first."""
        lengths = np.diff(matrix.indptr)
        rows = np.arange(len(lengths)).repeat(lengths)
        kept = np.lexsort((-matrix.data, rows))[np.arange(len(rows)) - matrix.indptr[rows] < most]
        offsets = np.append(0, np.minimum(lengths, most).cumsum())
        return cls(offsets, matrix.indices[kept].astype(np.int32), matrix.data[kept].astype(np.float32))

    def spread(self, rows: Ints, amounts: Floats) -> tuple[Ints, Floats]:
        """Sends each row's amount along its edges: the items reached, in order, and what each got."""
        which, at = self.positions(rows)
        return sum_by_key(self.items[at], self.strengths[at] * amounts[which])


def sum_by_key(keys: Ints, amounts: Floats) -> tuple[Ints, Floats]:
    if not len(keys):
        return keys, amounts
    order = keys.argsort()
    keys = keys[order]
    starts = np.append(0, (keys[1:] != keys[:-1]).nonzero()[0] + 1)
    return keys[starts], np.add.reduceat(amounts[order], starts)


def values_for(wanted: Ints, keys: Ints, values: Floats) -> Floats:
    """The value of each wanted key, or 0. `keys` is sorted."""
    if not len(keys):
        return np.zeros(len(wanted))
    at = keys.searchsorted(wanted) % len(keys)
    found: Floats = values[at] * (keys[at] == wanted)
    return found
