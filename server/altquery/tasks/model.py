"""The learned similarity: the probability that two queries serve one task."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from altquery.arrays import Floats, Ints
from altquery.tasks.concepts import ConceptTable
from altquery.tasks.features import Overlaps

_PAIRS_AT_ONCE = 4096  # their features stay in the processor's cache


@dataclass(frozen=True)
class TaskModel:
    """Two logistic regressions over FEATURES: for pairs whose times are known, and for the others."""

    weights: Floats  # [2, FEATURES]
    biases: Floats  # [2]
    threshold: float  # above this mean similarity, subtasks merge
    edge_threshold: float  # for Sequential Cut and Graph Cut, where a single pair decides
    subtask_threshold: float  # above this, two queries in a row stay together whatever the others say
    concepts: ConceptTable


def similarity(model: TaskModel, overlaps: Overlaps, left: Ints, right: Ints) -> Floats:
    found = np.empty(len(left), np.float32)
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        pairs = left[some], right[some]
        found[some] = probabilities(model, overlaps.features(*pairs), overlaps.history.seconds[pairs])
    return found


def probabilities(model: TaskModel, features: Floats, seconds: Floats) -> Floats:
    """From [FEATURES, pairs], and the time between each pair's queries or NaN."""
    timed, untimed = (model.weights @ features).astype(np.float32, copy=False) + model.biases[:, None]
    found: Floats = expit(np.where(np.isnan(seconds), untimed, timed))
    return found
