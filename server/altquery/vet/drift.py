"""Measures of query drift: an alternative that leaves the topic, and first results that have none."""

from collections.abc import Sequence

import numpy as np

from altquery.arrays import Floats, unit
from altquery.bundle.documents import Vocabulary

LEAST_FAITHFULNESS = 0.4
SCATTERED, FOCUSED = 0.35, 0.6  # lengths of the first results' mean topic vector
LEAST_TRUST = 0.3


def faithfulness(vocabulary: Vocabulary, original: Sequence[str], alternative: Sequence[str]) -> float:
    """How much of the original's aspects, by idf, the alternative keeps or puts in related words."""
    aspects, offered = vocabulary.content(original).tolist(), vocabulary.content(alternative).tolist()
    if not (dropped := [term for term in aspects if term not in offered]):
        return 1.0
    replaced = [0.0] * len(dropped)
    if new := [term for term in offered if term not in aspects]:
        directions = unit(vocabulary.topics.take(dropped + new, 0))
        cosines = (directions[: len(dropped)] @ directions[len(dropped) :].T).tolist()
        replaced = [max(0.0, *row) for row in cosines]
    idf = vocabulary.idf.item
    lost = sum(idf(term) * (1 - share) for term, share in zip(dropped, replaced, strict=True))
    return float(1 - lost / sum(map(idf, aspects)))


def trust_in_first_results(centroid: Floats) -> float:
    """1 when they are about one thing, and less as they scatter."""
    agreement = float(np.sqrt(centroid @ centroid))
    return min(max((agreement - SCATTERED) / (FOCUSED - SCATTERED), LEAST_TRUST), 1.0)
