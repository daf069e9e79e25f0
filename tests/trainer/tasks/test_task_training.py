from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from altquery.errors import BadInput
from altquery.request import PastQuery
from altquery_trainer.tasks.histories import SAMPLED_WINDOWS_PER_PERSON, WINDOW_ROWS, Window, sample_windows
from altquery_trainer.tasks.label import label_tasks
from altquery_trainer.tasks.measures import agreement
from altquery_trainer.tasks.training import train_tasks
from task_examples import NO_CONCEPTS, default_model, encode, log_of, simulated_log

# Only the clock tells these tasks apart, and it runs slower than the default model expects.
BY_TIME = simulated_log(20, share_a_word=False, seconds_in_task=3600, seconds_between_tasks=30 * 86_400)
BY_TEXT = simulated_log(20, share_a_word=True, seconds_in_task=10, seconds_between_tasks=10)


def train(log=None, labelled=None):
    return train_tasks(log, labelled, encode, NO_CONCEPTS, 0)


def finds_the_tasks(model, log):
    rows = log.with_columns(found=label_tasks(model, log, encode))
    return (
        rows.n_unique(["user", "task"]) == rows.n_unique("found") == rows.n_unique(["user", "task", "found"])
    )


@pytest.mark.parametrize("log", [BY_TIME, BY_TEXT])
def test_labels_are_fitted(log):
    model, held_out = train(labelled=log)
    assert finds_the_tasks(model, log)
    assert held_out == {"task pairwise F1": 1, "task F-measure": 1}


def test_a_plain_log_teaches_what_the_default_model_does_not_know():
    assert not finds_the_tasks(default_model(), BY_TIME)
    model, held_out = train(BY_TIME.drop("task"))
    assert finds_the_tasks(model, BY_TIME)
    assert held_out == {}


@pytest.mark.parametrize("missing", [["doc_id"], ["time"], ["user"], ["user", "time", "doc_id"]])
def test_a_log_may_lack_any_signal(missing):
    log = BY_TEXT.drop("task").with_columns(
        pl.lit(None, BY_TEXT.schema[name]).alias(name) for name in missing
    )
    assert finds_the_tasks(train(log)[0], BY_TEXT)


def test_two_labelled_rows_of_nobody_leave_a_sensible_model():
    model, held_out = train(labelled=log_of({"query": ["tent", "tax form"], "task": ["1", "2"]}))
    assert finds_the_tasks(model, BY_TEXT)
    assert held_out == {}


def test_labels_with_no_pair_are_refused():
    with pytest.raises(BadInput, match="two different queries"):
        train(labelled=log_of({"user": ["a", "b"], "query": ["tent", "tents"], "task": ["1", "1"]}))


def test_training_repeats_exactly():
    assert np.array_equal(train(BY_TEXT)[0].weights, train(BY_TEXT)[0].weights)


def test_a_heavy_user_is_sampled():
    log = log_of({"user": "heavy", "query": [f"part {number}" for number in range(20_000)]})
    windows = sample_windows(log, encode, np.random.default_rng(0))
    assert [len(window.queries) for window in windows] == [WINDOW_ROWS] * SAMPLED_WINDOWS_PER_PERSON


def test_task_numbers_follow_the_rows_and_never_cross_people():
    rows = [
        {"user": "a", "query": "lisbon hotels"},
        {"user": "b", "query": "lisbon hotels"},
        {"query": "lisbon hotels"},
        {"user": "a", "query": "sourdough"},
        {"session": "a", "query": "lisbon hotels"},
        {"user": "a", "session": "2", "query": "lisbon hotel"},
        {"user": "a", "tenant": "other", "query": "lisbon hotels"},
    ]
    assert label_tasks(default_model(), log_of(rows), encode).to_list() == [1, 2, None, 3, 4, 1, 5]
    assert label_tasks(default_model(), log_of(rows).clear(), encode).is_empty()


def test_a_long_history_is_labelled_in_windows_of_time():
    times = [datetime(2024, 1, 1) - timedelta(minutes=number) for number in range(WINDOW_ROWS + 2)]
    log = log_of({"user": "a", "time": times, "query": ["tent", "tents"] * (len(times) // 2)})
    assert label_tasks(default_model(), log, encode).to_list() == [1, 1] + [2] * WINDOW_ROWS


def test_measures():
    window = Window({"task": list("xxxyy")}, list(map(PastQuery, "abcdd")), encode("abcdd"))
    assert agreement(window, [[0, 1], [2, 3, 4]]) == pytest.approx(
        {"pairwise_f1": 2 / 5, "f_measure": (4 / 5 + 2 / 3) / 2, "jaccard": 1 / 4, "pair_error_rate": 3 / 6}
    )
