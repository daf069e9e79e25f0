"""Broder's types, from simulated logs."""

from contextlib import asynccontextmanager

import numpy as np
import polars as pl
import pytest

from altquery.hosts.embedded import EmbeddedHost
from altquery.understand.broder import MODEL, Broder, BroderClassifier
from altquery.understand.broder_cues import query_votes
from altquery_trainer.intent.broder import train_broder
from altquery_trainer.intent.broder_evidence import gather_evidence
from altquery_trainer.intent.broder_labels import weak_labels
from altquery_trainer.settings import ModelSettings

COLUMNS = {
    "query": pl.String,
    "user": pl.String,
    "session_number": pl.Int64,
    "time": pl.Datetime,
    "doc_id": pl.String,
    "url": pl.String,
    "weight": pl.Float64,
    "document": pl.Int64,
}


def log(rows):
    return pl.DataFrame([{"weight": 1.0} | row for row in rows], COLUMNS)


@asynccontextmanager
async def trained(rows, folder, titles=None):
    part, model, _ = train_broder(log(rows), titles, ModelSettings(), folder)
    host = EmbeddedHost({MODEL: model})

    async def type_of(query, url=""):
        kind, confidence = await BroderClassifier(host, part).classify(query, url)
        assert 1 / 3 <= confidence <= 1
        return kind

    yield type_of
    await host.close()


@pytest.mark.parametrize("queries", [[], ["?"], ["garden hose", "tide tables"]])
async def test_a_log_that_shows_nothing_leaves_the_cues_in_charge(queries, tmp_path):
    async with trained([{"query": query} for query in queries], tmp_path) as type_of:
        assert await type_of("acme bank login") is Broder.NAVIGATIONAL
        assert await type_of("Download solitaire") is Broder.TRANSACTIONAL
        assert await type_of("why do leaves fall") is Broder.INFORMATIONAL
        assert await type_of("") is Broder.INFORMATIONAL
        assert await type_of("blue heron", "https://www.blueheron.example/") is Broder.NAVIGATIONAL
        assert await type_of("blue heron", "https://birds.example/wiki/Blue_heron") is Broder.INFORMATIONAL


async def test_names_of_sites_are_learned_from_addresses_and_clicked_hosts(tmp_path):
    rows = [
        {"query": "zorblat"},
        {"query": "www.zorblat.com"},
        {"query": "quix mart", "url": "http://quixmart.example"},
        {"query": "tide tables", "url": "http://harbour.example"},
        {"query": "moon phases", "url": "http://sky.example"},
    ]
    async with trained(rows, tmp_path) as type_of:
        assert await type_of("zorblat") is await type_of("quix mart") is Broder.NAVIGATIONAL
        assert await type_of("tide tables") is Broder.INFORMATIONAL


def test_the_teacher_spreads_a_type_to_words_that_keep_its_company():
    texts = [f"download screensaver k{n}" for n in range(60)] + [f"history of town{n}" for n in range(400)]
    queries = gather_evidence(
        log([{"query": text} for text in [*texts, "fish screensaver", "fish food"]]), None
    )
    labels = weak_labels(queries, np.array([query_votes(query.text, query.terms) for query in queries]))
    share = {query.text: row[Broder.TRANSACTIONAL.value] for query, row in zip(queries, labels, strict=True)}
    assert share["fish screensaver"] > 2 * share["fish food"]


async def test_in_a_shop_only_a_named_product_is_navigational(tmp_path):
    titles = [
        "Star Voyage Legends",
        "Sonix Wireless Stereo Headset With Boom",
        "Red Cable",
        "Blue Cable",
        "Long Cable",
    ]
    clicks = {"star voyage legends": [0] * 9, "headset": [1] * 9, "cable": [2, 3, 4] * 30}
    rows = [
        {"query": query, "user": f"u{user}", "doc_id": str(document), "document": document}
        for query, documents in clicks.items()
        for user, document in enumerate(documents)
    ]
    async with trained(rows, tmp_path, titles) as type_of:
        assert [query for query in clicks if await type_of(query) is Broder.NAVIGATIONAL] == [
            "star voyage legends"
        ]


def test_pcns_leaves_out_the_pages_under_the_most_clicked_one():
    paths = ["a.example/docs"] * 3 + [
        "a.example/docs/one",
        "a.example/docs/two",
        "a.example/shop",
        "b.example",
    ]
    (query,) = gather_evidence(log([{"query": "docs", "url": f"https://{path}"} for path in paths]), None)
    assert (query.dpcn, query.pcns, query.focus) == (5, 3, 5 / 7)


def test_a_person_counts_once():
    (query,) = gather_evidence(log([{"query": "hose", "user": "a", "doc_id": "1"}] * 5), None)
    assert query.searchers == query.clicks.total() == 1


def test_a_query_document_has_titles_shared_clicks_added_words_and_synonyms():
    rows = [
        {"query": "couch", "session_number": 0, "doc_id": "1", "document": 0},
        {"query": "couch leather", "session_number": 0},
        {"query": "settee", "session_number": 1, "doc_id": "1", "document": 0},
        {"query": "red couch", "session_number": 2},
        {"query": "red sofa", "session_number": 2},
    ]
    couch = next(query for query in gather_evidence(log(rows), ["Oslo Loveseat"]) if query.text == "couch")
    assert set(couch.context) == {"oslo", "loveseat", "settee", "leather", "sofa"}
