from datetime import timedelta

import polars as pl
import pytest

from altquery.parse.words import normalise, words
from altquery.spell.correct import corrections
from altquery_trainer.demo.catalogue import catalogue
from altquery_trainer.demo.simulate import SHOWCASE, simulated_log
from altquery_trainer.tables.spelling import build_spelling

DOCS = catalogue()
LOG = simulated_log()


def test_the_catalogue_is_repeatable_and_its_products_are_distinct():
    assert catalogue() == DOCS
    assert len({doc["id"] for doc in DOCS}) == len({doc["title"] for doc in DOCS}) == 300


def test_the_log_follows_its_seed():
    assert simulated_log(1, 200).equals(simulated_log(1, 200))
    assert not simulated_log(1, 200).equals(simulated_log(2, 200))


def test_the_log_is_a_month_of_searches_with_and_without_clicks():
    assert LOG.height == 6000
    assert LOG["time"].is_sorted()
    assert timedelta(days=29) < LOG["time"].max() - LOG["time"].min() < timedelta(days=30)
    assert set(LOG["doc_id"].drop_nulls()) <= {doc["id"] for doc in DOCS}
    assert 0.1 < LOG["doc_id"].is_null().mean() < 0.4
    assert (LOG["doc_id"].is_null() == LOG["position"].is_null()).all()


@pytest.mark.parametrize(("said", "sold"), [("telly", "Television"), ("couch", "Sofa"), ("bbq", "Grill")])
def test_only_the_log_links_shoppers_words_to_products(said, sold):
    assert not any(said in str(doc).lower() for doc in DOCS)
    clicks = (
        LOG.filter(pl.col("query") == said)
        .drop_nulls()
        .join(pl.DataFrame(DOCS), left_on="doc_id", right_on="id")
    )
    assert clicks["user"].n_unique() >= 10
    assert clicks["title"].str.contains(sold).all()


@pytest.mark.parametrize("case", SHOWCASE, ids=lambda case: case.query)
def test_no_right_product_holds_a_word_of_a_showcase_query(case):
    right = [doc for doc in DOCS if case.title_word in doc["title"].lower()]
    assert len(right) == 5
    held = {word for doc in right for word in words(normalise(f"{doc['title']} {doc['text']}"))}
    assert not held & set(words(case.query))


def test_the_showcase_has_queries_that_the_log_never_saw():
    assert not {"sprkinler", "cut the grass", "cheap couch"} & set(LOG["query"])


def test_the_catalogue_alone_repairs_the_showcase_typos():
    table = build_spelling((doc[field] for doc in DOCS for field in ("title", "text")), [])
    for typed, meant in [("sprkinler", "sprinkler"), ("leafblower", "leaf blower")]:
        assert corrections(table, typed, table.words.__contains__)[0].text == meant
