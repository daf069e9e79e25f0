import uuid
from datetime import datetime

import polars as pl
import pytest
from opensearchpy import OpenSearch

from altquery.bundle.shelf import publish
from altquery.bundle.store import read_bundle
from altquery.settings import ClusterSettings
from altquery_trainer import retrain as module
from altquery_trainer.retrain import NotPublished
from commands import invoke
from harness import add_documents

SLANG = {"telly": "tv", "couch": "sofa"}


def days(first, last, slang=SLANG):
    return [
        {"time": datetime(2025, 5, day, 10), "user": f"{query}{day}", "query": query, "doc_id": document}
        for day in range(first, last + 1)
        for query, document in slang.items()
    ]


@pytest.fixture(scope="module")
def retrain(opensearch_url):
    index = f"altquery-test-{uuid.uuid4().hex}"

    def run(store, rows, index=index):
        pl.DataFrame(rows).write_csv(log := store.with_name("log.csv"))
        quick = ("--effort", 0.001, "--hidden-size", 16, "--pretrained", "none")
        return invoke(
            "retrain", store, "--log", log, "--index", index, "--opensearch", opensearch_url, *quick
        )

    documents = [{"id": "tv", "title": "Small television"}, {"id": "sofa", "title": "Corner sofa"}]
    add_documents(ClusterSettings(opensearch_url), index, documents)
    yield run
    with OpenSearch(opensearch_url) as client:
        client.indices.delete(index=index)


@pytest.fixture(scope="module")
def first(retrain, tmp_path_factory):
    """What a first run, on days 1 to 8, published to an empty store."""
    store = tmp_path_factory.mktemp("first") / "store"
    assert "Published" in retrain(store, days(1, 8))
    return store / "current"


@pytest.fixture
def store(first, tmp_path):
    publish(first, tmp_path / "store")
    return tmp_path / "store"


def test_a_candidate_that_is_no_worse_is_trained_on_every_row_and_published(retrain, store, monkeypatch):
    def watched(*arguments):
        scored.extend(arguments)
        return contest(*arguments)

    scored, contest = [], module.contest
    monkeypatch.setattr(module, "contest", watched)
    shown = retrain(store, days(1, 12) + days(11, 12, {"gogglebox": "tv"}) + days(9, 10, {"settee": "sofa"}))
    published = read_bundle(store / "current")
    assert published.id in shown and published.report.log_end.day == 12
    serving, trial, searches, *_ = scored
    assert (serving.report.log_end.day, trial.report.log_end.day) == (8, 10)
    assert sorted(each.request.query for each in searches) == sorted(2 * [*SLANG, "gogglebox"])


def test_a_worse_candidate_is_refused_with_figures(retrain, store, first):
    crossed = days(1, 10, {"telly": "sofa", "couch": "tv"})  # an export whose ids went wrong for a time
    with pytest.raises(NotPublished, match=r"nDCG@10 on 4 searches: 1.000 -> 0\.\d+, -0\.\d+"):
        retrain(store, crossed + days(11, 12))
    assert [folder.name for folder in (store / "bundles").iterdir()] == [read_bundle(first).id]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (days(1, 8), {}, "No row of the log is new"),
        (days(3, 8), {}, "No row of the log is new"),
        (days(1, 8) + days(9, 12, {"telly": "deleted"}), {}, "None of the newest searches has a click"),
        (days(1, 12), {"index": ""}, "trained with --index"),
    ],
)
def test_a_candidate_that_cannot_be_compared_is_refused(retrain, store, rows, options, cause):
    with pytest.raises(NotPublished, match=cause):
        retrain(store, rows, **options)
