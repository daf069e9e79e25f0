"""Weighted texts in sorted order, so that those with a given beginning lie together."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from altquery.arrays import Array, Floats, Ints
from altquery.bundle.strings import Strings
from altquery.parse.words import without_accents

KEY_BYTES = 40
AFTER_ALL = b"\xff"  # in no UTF-8 text
HEAVY_ONE_IN = 32


def fold(text: str) -> str:
    """Without case or accents, and decomposed: a half-typed Korean syllable begins the whole one."""
    return text if text.isascii() else unicodedata.normalize("NFD", without_accents(text).casefold())


class Entry(NamedTuple):
    tenant: str
    text: str
    weight: float
    spare: float = 0.0  # weight given up to texts that the table lacks
    vouched: bool = False  # known to lead to results


@dataclass(frozen=True)
class PrefixTable:
    tenants: dict[str, tuple[int, int]]  # first row, end row
    keys: Array  # the first bytes of each folded text
    texts: Strings
    weights: Floats
    vouched: Array
    sums: Floats  # [rows + 1, 2]: weight and spare weight of the rows before
    heavy: Ints  # the weightiest rows, so that a short prefix need not look at all of its own

    @classmethod
    def of(cls, entries: Iterable[Entry] = ()) -> Self:
        keyed = sorted((entry.tenant, fold(entry.text).encode(), entry) for entry in entries)
        tenants: dict[str, tuple[int, int]] = {}
        for row, (tenant, _, _) in enumerate(keyed):
            tenants[tenant] = tenants.get(tenant, (row,))[0], row + 1
        amounts = np.array([(0, 0), *((entry.weight, entry.spare) for *_, entry in keyed)], np.float64)
        return cls(
            tenants,
            np.array([key for _, key, _ in keyed], f"S{KEY_BYTES}"),
            Strings.of(entry.text for *_, entry in keyed),
            amounts[1:, 0].astype(np.float32),
            np.array([entry.vouched for *_, entry in keyed], bool),
            amounts.cumsum(0),
            np.sort(np.argsort(-amounts[1:, 0], kind="stable")[: len(keyed) // HEAVY_ONE_IN]),
        )

    def span(self, tenant: str, prefix: str) -> range:
        """The rows whose texts begin with the prefix."""
        first, end = self.tenants.get(tenant, (0, 0))
        key = fold(prefix).encode()
        short = key[: KEY_BYTES - 1]
        start, stop = self.keys[first:end].searchsorted((short, short + AFTER_ALL)).tolist()
        rows = range(first + start, first + stop)
        if key == short:
            return rows
        start, stop = (
            bisect_left(rows, bound, key=lambda row: fold(self.texts[row]).encode())
            for bound in (key, key + AFTER_ALL)
        )
        return rows[start:stop]

    def begun(self, tenant: str, prefixes: list[str]) -> list[str]:
        """Those of many folded prefixes that begin a text, judged by their first bytes."""
        keys = self.keys[slice(*self.tenants.get(tenant, (0, 0)))]
        if not len(keys) or not prefixes:
            return []
        wanted = np.array([prefix.encode() for prefix in prefixes], self.keys.dtype)
        found = np.char.startswith(keys.take(keys.searchsorted(wanted), mode="clip"), wanted)
        return [prefixes[at] for at in found.nonzero()[0]]

    def mass(self, rows: range) -> tuple[float, float]:
        """The rows' weight, and their spare weight."""
        weight, spare = (self.sums[rows.stop] - self.sums[rows.start]).tolist()
        return weight, spare

    def best(self, rows: range, count: int) -> list[tuple[int, float]]:
        """The weightiest rows with their weights, in order."""
        among = self.heavy[:0]
        if len(rows) > count * HEAVY_ONE_IN:
            among = self.heavy[slice(*self.heavy.searchsorted([rows.start, rows.stop]))]
        if len(among) < count:
            among = np.arange(rows.start, rows.stop)
        weights = self.weights[among]
        order = (-weights).argsort(kind="stable")[:count]
        return list(zip(among[order].tolist(), weights[order].tolist(), strict=True))


@dataclass(frozen=True)
class Suggestions:
    """Made of public queries and of the index alone: not even a weight tells of a private query."""

    queries: PrefixTable = field(default_factory=PrefixTable.of)
    endings: PrefixTable = field(default_factory=PrefixTable.of)  # runs of their words
    titles: PrefixTable = field(default_factory=PrefixTable.of)
    public_share: float = 1.0  # of all searches, those for a query that may be shown
    characters: str = ""  # the commonest, which a typo may have displaced
