"""What a source gives: alternatives to the query, or evidence about documents."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from altquery.arrays import Floats, Ints

Features: TypeAlias = dict[str, Floats]  # each has a value for each document, from about 0 to 1

RULES = "rules"  # the source that is trusted as it is
NO_ROWS: Ints = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Alternative:
    text: str
    source: str
    confidence: float  # the source's own estimate, until it is calibrated
    corrects: tuple[str, ...] = ()  # the words of the query that it takes for mistakes
    learned: bool = False  # written by a model, which may have learned it from a private query
    closeness: float = 1.0  # of its thought vector to the query's, where a source may wander
    attested: bool = False  # people used it for this very query, so it may be in other words altogether


@dataclass(frozen=True)
class Evidence:
    describe: Callable[[Ints], Features]  # from documents' rows
    nominees: Ints  # documents to consider though the first results lack them


def strongest(rows: Ints, strengths: Floats, count: int) -> tuple[Ints, Floats]:
    if len(rows) <= count:
        return rows, strengths
    chosen = strengths.argpartition(-count)[-count:]
    return rows[chosen], strengths[chosen]
