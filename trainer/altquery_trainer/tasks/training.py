"""Fits the similarity to task labels, or to a log's own signals."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from altquery.errors import BadInput
from altquery.tasks.concepts import ConceptTable
from altquery.tasks.features import FEATURES
from altquery.tasks.model import TaskModel
from altquery.tasks.segment import segment
from altquery_trainer.tasks.histories import Encode, Window, sample_windows
from altquery_trainer.tasks.measures import agreement, mean_agreement
from altquery_trainer.tasks.regression import (
    CLOCK,
    TIMED_START,
    UNTIMED_START,
    Pairs,
    Regression,
    fit_regression,
    sample_pairs,
)
from altquery_trainer.tasks.signals import guess_pairs

# Below a half: joining an uncertain pair costs F-measure less than parting it.
THRESHOLD = 0.4
EDGE_THRESHOLD = 0.55
SUBTASK_THRESHOLD = 0.8
HELD_OUT_ONE_IN = 5
FEWEST_PEOPLE = 10  # with fewer, a held-out figure or a log's signals would be noise


def train_tasks(
    log: pl.DataFrame | None, labelled: pl.DataFrame | None, encode: Encode, concepts: ConceptTable, seed: int
) -> tuple[TaskModel, dict[str, float]]:
    """The model, and with labels its figures on people that a second fit did not see.

    `encode` must not have learned from the labels: its cosine would seem far surer than it is on new queries.
    """
    rng = np.random.default_rng(seed)
    if labelled is not None:
        # Rows that name nobody are taken as one history.
        user = pl.coalesce("user", pl.when(pl.col("session").is_null()).then(pl.lit("")))
        windows = sample_windows(labelled.with_columns(user), encode, rng)
        if not windows:
            raise BadInput("--tasks has nothing to learn from. Label two different queries of the same user.")
        model = fit_model(sample_pairs(windows, "task", concepts, rng), concepts)
        return model, _held_out(windows, concepts, rng)
    windows = [] if log is None else sample_windows(log, encode, rng)
    if len(_people(windows)) < FEWEST_PEOPLE:
        return _model(TIMED_START, UNTIMED_START, concepts), {}
    return fit_model(guess_pairs(windows, concepts, rng), concepts), {}


def fit_model(pairs: Pairs, concepts: ConceptTable, used: Collection[str] = FEATURES) -> TaskModel:
    timed = fit_regression(pairs.features, pairs.linked, pairs.importance * pairs.timed, TIMED_START, used)
    untimed = fit_regression(pairs.features, pairs.linked, pairs.importance, UNTIMED_START, set(used) - CLOCK)
    return _model(timed, untimed, concepts)


def _model(timed: Regression, untimed: Regression, concepts: ConceptTable) -> TaskModel:
    weights = np.array([timed.weights, untimed.weights], np.float32)
    biases = np.array([timed.bias, untimed.bias], np.float32)
    return TaskModel(weights, biases, THRESHOLD, EDGE_THRESHOLD, SUBTASK_THRESHOLD, concepts)


def _held_out(
    windows: Sequence[Window], concepts: ConceptTable, rng: np.random.Generator
) -> dict[str, float]:
    people = _people(windows)
    if len(people) < FEWEST_PEOPLE:
        return {}
    unseen = set(people[::HELD_OUT_ONE_IN])
    training = [window for window in windows if window.columns["person"] not in unseen]
    model = fit_model(sample_pairs(training, "task", concepts, rng), concepts)
    figures = mean_agreement(
        [agreement(w, segment(model, w.queries, w.vectors)) for w in windows if w.columns["person"] in unseen]
    )
    return {"task pairwise F1": figures["pairwise_f1"], "task F-measure": figures["f_measure"]}


def _people(windows: Sequence[Window]) -> list[int]:
    return list(dict.fromkeys(window.columns["person"] for window in windows))
