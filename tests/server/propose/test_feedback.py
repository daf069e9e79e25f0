"""Blind feedback on a made-up collection, with no log."""

import itertools
import uuid

import numpy as np
import pytest
from opensearchpy import OpenSearch

from altquery.propose.aspects import aspect_scores
from altquery.request import Aspects
from altquery.vet.drift import trust_in_first_results
from harness import add_documents, serving, train_small
from messages import ids, search, term

FILLER = [
    "council",
    "town",
    "report",
    "week",
    "market",
    "school",
    "river",
    "bridge",
    "museum",
    "garden",
    "harbour",
    "festival",
]


def collection():
    filler = itertools.cycle(FILLER)

    def pad(count):
        return " ".join(next(filler) for _ in range(count))

    for n in range(16):
        yield (
            f"waste{n}",
            f"recycling plastics and glass: recycling bottles, recycling plastics, glass jars {pad(2)}",
        )
    for n in range(4):
        yield (
            f"tires{n}",
            f"recycling old tires gives rubber crumb for asphalt, shredded rubber in asphalt {pad(22)}",
        )
    for n in range(24):
        yield f"car{n}", f"winter tires grip and wheel alignment at the garage {pad(24)}"
    for n in range(40):
        yield f"other{n}", pad(9 + n % 5)
    yield "apart", f"recycling {pad(30)} tires"
    yield "secret", "recycling tires with pyrolysis, recycling tires by pyrolysis"
    yield "secret2", "pyrolysis of tires is recycling tires by pyrolysis"


@pytest.fixture(scope="module")
def bundle(shop, tmp_path_factory):
    index = f"altquery-test-{uuid.uuid4().hex}"
    documents = [
        {"id": key, "text": text, "open": not key.startswith("secret")} for key, text in collection()
    ]
    add_documents(shop.cluster, index, documents)
    yield train_small(shop.cluster, tmp_path_factory.mktemp("cold"), index=index, field=("text",))
    with OpenSearch(shop.cluster.opensearch) as client:
        client.indices.delete(index=index)


@pytest.fixture(scope="module")
def guarded(shop, bundle):
    with serving(bundle, shop.cluster) as client:
        yield client


def feedback(client, query, **fields):
    response = search(client, query, explain=True, **{"filters": [term("open", True)]} | fields)
    found = {
        each.text: each.weight for each in response.explanation.alternatives if each.source == "feedback"
    }
    return found, ids(response)


def test_plain_feedback_drifts_and_guarded_feedback_does_not(shop, bundle, guarded):
    with serving(bundle, shop.cluster, feedback="plain") as plain:
        drifted, hits = feedback(plain, "recycling tires")
    assert hits[0].startswith("waste")
    assert min(drifted["plastics"], drifted["glass"]) > 2 * drifted.get("rubber", 0)

    kept, hits = feedback(guarded, "recycling tires")
    assert max(kept.get("plastics", 0), kept.get("glass", 0)) < min(kept["rubber"], kept["asphalt"])
    assert all(key.startswith("tires") for key in hits[:4])


def test_the_papers_settings_and_no_feedback_are_there_too(shop, bundle):
    with (
        serving(bundle, shop.cluster, feedback="paper") as paper,
        serving(bundle, shop.cluster, feedback="off") as off,
    ):
        assert sum(" " in text for text in feedback(paper, "recycling tires")[0]) == 5
        assert feedback(off, "recycling tires")[0] == {}


def test_terms_are_sent_as_words_and_never_stemmed_twice(guarded):
    assert {"recycling", "shredded"} <= feedback(guarded, "recycled tire")[0].keys()


def test_no_term_comes_from_a_document_that_the_caller_may_not_see(guarded):
    assert "pyrolysis" in feedback(guarded, "recycling tires", filters=[])[0]
    assert "pyrolysis" not in str(
        search(guarded, "recycling tires", filters=[term("open", True)], explain=True)
    )


def test_aspects_as_a_strict_filter(guarded):
    def matches(**aspects):
        given = {
            "all_of": [{"any_of": ["recycled", "reuse"]}, {"any_of": ["tire", "glass jars"]}],
            "strict": True,
        }
        return {
            key.rstrip("0123456789")
            for key in ids(search(guarded, "recycling", aspects=given | aspects, page_size=99))
        }

    assert matches() == {"waste", "tires", "apart", "secret"}
    assert matches(window=5) == {"waste", "tires", "secret"}


def test_aspects_as_a_preference(bundle, guarded):
    aspects = {"all_of": [{"any_of": ["recycling"]}, {"any_of": ["rubber crumb", "tyres"]}]}
    assert not ids(search(guarded, "recycling"))[0].startswith("tires")
    assert ids(search(guarded, "recycling", aspects=aspects))[0].startswith("tires")

    documents = bundle.parts.documents
    rows = np.array([documents.ids[key] for key in ("tires0", "apart", "waste0", "other0")])
    recycling, tires = documents.vocabulary.idf[documents.vocabulary.content(["recycling", "tires"])]
    both = (("recycling",), ("tires",))
    one = recycling / (recycling + tires)
    assert aspect_scores(documents, rows, rows[:0], Aspects(both)) == pytest.approx([1, 1, one, 0])
    assert aspect_scores(documents, rows, rows[:0], Aspects(both, window=5)) == pytest.approx(
        [1, max(one, 1 - one), one, 0]
    )


def test_a_term_that_always_comes_with_a_rarer_one_adds_nothing(bundle):
    documents = bundle.parts.documents
    rows = np.array([documents.ids[key] for key in ("tires0", "tires1", "waste0")])
    terms = documents.vocabulary.content(["recycling", "rubber"])
    recycling, rubber = documents.vocabulary.idf[terms]
    assert aspect_scores(documents, rows, terms, Aspects()) == pytest.approx([1, 1, recycling / rubber])


def test_first_results_that_agree_little_are_trusted_less():
    assert trust_in_first_results(np.eye(10).mean(0)) < 0.5 < trust_in_first_results(np.eye(10)[0]) == 1


@pytest.mark.parametrize("analyzer", ["standard", "cjk"])
def test_chinese(shop, index_name, tmp_path, analyzer):
    texts = [
        "轮胎回收得到橡胶颗粒",
        "废旧轮胎回收制成橡胶跑道",
        "轮胎回收与橡胶再生",
        "今天天气很好",
        "北京大学图书馆",
        "上海地铁线路",
    ]
    add_documents(
        shop.cluster,
        index_name,
        [{"id": n, "title": text} for n, text in enumerate(texts)],
        analyzer=analyzer,
    )
    with serving(
        train_small(shop.cluster, tmp_path, index=index_name, field=("title",)), shop.cluster
    ) as client:
        found, hits = feedback(client, "轮胎回收", filters=[])
    assert set(hits[:3]) == {"0", "1", "2"}
    assert {"橡", "胶"} <= found.keys()
    assert any(len(text) == 2 for text in found)
