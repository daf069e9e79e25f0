from datetime import datetime, timedelta

import polars as pl
import pytest

from altquery_trainer.clean.people import mark_public, once_per_person
from altquery_trainer.clean.recency import recency
from altquery_trainer.index.snapshot import Document
from altquery_trainer.index.top_results import SCHEMA
from altquery_trainer.pairs.cold_start import NO_QUERIES
from altquery_trainer.pairs.mine import PairMiner
from altquery_trainer.pairs.sessions import query_stream
from altquery_trainer.read.rows import SCHEMA as LOG
from altquery_trainer.weights.held_out import hold_out
from harness import train_small

START = datetime(2024, 5, 1)
COLUMNS = LOG | {
    "document": pl.Int32,
    "task": pl.Int64,
    "session_number": pl.Int64,
    "weight": pl.Float64,
    "recency": pl.Float64,
}
DOCUMENTS = [Document(title, [title.split()], [], []) for title in ("back to the future", "jaws")]


def log(*rows, min_users=3):
    filled = [{"tenant": "", "weight": 1.0, "recency": 1.0} | row for row in rows]
    return mark_public(pl.DataFrame(filled, schema=COLUMNS), min_users)


def mined(rows, strategy, results=(), synonyms=None):
    miner = PairMiner(
        DOCUMENTS, NO_QUERIES, pl.DataFrame(list(results), SCHEMA, orient="row"), synonyms or {}, 0
    )
    return set(miner.mine(rows).filter(strategy=strategy).select("source", "target").iter_rows())


def click(query, document, **more):
    return {"query": query, "document": document, "doc_id": str(document), **more}


def test_clicks_pair_a_query_with_the_title_and_with_its_tenants_other_queries():
    rows = log(
        click("zemeckis movie", 0), click("delorean", 0), click("shark", 1), click("marty", 0, tenant="other")
    )
    assert ("zemeckis movie", "back to the future") in mined(rows, "clicked titles")
    assert {frozenset(pair) for pair in mined(rows, "shared clicks")} == {
        frozenset(["zemeckis movie", "delorean"])
    }
    assert {source for source, _ in mined(rows, "typos")} - set(rows["query"])


def test_a_click_from_1970_spoils_no_weight():
    rows = log(click("shark", 1, time=datetime(1970, 1, 1)), click("delorean", 0, time=START))
    pairs = PairMiner(DOCUMENTS, NO_QUERIES, SCHEMA.to_frame(), {}, 0).mine(
        rows.with_columns(recency(rows, 14))
    )
    assert pairs["weight"].is_finite().all()


def test_top_results_stand_in_for_clicks():
    rows, results = log({"query": "shark"}, {"query": "amity"}), [("", "shark", 1), ("", "amity", 1)]
    assert mined(rows, "top titles", results) == {("shark", "jaws"), ("amity", "jaws")}
    assert {frozenset(pair) for pair in mined(rows, "shared results", results)} == {
        frozenset(["shark", "amity"])
    }


def test_a_reformulation_stays_within_its_task_and_window():
    def typed(query, minutes, task):
        return {"query": query, "user": "u", "time": START + timedelta(minutes=minutes), "task": task}

    rows = log(
        typed("time film", 0, 1),
        typed("pizza", 1, 2),
        typed("time travel film", 2, 1),
        typed("delorean", 90, 1),
    )
    assert mined(rows, "reformulations") == {("time film", "time travel film")}


def test_shared_terms_see_through_synonyms():
    rows, synonyms = (
        log({"query": "sofa bed"}, {"query": "couch cover"}, {"query": "couch"}),
        {"couch": ["sofa"], "sofa": ["couch"]},
    )
    assert not any("sofa bed" in pair for pair in mined(rows, "shared terms"))
    assert any(
        "sofa bed" in pair
        for pair in mined(log({"query": "sofa bed"}, {"query": "couch bed xl"}), "shared terms", (), synonyms)
    )
    assert ("couch cover", "sofa cover") in mined(rows, "synonyms", (), synonyms)


@pytest.mark.parametrize(
    ("rows", "public"),
    [
        ([{"user": name} for name in "abc"], True),
        (
            [{"user": "a", "session": name, "time": START + timedelta(n)} for n, name in enumerate("abc")],
            False,
        ),
        ([{"session": name} for name in "abc"], True),
        ([{"time": START + timedelta(days)} for days in range(3)], True),
        ([{"time": START + timedelta(hours=hours)} for hours in range(20)], False),
        ([{"user": "a"}, {"session": "b"}, {"time": START}], False),
        ([{"user": name, "tenant": name} for name in "abc"], False),
        ([{"count": 3.0}], True),
        ([{}] * 50, False),
    ],
)
def test_a_query_is_public_once_three_people_typed_it(rows, public):
    assert set(log(*({"query": "q"} | row for row in rows))["public"]) == {public}


def test_a_private_query_trains_once_for_each_person():
    assert len(once_per_person(log(*[{"query": "q", "user": "a"}] * 50, *[{"query": "r"}] * 50))) == 2
    session = [{"query": query, "user": "a", "session_number": 1} for query in "abab"]
    assert query_stream(log(*session, {"query": "c"})) == [["a", "b"], ["c"]]


def test_the_latest_rows_are_held_out_or_else_whole_queries():
    earlier, later = hold_out(log(*(click("q", 0, time=START + timedelta(hours=n)) for n in range(100))), 0)
    assert (len(earlier), len(later)) == (75, 25) and earlier["time"].max() < later["time"].min()
    earlier, later = hold_out(log(*(click(f"q{n // 2}", n % 2) for n in range(200))), 0)
    assert len(later) == 50 and not set(earlier["query"]) & set(later["query"])


def test_a_log_without_clicks_learns_from_the_indexs_top_results(shop, tmp_path):
    rows = [{"query": query} for query in ("velvet sofa", "sofa", "cordless drill")]
    bundle = train_small(shop.cluster, tmp_path, rows, index=shop.bundle.parts.target.index)
    assert bundle.report.pairs["top titles"] >= 5 and bundle.report.pairs["documents"] > 1000
