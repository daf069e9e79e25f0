"""Which rows are scored, and what the report may show of them."""

import uuid

import polars as pl
import pytest
from opensearchpy import OpenSearch

from altquery.errors import BadInput, NotTrained
from altquery.settings import ClusterSettings
from altquery_trainer.evaluate.searches import from_log
from harness import add_documents, train_small

HOSTILE = "<img src=x onerror=alert(1)> television"
TENANTS = ("--tenant-column", "shop", "--quick")


def click(day, user, query, sku, shop="north"):
    return {"time": f"2025-05-{day:02}T10:00:00", "user": user, "query": query, "doc_id": sku, "shop": shop}


ROWS = [
    *(click(day, f"u{day}", "telly", "tv-1") for day in range(1, 9)),
    *(click(day, f"v{day}", "couch", "sofa-1") for day in range(1, 9)),
    click(2, "w", "gogglebox", "tv-1"),
    click(9, "x", "zapper", "tv-1"),
]


@pytest.fixture(scope="module")
def folder(opensearch_url, tmp_path_factory):
    """A bundle that keeps tenants apart, on an index whose logged ids are a field."""
    folder, index = tmp_path_factory.mktemp("tenants"), f"altquery-test-{uuid.uuid4().hex}"
    cluster = ClusterSettings(opensearch_url)
    documents = [
        {"id": 1, "sku": "tv-1", "shop": "north", "title": HOSTILE},
        {"id": 2, "sku": "sofa-1", "shop": "north", "title": "Corner sofa"},
        {"id": 3, "sku": "tv-2", "shop": "south", "title": "Small television"},
    ]
    add_documents(cluster, index, documents)
    train_small(cluster, folder, ROWS, index=index, field=("title",), id_field="sku", tenant_column="shop")
    yield folder
    with OpenSearch(opensearch_url) as client:
        client.indices.delete(index=index)


def scored(run_eval, folder, out, rows):
    pl.DataFrame(rows).write_csv(out / "log.csv")
    return run_eval(folder / "bundle", "--log", out / "log.csv", *TENANTS, "--json", "--out", out)


def test_its_own_log_is_scored_by_a_bundle_that_never_saw_the_end(run_eval, folder):
    report = run_eval(folder / "bundle", "--log", folder / "log.csv", *TENANTS, "--json")
    assert "temporary bundle" in report["method"][0]
    # The bundle itself knows the last day's query, and would find its click.
    assert report["search"]["unseen"]["searches"] == 1
    assert report["search"]["seen"]["measures"]["MRR"]["after"] == 1


def test_without_times_only_new_queries_are_scored(run_eval, folder, tmp_path):
    rows = [{"query": query, "doc_id": "tv-1", "shop": "north"} for query in ("telly", "big television")]
    report = scored(run_eval, folder, tmp_path, rows)
    assert "1 of 2 rows" in report["method"][0]
    assert report["search"]["all"]["measures"]["MRR"]["before"] == 1


def test_a_hostile_title_is_text_and_a_private_query_is_not_named(run_eval, folder, tmp_path):
    # Too few people for either query to be public here, but the training log made the first so.
    rows = [*(click(20, user, "telly", "tv-1") for user in "ab"), click(20, "w", "gogglebox", "tv-1")]
    report = scored(run_eval, folder, tmp_path, rows)
    assert [win["query"] for win in report["biggest_wins"]] == ["telly", None]
    page = (tmp_path / "report.html").read_text()
    assert "&lt;img src=x onerror=alert(1)&gt;" in page and "<img" not in page
    assert [path.name for path in tmp_path.iterdir() if "gogglebox" in path.read_text()] == ["log.csv"]


def test_each_search_is_sent_as_its_tenant_and_counts_as_often_as_it_occurred(run_eval, folder, tmp_path):
    rows = [
        click(20, "a", "television", "tv-1") | {"count": 1},
        click(20, "b", "television", "tv-1", "south") | {"count": 3},
    ]
    assert scored(run_eval, folder, tmp_path, rows)["search"]["all"]["measures"]["MRR"]["before"] == 0.25
    assert [line.split()[2] for line in (tmp_path / "plain.run").read_text().splitlines()] == ["tv-1", "tv-2"]


def test_a_log_without_clicks_still_shows_empty_results(run_eval, folder, tmp_path):
    report = scored(run_eval, folder, tmp_path, [click(20, "a", "telly", None)])
    assert {name: each["change"] for name, each in report["search"]["all"]["measures"].items()} == {
        "Empty": -1
    }


def test_a_missing_tenant_is_refused(run_eval, folder, tmp_path):
    with pytest.raises(BadInput, match="--tenant-column"):
        run_eval(folder / "bundle", "--log", folder / "log.csv")
    (tmp_path / "prefixes.csv").write_text("prefix,query\ntel,telly\n")
    with pytest.raises(BadInput, match="--tenant"):
        run_eval(folder / "bundle", "--prefixes", tmp_path / "prefixes.csv")


def test_a_search_has_its_clicks_and_the_earlier_queries_of_its_session(shop):
    rows = pl.DataFrame(
        [
            (0, 1, "tv", None, False),
            (0, 2, "oled", 0, True),
            (0, 2, "oled", 1, True),
            (1, 3, "sofa", 1, True),
        ],
        ["session_number", "time", "query", "document", "held"],
        orient="row",
    ).with_columns(pl.from_epoch("time"), tenant=pl.lit(""), count=pl.lit(None, pl.Float64), public=True)
    first, second = from_log(shop.bundle.parts, rows, ["a", "b"], 10, 0)
    assert first.relevant == {"a": 1, "b": 1}
    assert [(past.text, past.time) for past in first.request.recent] == [("tv", 1.0)]
    assert second.request.recent == ()


def test_a_bundle_with_no_index_has_its_suggestions_scored(run_eval, opensearch_url, tmp_path):
    rows = [{"query": query} for query in ["red shoes"] * 9 + ["red socks"] * 3 + ["redwood"] * 30]
    train_small(ClusterSettings(opensearch_url), tmp_path, rows, min_users=1)
    (tmp_path / "prefixes.csv").write_text("prefix,query\nred ,Red shoes\nred s,red socks\nq,quince\n")
    report = run_eval(
        tmp_path / "bundle", "--prefixes", tmp_path / "prefixes.csv", "--json", "--out", tmp_path
    )
    assert [report["suggestions"][kind]["mrr"] for kind in ("seen", "unseen")] == [0.75, 0]
    assert "MRR@10" in (tmp_path / "report.html").read_text()
    with pytest.raises(NotTrained, match="--index"):
        run_eval(tmp_path / "bundle", "--queries", "queries.csv", "--qrels", "qrels.txt")
