from datetime import datetime, timedelta

import polars as pl
import pytest

from altquery_trainer.clean.log import clean
from altquery_trainer.clean.recency import recency
from altquery_trainer.read.log import Log
from altquery_trainer.read.rows import SCHEMA

NOON = datetime(2024, 5, 1, 12)


def row(query, user=None, second=None, **fields):
    time = None if second is None else NOON + timedelta(seconds=second)
    return {"query": query, "user": user, "time": time, "tenant": "", **fields}


def cleaned(*rows):
    return clean(Log(pl.DataFrame(rows, schema=SCHEMA), {}, {}))


def queries(log):
    return log.rows["query"].to_list()


def test_wildcards():
    log = cleaned(*map(row, ["*", "*:*", "title:*", "%", "2*4 stud", "c++"]))
    assert (queries(log), log.skipped) == (["2*4 stud", "c++"], {"wildcards": 4})


def test_sorted_by_user_and_time_and_otherwise_in_file_order():
    log = cleaned(row("e"), row("c", "v", 0), row("b", "u", 60), row("d", "v"), row("a", "u", 0), row("a"))
    assert queries(log) == ["a", "b", "c", "d", "e", "a"]


def test_duplicate_events():
    one, other = row("sofa", "u", 0, doc_id="1"), row("sofa", "u", 0, doc_id="2")
    log = cleaned(row("sofa", "u", 0), one, other, one, row("sofa", "v", 0, doc_id="1"))
    assert (log.rows["doc_id"].to_list(), log.skipped) == (["1", "2", "1"], {"duplicate events": 2})


def test_identical_rows_with_no_user_or_time_are_separate_searches():
    assert (
        cleaned(*[row("sofa"), row("sofa", "u"), row("sofa", None, 0), row("a", "v", 0)] * 2).rows.height == 7
    )


def test_half_typed_prefixes():
    typing = [row("s", "u", 0), row("sof", "u", 1), row("sofa", "u", 2), row("sofa bed", "u", 40)]
    clicked = [row("lamp", "v", 0, doc_id="1"), row("lamp shade", "v", 2), row("lamp shades", "w", 3)]
    log = cleaned(*typing, *clicked)
    assert queries(log) == ["sofa", "sofa bed", "lamp", "lamp shade", "lamp shades"]
    assert log.skipped == {"half-typed prefixes": 2}


def test_dates_alone_make_nobody_fast():
    midnight = -12 * 3600
    assert (
        cleaned(*(row("a" * n, "u", midnight) for n in range(1, 100)), row("b", "v", midnight)).skipped == {}
    )


def test_bots_go_and_heavy_users_stay():
    scraper = [row(f"item {n}!", "scraper", n) for n in range(40)]
    monitor = [row("ping", "monitor", 60 * n) for n in range(600)]
    heavy = [row(f"part {n}!", "heavy", 600 * n) for n in range(900)]
    clicker = [row("sofa", "clicker", n, doc_id=str(n)) for n in range(100)]
    log = cleaned(*scraper, *monitor, *heavy, *clicker)
    assert (set(log.rows["user"]), log.skipped) == ({"heavy", "clicker"}, {"bots": 640})


def test_an_id_that_everyone_shares_is_not_a_bot():
    assert cleaned(*(row(f"item {n}!", "frontend", n) for n in range(100))).skipped == {}


def test_sessions():
    log = cleaned(
        row("a", "u", 0),
        row("b", "u", 1799),
        row("c", "u", 3599),
        row("d", "u", 3700, tenant="other"),
        row("e", "u"),
        row("f", "v", 0, session="1"),
        row("g", "v", 9000, session="1"),
        row("h", "w", 0, session="1"),
        row("i", session="2"),
        row("j", None, 0),
    )
    assert log.rows["session_number"].to_list() == [0, 0, 1, 2, None, 3, 3, 4, 5, None]


def test_weights():
    log = cleaned(row("a"), row("b", count=5), row("c", count=5, position=4), row("d", position=900))
    assert log.rows["weight"].to_list() == [1, 5, 10, 4]


@pytest.mark.parametrize("stray", [None, datetime(2099, 1, 1), NOON + timedelta(days=400)])
def test_recency_ignores_a_stray_time(stray):
    rows = pl.DataFrame({"time": [NOON - timedelta(days=60), NOON - timedelta(days=30), NOON, stray]})
    assert rows.select(recency(rows, 30)).to_series().to_list() == [0.25, 0.5, 1, 1]


def test_recency_with_no_times():
    rows = cleaned(row("a"), row("b")).rows
    assert rows.select(recency(rows, 30)).to_series().to_list() == [1, 1]
