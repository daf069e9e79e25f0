"""Sets of texts stored as hashes, so that a bundle can know a private query without holding it."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np

from altquery.arrays import Array


def keys(texts: Iterable[str], tenant: str = "") -> Array:
    digests = (blake2b(f"{tenant}\0{text}".encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


@dataclass(frozen=True)
class KeySet:
    ordered: Array

    @classmethod
    def of(cls, groups: Iterable[Array]) -> Self:
        return cls(np.unique(np.concatenate([keys([]), *groups])))

    def has(self, texts: list[str], tenant: str = "") -> Array:
        """A boolean for each text."""
        if not len(self.ordered) or not texts:
            return np.zeros(len(texts), bool)
        wanted = keys(texts, tenant)
        found: Array = self.ordered[self.ordered.searchsorted(wanted) % len(self.ordered)] == wanted
        return found
