"""Sets of texts stored as hashes, so that a bundle can know a private query without holding it."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Self

import numpy as np

from altquery.arrays import Array


def keys(texts: Iterable[str], tenant: str = "") -> Array:
    return np.frombuffer(b"".join(_digest(text, tenant) for text in texts), "<u8")


def _digest(text: str, tenant: str) -> bytes:
    return blake2b(f"{tenant}\0{text}".encode(), digest_size=8).digest()


@dataclass(frozen=True)
class KeySet:
    ordered: Array

    @classmethod
    def of(cls, groups: Iterable[Array]) -> Self:
        return cls(np.unique(np.concatenate([keys([]), *groups])))

    def has(self, text: str, tenant: str = "") -> bool:
        """In plain Python, which for one text is several times quicker than numpy and keeps the GIL."""
        view, key = self._view, int.from_bytes(_digest(text, tenant), "little")
        at = bisect_left(view, key)
        return at < len(view) and view[at] == key

    @cached_property
    def _view(self) -> memoryview:
        return self.ordered.data.cast("B").cast("Q") if len(self.ordered) else memoryview(b"")
