"""From the experts' scores on held-out queries to honest confidences, and the point at which to abstain."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import binom

from altquery.arrays import Floats

SACRIFICE = 0.005  # abstaining may cost this share of the right answers
DOUBT = 0.05  # the chance that it costs more, on queries like the held-out ones
# With few held-out queries, the experts' weights stay near their start.
PULL = 2.0
UNMEASURED_MARGIN = 0.1  # over chance, when no held-out query was answered rightly
CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Calibration:
    weights: list[float]  # of each expert's scores
    threshold: float
    figures: dict[str, float]  # empty when nothing was held out


def calibrate(scores: Floats, shares: Floats) -> Calibration:
    """`scores` is [experts, queries, columns] and `shares`, the truth, is [queries, columns]."""
    experts, queries, columns = scores.shape
    start, chance = np.full(experts, 1 / experts), 1 / columns
    if not queries:
        return Calibration(start.tolist(), abstention_threshold(np.empty(0), chance), {})

    def log_loss(weights: Floats) -> float:
        return float(-(shares * log_softmax(np.tensordot(weights, scores, 1), axis=1)).sum())

    weights = minimize(
        lambda weights: (log_loss(weights) + PULL * np.square(weights - start).sum()) / queries,
        start,
        bounds=[(0.01, None)] * experts,
    ).x
    probabilities = np.exp(log_softmax(np.tensordot(weights, scores, 1), axis=1))
    best, confidences = probabilities.argmax(1), probabilities.max(1)
    right = shares[np.arange(queries), best]
    threshold = abstention_threshold(confidences[(right > 0) & (best < columns - 1)], chance)
    abstained = (confidences <= threshold) | (best == columns - 1)
    figures = {
        "accuracy": float(np.where(abstained, shares[:, -1], right).mean()),
        "abstained": float(abstained.mean()),
        "log_loss": log_loss(weights) / queries,
        "calibration_error": _calibration_error(confidences, right),
    }
    return Calibration(weights.tolist(), threshold, figures)


def abstention_threshold(confidences: Floats, chance: float) -> float:
    """A confidence that at most SACRIFICE of right answers fall under, given the confidences of some.

    So far into the tail a plain quantile is too high half the time. This is its lower confidence bound.
    """
    if not len(confidences):
        return chance + UNMEASURED_MARGIN * (1 - chance)
    in_tail = binom(len(confidences), SACRIFICE)
    if rank := int(in_tail.ppf(DOUBT)):
        return float(np.sort(confidences)[rank - 1])
    # Too few answers to be sure that any is in the tail: go at least half way from chance to the lowest.
    return float(chance + (1 + in_tail.sf(0)) / 2 * (confidences.min() - chance))


def _calibration_error(confidences: Floats, right: Floats) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(confidences * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))
