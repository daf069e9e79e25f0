"""From the experts' scores on held-out queries to honest confidences, and the point at which to abstain."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from altquery.arrays import Floats

# Abstaining may cost this share of the right answers.
SACRIFICE = 0.005
# With few held-out queries, the experts' weights stay near their start.
PULL = 2.0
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
    """The confidence that only SACRIFICE of right answers fall under, given the confidences of some."""
    rank = SACRIFICE * (len(confidences) + 1)
    if rank >= 1:
        return float(np.quantile(confidences, SACRIFICE, method="weibull"))
    # Too few answers to see that far into the tail: go part of the way from chance to the lowest.
    return float(chance + np.sqrt(rank) * (confidences.min(initial=1) - chance))


def _calibration_error(confidences: Floats, right: Floats) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(confidences * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))
