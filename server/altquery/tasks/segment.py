"""Sequential Cut, Graph Cut, and Sequential Cut and Merge (Hua et al., WSDM 2013)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import linkage

from altquery.arrays import Floats, Ints
from altquery.errors import BadInput
from altquery.request import PastQuery
from altquery.tasks.features import Overlaps
from altquery.tasks.history import History
from altquery.tasks.model import TaskModel, similarity

MAX_HISTORY = 2000  # time and memory grow with its square

# A task drifts, so that its ends are unlike. A mean of cubes lets its close pairs count for more.
_MEAN_POWER = 3

Algorithm = Literal["sequential-cut", "graph-cut", "cut-and-merge"]
DEFAULT_ALGORITHM: Algorithm = "cut-and-merge"

Compare = Callable[[Ints, Ints], Floats]  # pairs of text numbers to their similarities


def segment(
    model: TaskModel, queries: Sequence[PastQuery], vectors: Floats, algorithm: Algorithm = DEFAULT_ALGORITHM
) -> list[list[int]]:
    """The indices of each task's queries, ascending. `vectors` holds each query's thought vector."""
    check_history_length(len(queries))
    if len(queries) < 2:
        return [[0]] if queries else []
    history = History.of(queries, vectors, model.concepts)
    labels = ALGORITHMS[algorithm](model, history, partial(similarity, model, Overlaps.of(history)))
    tasks: dict[int, list[int]] = {}
    for index, label in enumerate(labels[history.numbers].tolist()):
        tasks.setdefault(label, []).append(index)
    return list(tasks.values())


def current_task(model: TaskModel, history: Sequence[PastQuery], vectors: Floats) -> list[int]:
    """The indices of the earlier queries that share a task with the last one."""
    last = len(history) - 1
    return next((task[:-1] for task in segment(model, history, vectors) if task[-1] == last), [])


def check_history_length(queries: int) -> None:
    """For callers too, so that they can refuse before computing any vector."""
    if queries > MAX_HISTORY:
        raise BadInput(
            f"A history holds at most {MAX_HISTORY} queries, and this has {queries}. Send it in parts."
        )


def sequential_cut(model: TaskModel, history: History, compare: Compare) -> Ints:
    """Cuts the timeline between unlike neighbours."""
    return _runs(history, compare, model.edge_threshold)


def graph_cut(model: TaskModel, history: History, compare: Compare) -> Ints:
    """Cuts the weak edges of the complete graph. What stays connected is a task."""
    return _cluster(len(history), compare(*history.all_pairs()), "single", model.edge_threshold)


def cut_and_merge(model: TaskModel, history: History, compare: Compare) -> Ints:
    """Cuts the timeline into subtasks, then merges those whose queries are alike on average."""
    subtasks = _runs(history, compare, model.subtask_threshold)
    left, right = history.all_pairs()
    apart = subtasks[left] != subtasks[right]
    between = compare(left[apart], right[apart])
    if not (between > model.threshold).any():
        return subtasks
    similarities = np.ones(len(left))
    similarities[apart] = between
    return _cluster(len(history), similarities**_MEAN_POWER, "average", model.threshold**_MEAN_POWER)


ALGORITHMS: dict[Algorithm, Callable[[TaskModel, History, Compare], Ints]] = {
    "sequential-cut": sequential_cut,
    "graph-cut": graph_cut,
    "cut-and-merge": cut_and_merge,
}


def _runs(history: History, compare: Compare, threshold: float) -> Ints:
    labels = np.arange(len(history))
    before, after = history.timeline[:-1], history.timeline[1:]
    alike = compare(before, after) > threshold
    for one, other in zip(before[alike], after[alike], strict=True):
        labels[labels == labels[other]] = labels[one]
    return labels


def _cluster(texts: int, similarities: Floats, method: str, threshold: float) -> Ints:
    labels = np.arange(texts)
    if (similarities > threshold).any():
        # Merges come closest first, and each makes the cluster with the next free number.
        for merged, (one, other, distance, _) in enumerate(linkage(1 - similarities, method).tolist(), texts):
            if distance >= 1 - threshold:
                break
            labels[(labels == one) | (labels == other)] = merged
    return labels
