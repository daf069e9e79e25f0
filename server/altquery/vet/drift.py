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
    aspects, offered = vocabulary.content(original), vocabulary.content(alternative)
    if not len(aspects):
        return 1.0
    new = [term for term in offered if term not in aspects]
    kept = (aspects[:, None] == offered).any(1).astype(np.float32)
    if new and not kept.all():
        closeness = unit(vocabulary.topics[aspects]) @ unit(vocabulary.topics[new]).T
        kept = np.maximum(kept, closeness.max(1))
    idf = vocabulary.idf[aspects]
    return float(kept @ idf / idf.sum())


def trust_in_first_results(centroid: Floats) -> float:
    """1 when they are about one thing, and less as they scatter."""
    agreement = float(np.sqrt(centroid @ centroid))
    return min(max((agreement - SCATTERED) / (FOCUSED - SCATTERED), LEAST_TRUST), 1.0)
