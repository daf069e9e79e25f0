"""What is added to the original query. A page token carries it to the later pages."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

# alternative: another query, searched as the original is. related: a word or phrase that only reorders.
Kind: TypeAlias = Literal["alternative", "related", "phrase"]

CONFIDENT = 0.5


@dataclass(frozen=True)
class Clause:
    text: str
    source: str
    confidence: float
    weight: float  # the original's is 1
    kind: Kind = "alternative"


@dataclass(frozen=True)
class Boost:
    ids: tuple[str, ...]
    weight: float  # added to their scores


@dataclass(frozen=True)
class Category:
    label: str
    weight: float  # added to its documents' scores


@dataclass(frozen=True)
class Plan:
    clauses: tuple[Clause, ...] = ()
    boosts: tuple[Boost, ...] = ()
    category: Category | None = None
