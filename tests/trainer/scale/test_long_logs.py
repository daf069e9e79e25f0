"""What acts only on long logs, here with its limits lowered."""

from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from altquery.request import PastQuery
from altquery.tasks.segment import segment
from altquery_trainer import shards
from altquery_trainer.clean.clicks import resolve_clicks
from altquery_trainer.clean.log import clean
from altquery_trainer.clean.people import mark_public
from altquery_trainer.index.top_results import SCHEMA
from altquery_trainer.inputs import log_digest
from altquery_trainer.pairs import mine, sessions
from altquery_trainer.pairs.cold_start import NO_QUERIES
from altquery_trainer.read.log import read_logs
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.tables.past_queries import build_past_queries
from altquery_trainer.tasks import histories, long_log
from task_examples import default_model, encode, log_of, simulated_log

START = datetime(2024, 5, 1)


@pytest.fixture(scope="module")
def rows(shop):
    cleaned = clean(read_logs([shop.folder / "log.csv"], ReadSettings())).rows
    resolved = resolve_clicks(cleaned, list(shop.bundle.parts.documents.ids), {})
    return mark_public(resolved, 3).with_columns(task="session_number", recency=1.0)


def test_shards_change_no_result(rows, monkeypatch):
    def results():
        past = build_past_queries(rows, encode, 14)
        return (
            mark_public(rows, 3)["public"].to_list(),
            log_digest(rows),
            sorted(sessions.reformulations(rows).rows()),
            sessions.query_stream(rows),
            [links.offsets.tolist() for links in (past.clicks, past.rewrites, past.clicked.queries)],
            past.click_counts.tolist(),
        )

    whole = results()
    monkeypatch.setattr(shards, "SHARD_ROWS", len(rows) // 7)
    assert len(shards.in_shards(rows, "query", lambda shard: shard.select(pl.len()))) >= 7
    assert all(whole) and results() == whole


def test_thinned_pairs_keep_the_heaviest_and_each_strategys_share(rows, monkeypatch):
    miner = mine.PairMiner([], NO_QUERIES, SCHEMA.to_frame(), {}, 0)
    rows = rows.with_columns(document=pl.lit(None, pl.Int32))
    whole = miner.mine(rows).filter(strategy="shared clicks")
    monkeypatch.setattr(mine, "MOST_PAIRS", len(whole) // 2)
    thinned = miner.mine(rows).filter(strategy="shared clicks")
    assert len(thinned) == len(whole) // 2
    assert thinned["weight"].sum() == pytest.approx(whole["weight"].sum())
    assert set(whole.top_k(20, by="weight").select("source", "target").rows()) <= set(
        thinned.select("source", "target").rows()
    )
    light = pl.col("source").is_in(rows.filter(~pl.col("public"))["query"].implode())
    assert thinned.filter(light)["weight"].sum() == pytest.approx(
        whole.filter(light)["weight"].sum(), rel=0.3
    )


def test_the_char_lstm_gets_a_sample_of_whole_sessions(rows, monkeypatch):
    whole = sessions.query_stream(rows)
    monkeypatch.setattr(sessions, "MOST_STREAMED", len(rows) // 4)
    sample = sessions.query_stream(rows)
    assert len(sample) == pytest.approx(len(whole) / 4, rel=0.2)
    assert set(map(tuple, sample)) <= set(map(tuple, whole))


def test_the_task_model_is_fitted_to_whole_histories_of_some_people(monkeypatch):
    monkeypatch.setattr(histories, "SAMPLED_FROM", 600)
    monkeypatch.setattr(histories, "FEWEST_TO_SAMPLE", 10)
    log = simulated_log(200, share_a_word=True, seconds_in_task=30, seconds_between_tasks=30)
    windows = histories.sample_windows(log, encode, np.random.default_rng(0))
    assert 30 < len(windows) < 70 and {len(window.queries) for window in windows} == {12}


@pytest.mark.parametrize("seconds", [20, 400, None])
def test_steps_are_judged_as_segment_judges_two_queries(rows, shop, seconds):
    model, texts = shop.bundle.parts.tasks, sorted(set(rows["query"]))[:300]
    steps = [*pairwise(texts), *zip(texts[:50], texts[:-51:-1], strict=True)]
    times = [START, START + timedelta(seconds=seconds)] if seconds else [None, None]
    log = log_of(
        [
            {"user": str(user), "tenant": "", "query": query, "time": time}
            for user, step in enumerate(steps)
            for query, time in zip(step, times, strict=True)
        ]
    )
    first, second = long_log.link_steps(model, log, encode).to_numpy().reshape(-1, 2).T
    expected = [
        len(segment(model, list(map(PastQuery, step, [seconds and 0, seconds])), encode(step))) == 1
        for step in steps
    ]
    assert (first == second).tolist() == expected and 0 < sum(expected) < len(steps)
    assert (first[1:] != second[:-1]).all()


def test_the_steps_that_most_people_took_are_judged_first(monkeypatch):
    monkeypatch.setattr(long_log, "MOST_STEPS", 1)
    steps = [("red tent", "red tents"), ("blue kettle", "blue kettles"), ("red tent", "red tents")]
    log = log_of([{"user": str(n), "tenant": "", "query": q} for n, step in enumerate(steps) for q in step])
    assert long_log.link_steps(default_model(), log, encode).to_list() == [1, 1, 2, 3, 4, 4]
