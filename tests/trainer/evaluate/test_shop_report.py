"""The whole report, on the demo's bundle and a later simulated log."""

import json
import re
from datetime import timedelta

import ir_measures
import polars as pl
import pytest

from altquery.errors import BadInput, Unavailable
from altquery.hosts.embedded import EmbeddedHost
from altquery_trainer.demo.simulate import simulated_log

LATER = 100


@pytest.fixture(scope="module")
def folder(shop, run_eval, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    simulated_log(1, LATER).with_columns(pl.col("time") + timedelta(days=40)).write_csv(folder / "later.csv")
    logs = ("--log", shop.folder / "log.csv", "--log", folder / "later.csv")
    (folder / "printed").write_text(run_eval(shop.folder / "bundle", *logs, "--sample", 8, "--out", folder))
    return folder


@pytest.fixture(scope="module")
def report(folder):
    return json.loads((folder / "report.json").read_text())


@pytest.fixture
def judged(tmp_path):
    (tmp_path / "queries.csv").write_text("id,query\n1,Sprkinler\n2,qzxv wvvk\n3,television\n")
    (tmp_path / "qrels.txt").write_text("1 0 p101 1\n2 0 p101 1\n3 0 p101 0\n9 0 p101 1\n")
    return "--queries", tmp_path / "queries.csv", "--qrels", tmp_path / "qrels.txt", "--quick"


def test_only_rows_after_the_training_log_are_scored(report):
    counts = {kind: part["searches"] for kind, part in report["search"].items()}
    assert counts["all"] == counts["seen"] + counts["unseen"] == LATER
    assert report["search"]["all"]["judged"] < LATER  # a search with no click still counts when it is empty


def test_altquery_wins(report):
    measures = report["search"]["all"]["measures"]
    assert measures["nDCG@10"]["interval"][0] > 0
    assert measures["Empty"]["after"] < measures["Empty"]["before"]
    assert report["degraded"] == {}


@pytest.mark.parametrize(("name", "side"), [("plain", "before"), ("altquery", "after")])
def test_the_trec_files_give_the_same_figures(folder, report, name, side):
    qrels = list(ir_measures.read_trec_qrels(str(folder / "scored.qrels")))
    run = list(ir_measures.read_trec_run(str(folder / f"{name}.run")))
    for label, measure in {
        "nDCG@10": "nDCG@10",
        "MRR": "RR",
        "MAP@100": "AP@100",
        "Recall@100": "R@100",
    }.items():
        expected = ir_measures.parse_measure(measure).calc_aggregate(qrels, run)
        assert report["search"]["all"]["measures"][label][side] == pytest.approx(expected)


def test_a_source_alone_has_no_help_from_the_others(report):
    assert report["sources"]["unseen"]["neighbours"]["alone"]["change"] > 0
    assert report["sources"]["unseen"]["clicks"]["alone"]["change"] == 0  # they have none


def test_the_drift_bins_add_up(report):
    *bins, total = (row["plain_feedback"] for row in report["drift"])
    for count in ("queries", "helped", "hurt"):
        assert sum(each[count] for each in bins) == total[count]


def test_context_and_suggestions_are_scored(report):
    assert report["context"].keys() == {"recent queries", "category boost"}
    assert report["suggestions"]["seen"]["mrr"] > report["suggestions"]["unseen"]["mrr"]


def test_the_terminal_shows_every_table(folder):
    printed = (folder / "printed").read_text()
    for title in ("Unseen queries", "Sources on seen", "What context adds", "Blind feedback", "Suggestions"):
        assert title in printed


def test_the_page_has_plots_and_loads_nothing(folder):
    page = (folder / "report.html").read_text()
    assert all(shape in page for shape in ("<polygon", "<rect", "<polyline", "Biggest wins"))
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", page)


def test_judged_queries(shop, run_eval, judged):
    report = run_eval(shop.folder / "bundle", *judged, "--json")
    found = report["search"]["all"]
    assert (found["searches"], found["judged"]) == (3, 2)
    assert [found["measures"]["Empty"][side] for side in ("before", "after")] == pytest.approx([2 / 3, 1 / 3])
    assert not report["sources"] and not report["drift"]


def test_degraded_answers_are_reported(shop, run_eval, judged, monkeypatch):
    async def fail(*_):
        raise Unavailable("The model is gone.")

    monkeypatch.setattr(EmbeddedHost, "infer", fail)
    assert "encoder left out" in run_eval(shop.folder / "bundle", *judged)


@pytest.mark.parametrize(
    ("qrels", "message"), [("1,p101,1\n", "lines of query id"), ("7 0 p101 1\n", "no relevant document")]
)
def test_unusable_judgments_are_refused(shop, run_eval, judged, tmp_path, qrels, message):
    (tmp_path / "qrels.txt").write_text(qrels)
    with pytest.raises(BadInput, match=message):
        run_eval(shop.folder / "bundle", *judged)


def test_wrong_options_are_refused(shop, run_eval, judged):
    for arguments, message in [
        ((), "nothing to score"),
        (judged[:2], "go together"),
        ((*judged, "--log", shop.folder / "log.csv"), "not both"),
        ((*judged, "--out", shop.folder / "bundle"), "holds a bundle"),
    ]:
        with pytest.raises(BadInput, match=message):
            run_eval(shop.folder / "bundle", *arguments)
