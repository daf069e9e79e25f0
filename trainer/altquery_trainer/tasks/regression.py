"""Pairs of queries as examples, and the logistic regression that is fitted to them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from altquery.arrays import Array, Floats
from altquery.tasks.concepts import ConceptTable
from altquery.tasks.features import FAMILIES, FEATURES, Overlaps
from altquery.tasks.history import History
from altquery_trainer.tasks.histories import Window

CLOCK = set(FAMILIES["temporal"]) - {"adjacency"}  # the features that need times
PAIRS_PER_QUERY = 10
PULL = 1.0  # of the starting weights, against evidence in which a query counts a half


@dataclass(frozen=True)
class Pairs:
    features: Floats  # [pairs, FEATURES]
    importance: Floats
    timed: Array
    linked: Array  # whether the two queries share a task label, or a click


@dataclass(frozen=True)
class Regression:
    weights: Floats  # [FEATURES]
    bias: float

    def logits(self, features: Floats) -> Floats:
        return features @ self.weights + self.bias


def _start(bias: float, timing: dict[str, float]) -> Regression:
    weights = timing | {
        "word 1-gram containment": 1,
        "character 3-gram containment": 1,
        "character 4-gram containment": 2,
        "edit similarity": 1,
        "concept cosine": 1,
        "thought cosine": 4,
    }
    return Regression(np.array([weights.get(name, 0) for name in FEATURES], np.float64), bias)


# Round numbers, fitted to no data: a shared subject makes a task, as does a slight likeness within minutes.
TIMED_START = _start(
    -4.5, {"within 10 minutes": 1.5, "within 2 hours": 1, "within a day": 0.5, "adjacency": 0.5}
)
UNTIMED_START = _start(-3.5, {"adjacency": 1.5})


def sample_pairs(
    windows: Sequence[Window], link: str, concepts: ConceptTable, rng: np.random.Generator
) -> Pairs:
    """Pairs within each window. Two queries are linked if they share a value in the column `link`."""
    parts = []
    for window in windows:
        history = History.of(window.queries, window.vectors, concepts)
        left, right = history.all_pairs()
        chosen = rng.permutation(len(left))[: PAIRS_PER_QUERY * len(history)]
        left, right = left[chosen], right[chosen]
        values: list[set[object]] = [set() for _ in range(len(history))]
        for number, value in zip(history.numbers, window.columns[link], strict=True):
            values[number] |= {value} - {None}
        linked = [not values[one].isdisjoint(values[other]) for one, other in zip(left, right, strict=True)]
        # A history counts by its queries and not by its pairs, or the longest would decide alone.
        importance = np.full(len(left), (len(history) - 1) / 2 / max(len(left), 1))
        timed = ~np.isnan(history.seconds[left, right])
        parts.append(
            (Overlaps.of(history).features(left, right).T, importance, timed, np.array(linked, bool))
        )
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def fit_regression(
    features: Floats, same_task: Array, importance: Floats, start: Regression, used: Collection[str]
) -> Regression:
    """Stays near `start` where evidence is thin. No weight is negative: likeness never parts two queries."""
    is_used = np.array([name in used for name in FEATURES])
    inputs = np.column_stack([features[:, is_used], np.ones(len(features))])
    first = np.append(start.weights[is_used], start.bias)

    def loss(point: Floats) -> tuple[float, Floats]:
        logits, moved = inputs @ point, point - first
        value = importance @ (np.logaddexp(0, logits) - same_task * logits) + PULL / 2 * moved @ moved
        return value, (importance * (expit(logits) - same_task)) @ inputs + PULL * moved

    bounds = [(0, None)] * is_used.sum() + [(None, None)]
    best = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    weights = np.zeros(len(FEATURES))
    weights[is_used] = best[:-1]
    return Regression(weights, float(best[-1]))
