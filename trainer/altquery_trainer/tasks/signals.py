"""Guesses which pairs of a log share a task, with no labels.

Text and timing teach each other. Queries that share a click, or follow each other within minutes, show
how the texts of one task differ from those of strangers. The texts then show how fast tasks change.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from altquery.arrays import Floats
from altquery.request import PastQuery
from altquery.tasks.concepts import ConceptTable
from altquery.tasks.features import FAMILIES, FEATURES
from altquery_trainer.tasks.histories import Window
from altquery_trainer.tasks.regression import TIMED_START, Pairs, fit_regression, sample_pairs

CROWDS = 100
CROWD_SIZE = 20
ROUNDS = 5  # of expectation-maximisation

_TIMING = FAMILIES["temporal"]
_TEXT_START = replace(TIMED_START, bias=-2)  # for classes of equal size
_TEXT = [name for name in FEATURES if name not in _TIMING]


def guess_pairs(windows: Sequence[Window], concepts: ConceptTable, rng: np.random.Generator) -> Pairs:
    """Pairs whose `linked` is the probability that they share a task."""
    pairs = sample_pairs(windows, "click", concepts, rng)
    strangers = sample_pairs(_crowds(windows, rng), "click", concepts, rng)
    evidence = _text_evidence(pairs, strangers)
    chances = expit(evidence - 2)  # at first, as if one pair in eight shared a task
    for _ in range(ROUNDS):
        timing = fit_regression(pairs.features, chances, pairs.importance, TIMED_START, _TIMING)
        chances = np.where(pairs.linked, 1, expit(evidence + timing.logits(pairs.features)))
    return replace(pairs, linked=chances)


def _text_evidence(pairs: Pairs, strangers: Pairs) -> Floats:
    """The log of how much likelier each pair's texts are within a task than between strangers."""
    adjacent, recent = (
        pairs.features[:, FEATURES.index(name)] for name in ("adjacency", "within 10 minutes")
    )
    close = pairs.linked | ((adjacent == 1) & ((recent > 0.5) | ~pairs.timed))
    importance = pairs.importance[close]
    balanced = np.full(len(strangers.features), importance.sum() / len(strangers.features))
    text = fit_regression(
        np.concatenate([pairs.features[close], strangers.features]),
        np.arange(len(importance) + len(balanced)) < len(importance),
        np.append(importance, balanced),
        _TEXT_START,
        _TEXT,
    )
    return text.logits(pairs.features)


def _crowds(windows: Sequence[Window], rng: np.random.Generator) -> list[Window]:
    """Made-up histories, in which each query is another person's."""
    people = list({window.columns["person"]: window for window in windows}.values())
    crowds = []
    for _ in range(CROWDS):
        members = [people[number] for number in rng.permutation(len(people))[:CROWD_SIZE]]
        picks = [(member, rng.integers(len(member.queries))) for member in members]
        queries = [PastQuery(member.queries[row].text) for member, row in picks]
        vectors = np.array([member.vectors[row] for member, row in picks])
        crowds.append(Window({"click": [None] * len(picks)}, queries, vectors))
    return crowds
