"""Whether one run is better than another, when some queries are asked many times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from altquery.arrays import Array
from altquery_trainer.evaluate.runs import EMPTY, Run, Values
from altquery_trainer.evaluate.searches import Search, by_query

MARGIN = 0.01  # a query that moves less is neither helped nor hurt
LEVEL = 0.95


@dataclass(frozen=True)
class Comparison:
    before: float
    after: float
    change: float
    interval: tuple[float, float] | None  # None, like `p`, when there is only one query
    p: float | None
    queries: int
    helped: int
    hurt: int


def compare(searches: Sequence[Search], before: Run, after: Run, measure: str) -> Comparison:
    """A paired t-test in which a query, with all of its repeats, is one observation.

    The variance is the cluster-robust one of a weighted mean. With no repeats it is the ordinary test.
    """
    queries = by_query(search for search in searches if search.id in before.values[measure])
    shares = np.array([sum(search.weight for search in repeats) for repeats in queries], float)
    shares /= shares.sum()
    old, new = (query_means(queries, run.values[measure]) for run in (before, after))
    changes, count = new - old, len(queries)
    change = float(shares @ changes)
    interval = p = None
    if count > 1:
        error = float(np.linalg.norm(shares * (changes - change)) * np.sqrt(count / (count - 1)))
        reach = error * float(stats.t.ppf((1 + LEVEL) / 2, count - 1))
        interval = (change - reach, change + reach)
        p = float(2 * stats.t.sf(abs(change) / error, count - 1)) if error else float(not change)
    gains = -changes if measure == EMPTY else changes
    helped, hurt = int((gains > MARGIN).sum()), int((gains < -MARGIN).sum())
    return Comparison(float(shares @ old), float(shares @ new), change, interval, p, count, helped, hurt)


def query_means(queries: Sequence[Sequence[Search]], values: Values) -> Array:
    return np.array(
        [sum(s.weight * values[s.id] for s in each) / sum(s.weight for s in each) for each in queries]
    )
