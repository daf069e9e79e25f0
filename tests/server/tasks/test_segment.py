import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from altquery.errors import BadInput
from altquery.request import PastQuery
from altquery.tasks.history import History
from altquery.tasks.segment import ALGORITHMS, MAX_HISTORY, current_task, cut_and_merge, graph_cut, segment
from task_examples import default_model, encode

MODEL = default_model()
HOUR = 3600
INTERLEAVED = [
    "lisbon hotels",
    "lisbon hotels cheap",
    "sourdough starter",
    "lisbon hotel",
    "sourdough starters",
]


def hourly(texts):
    return [PastQuery(text, number * HOUR) for number, text in enumerate(texts)]


def tasks_of(queries, algorithm="cut-and-merge"):
    return segment(MODEL, queries, encode([query.text for query in queries]), algorithm)


@pytest.mark.parametrize("algorithm", ["graph-cut", "cut-and-merge"])
def test_interleaved_tasks_are_found(algorithm):
    assert tasks_of(hourly(INTERLEAVED), algorithm) == [[0, 1, 3], [2, 4]]


def test_sequential_cut_compares_only_neighbours():
    assert tasks_of(hourly(INTERLEAVED), "sequential-cut") == [[0, 1], [2], [3], [4]]


def test_neighbours_are_neighbours_in_time():
    queries = hourly(INTERLEAVED)
    assert tasks_of([queries[i] for i in (1, 4, 2, 0, 3)], "sequential-cut") == [[0, 3], [1], [2], [4]]


@pytest.mark.parametrize("times", [[None] * 5, [0, None, 2 * HOUR, float("nan"), float("inf")]])
def test_times_may_be_missing(times):
    assert tasks_of(list(map(PastQuery, INTERLEAVED, times))) == [[0, 1, 3], [2, 4]]


@pytest.mark.parametrize(("seconds", "expected"), [(20, [[0, 1]]), (30 * 24 * HOUR, [[0], [1]])])
def test_a_slight_likeness_is_enough_only_within_minutes(seconds, expected):
    assert tasks_of([PastQuery("lisbon tram map", 0), PastQuery("porto train map", seconds)]) == expected


def test_a_repeat_is_in_the_task_of_its_first_use():
    assert tasks_of(hourly(["Tax Form", "zebra", "tax  form"]), "sequential-cut") == [[0, 2], [1]]


def test_one_bridging_query_chains_graph_cut_but_not_cut_and_merge():
    history = History.of(hourly("abcd"), encode("abcd"), MODEL.concepts)
    alike = np.array([[1, 0.9, 0, 0], [0.9, 1, 0.6, 0], [0, 0.6, 1, 0.9], [0, 0, 0.9, 1]])
    assert len(set(graph_cut(MODEL, history, lambda left, right: alike[left, right]))) == 1
    a, b, c, d = cut_and_merge(MODEL, history, lambda left, right: alike[left, right])
    assert a == b != c == d


@given(
    st.lists(
        st.builds(PastQuery, st.text() | st.sampled_from(INTERLEAVED), st.none() | st.floats(-1e12, 1e12)),
        max_size=9,
    ),
    st.sampled_from(list(ALGORITHMS)),
)
@pytest.mark.filterwarnings("error")
def test_each_index_is_in_exactly_one_task(queries, algorithm):
    tasks = tasks_of(queries, algorithm)
    assert all(tasks)
    assert sorted(index for task in tasks for index in task) == list(range(len(queries)))


def test_a_long_history_is_split_by_subject():
    rng = random.Random(0)
    subjects = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=16)) for _ in range(100)]
    queries = [PastQuery(f"{subjects[i % 100]} {i // 100}", i * 24 * HOUR) for i in range(1000)]
    assert tasks_of(queries) == [list(range(first, 1000, 100)) for first in range(100)]


def test_too_long_a_history_is_refused_before_any_vector_is_read():
    with pytest.raises(BadInput, match=f"at most {MAX_HISTORY}"):
        segment(MODEL, [PastQuery("a")] * (MAX_HISTORY + 1), np.empty((0, 128)))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [(INTERLEAVED, [2]), (INTERLEAVED[:4], [0, 1]), (INTERLEAVED[:3], []), (["alone"], []), ([], [])],
)
def test_current_task(texts, expected):
    assert current_task(MODEL, hourly(texts), encode(texts)) == expected


def test_the_threshold_is_the_models():
    model = replace(MODEL, threshold=0.001)
    assert segment(model, hourly(INTERLEAVED), encode(INTERLEAVED)) == [[0, 1, 2, 3, 4]]
