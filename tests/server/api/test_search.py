import json
import random
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opensearchpy import OpenSearch

from altquery.errors import BadInput
from altquery.parse.words import normalise, words
from altquery_trainer.demo.catalogue import catalogue
from altquery_trainer.demo.simulate import SHOWCASE
from harness import serving
from messages import expand, ids, rewrite, search, term, titles

PRODUCTS = {product["id"]: product for product in catalogue()}


@pytest.fixture(scope="module")
def engine(shop):
    with OpenSearch(shop.cluster.opensearch) as client:
        yield lambda query, size=10: [
            hit["_id"]
            for hit in client.search(
                index=shop.bundle.parts.target.index, body={"query": query, "size": size}
            )["hits"]["hits"]
        ]


@pytest.mark.parametrize(("query", "word"), [example[:2] for example in SHOWCASE])
def test_it_finds_what_plain_search_misses(client, query, word):
    assert not any(word in title for title in titles(search(client, query, mode="MODE_OFF"))[:1])
    response = search(client, query)
    assert word in titles(response)[0]
    assert not response.degraded


def test_off_is_exactly_the_base_query(client, engine):
    base = {"multi_match": {"query": "Garden hose", "fields": ["title^2", "text"], "tie_breaker": 0.5}}
    assert json.loads(rewrite(client, "Garden hose", mode="MODE_OFF").query_json) == base
    assert ids(search(client, "Garden hose", mode="MODE_OFF")) == engine(base)


def test_boost_reorders_but_adds_no_match(client):
    plain, boosted = (
        search(client, "lawn sprkinler", mode=m, page_size=300) for m in ("MODE_OFF", "MODE_BOOST")
    )
    assert sorted(ids(boosted)) == sorted(ids(plain))
    assert all("sprinkler" in title for title in titles(boosted)[:3])
    assert not all("sprinkler" in title for title in titles(plain)[:3])
    assert not search(client, "telly", mode="MODE_BOOST").hits


def test_rewrite_gives_the_query_that_search_runs(client, engine):
    query = json.loads(rewrite(client, "comfy couch").query_json)
    assert list(query) == ["bool"]
    assert engine(query) == ids(search(client, "comfy couch")) != []


def test_typed_filters(client):
    def found(*filters):
        return [
            PRODUCTS[key] for key in ids(search(client, "cordless", filters=list(filters), page_size=300))
        ]

    everything = found()
    cheap = found({"field": "price", "range": {"gte": {"integer": 50}, "lt": {"number": 99.5}}})
    assert cheap and all(50 <= product["price"] < 99.5 for product in cheap)
    assert {product["category"] for product in found(term("category", "Tools", "Garden"))} == {
        "Tools",
        "Garden",
    }
    assert {p["category"] for p in found(term("category", "Tools", negate=True))} & {"Tools", "Garden"} == {
        "Garden"
    }
    assert {product["in_stock"] for product in found(term("in_stock", True))} == {True}
    assert found({"field": "brand", "exists": {}}) == everything
    assert found({"field": "brand", "exists": {}, "negate": True}) == []


@settings(max_examples=30)
@given(
    query=st.sampled_from(["telly", "bbq", "lawn sprkinler", "cheap couch", "cordless drill", "light"]),
    category=st.sampled_from(sorted({product["category"] for product in PRODUCTS.values()})),
    negate=st.booleans(),
    mode=st.sampled_from(["MODE_EXPAND", "MODE_BOOST", "MODE_OFF"]),
    facet=st.booleans(),
)
def test_nothing_that_is_shown_escapes_a_filter(client, query, category, negate, mode, facet):
    vocabulary = client.pipeline.bundle.parts.documents.vocabulary
    admitted = {key: p for key, p in PRODUCTS.items() if (p["category"] == category) != negate}
    allowed = set(
        vocabulary.content(
            words(normalise(" ".join([query, *(f"{p['title']} {p['text']}" for p in admitted.values())])))
        )
    )
    filters = [term("category", category, negate=negate)]
    facets = [{"field": "category"}] if facet else []
    response = search(client, query, filters=filters, mode=mode, facets=facets, explain=True, page_size=50)
    why = response.explanation
    assert {*ids(response), *(key for boost in why.boosts for key in boost.ids)} <= admitted.keys()
    categories = {bucket.value for each in response.facets for bucket in each.buckets} | {why.intent}
    assert categories <= {"", *(product["category"] for product in admitted.values())}
    for shown in (*why.alternatives, *why.refusals, *expand(client, query, filters=filters)):
        new = [word for word in words(shown.text) if word not in query.split()]
        assert None not in map(vocabulary.term, new)
        assert set(vocabulary.content(new)) <= allowed


def test_sorting_by_price_puts_no_weak_match_first(client):
    response = search(client, "telly", sort=[{"field": "price"}], page_size=50)
    prices = [hit.source["price"] for hit in response.hits]
    assert prices == sorted(prices)
    assert len(prices) >= 5
    assert all("television" in f"{hit.source['title']} {hit.source['text']}".lower() for hit in response.hits)


def test_facets_count_the_matches(client):
    response = search(
        client, "cordless", facets=[{"field": "category", "size": 20}, {"field": "in_stock"}], page_size=300
    )
    by_category, by_stock = response.facets
    assert sum(bucket.count for bucket in by_category.buckets) == response.total == len(response.hits)
    assert {b.value: b.count for b in by_stock.buckets}["true"] == sum(
        h.source["in_stock"] for h in response.hits
    )


def test_source_fields_highlights_and_ids_only(client):
    (hit,) = search(
        client, "sprkinler", source_fields=["price"], highlight_fields=["title"], page_size=1
    ).hits
    assert dict(hit.source) == {"price": PRODUCTS[hit.id]["price"]}
    assert "<em>Sprinkler</em>" in hit.highlights["title"].fragments[0]
    assert not search(client, "sprkinler", ids_only=True).hits[0].source


@pytest.mark.parametrize(
    "extra", [{}, {"sort": [{"field": "price", "descending": True}]}, {"filters": [term("in_stock", True)]}]
)
def test_pages_neither_repeat_nor_skip_even_when_the_models_are_gone(shop, client, extra):
    whole = search(client, "cordles light", page_size=300, **extra)
    page = search(client, "cordles light", page_size=7, **extra)
    first, paged = page, ids(page)
    with serving(shop.bundle, shop.cluster, triton="127.0.0.1:1") as other:
        while page.next_page_token:
            page = search(other, "cordles light", page_size=7, page_token=page.next_page_token, **extra)
            assert page.query_id == first.query_id
            paged += ids(page)
    assert paged == ids(whole)
    assert len(paged) > 14


def test_a_later_page_applies_the_filters_anew(client):
    token = search(client, "cordless", page_size=1).next_page_token
    later = search(client, "cordless", page_token=token, filters=[term("category", "Garden")])
    assert {hit.source["category"] for hit in later.hits} == {"Garden"}
    with pytest.raises(BadInput, match="another search"):
        search(client, "drill", page_token=token)


def test_operators_hold_only_when_asked_for(client):
    assert any("mower" in title for title in titles(search(client, "lawn -mower", page_size=50)))
    excluded = titles(search(client, "lawn -mower", operators=True, page_size=50))
    assert excluded and not any("mower" in title for title in excluded)
    required = titles(search(client, '"lawn mower" telly', operators=True, page_size=50))
    assert required and all("lawn mower" in title for title in required)


@pytest.mark.parametrize(
    "query", ["(", "*", "title:sofa", '"sofa', "sofa AND", "a\\", "/[/", "{{query}}", "\0x", "🛋️", "沙发"]
)
@pytest.mark.parametrize("operators", [False, True])
def test_query_syntax_is_searched_as_text(client, query, operators):
    response = search(client, query, operators=operators)
    assert not response.degraded
    assert ("sofa" in query) == any("sofa" in title for title in titles(response)[:3])


def test_gibberish_finds_nothing(client):
    rng = random.Random(5)
    queries = [
        " ".join("".join(rng.choices(ascii_lowercase, k=rng.randint(4, 7))) for _ in "ab") for _ in range(60)
    ]
    assert sum(bool(search(client, query).hits) for query in queries) <= 3


def test_a_model_code_finds_its_own_product(client):
    coded = [product for product in PRODUCTS.values() if product["title"].split()[-1][-1].isdigit()][:25]
    assert len(coded) == 25
    for product in coded:
        assert ids(search(client, product["title"].split()[-1]))[0] == product["id"]


def test_a_confident_category_boosts_and_filters_only_when_asked(client):
    boosted = search(client, "fridge light", explain=True, page_size=50)
    label = search(client, "mini fridge", explain=True).explanation.intent
    assert label == "Appliances"
    assert len({hit.source["category"] for hit in boosted.hits}) > 1
    assert '{"term":{"category.keyword":"Appliances"}}' in rewrite(client, "mini fridge").query_json
    filtered = search(client, "mini fridge", filter_by_intent=True, page_size=50)
    assert {hit.source["category"] for hit in filtered.hits} == {label}
    assert filtered.total < search(client, "mini fridge").total


def test_only_the_current_task_is_used(client):
    recent = [{"text": "paint roller"}, {"text": "cordless hammer drill"}]
    why = search(client, "cordless drill", recent_queries=recent, explain=True).explanation
    assert [each.text for each in why.alternatives if each.source == "task"] == ["cordless hammer drill"]


def test_the_explanation_names_sources_weights_and_stages(shop, client):
    response = search(client, "lawn sprkinler", explain=True)
    why = response.explanation
    assert (why.alternatives[0].text, why.alternatives[0].source) == ("lawn sprinkler", "spelling")
    assert why.alternatives[0].weight > 0 and why.boosts and why.boost_sources
    assert set(why.timings_ms) == {"propose", "probe", "weigh", "execute"}
    assert response.bundle_id == shop.bundle.id


def test_the_weakest_alternatives_go_when_clauses_run_out(shop, client):
    sort = [{"field": "price"}]
    everything = search(client, "big telly", sort=sort, explain=True).explanation
    with serving(shop.bundle, shop.cluster, max_clauses=48) as tight:
        cut = search(tight, "big telly", sort=sort, explain=True).explanation
    dropped = {refusal.text for refusal in cut.refusals if refusal.reason == "over the clause limit"}
    weights = {each.text: each.weight for each in everything.alternatives}
    assert dropped and cut.alternatives
    assert max(weights[text] for text in dropped) <= min(weights[each.text] for each in cut.alternatives)


def test_the_longest_query_stays_within_the_clusters_limit(client):
    query = " ".join(word for product in PRODUCTS.values() for word in product["title"].split())[:512]
    response = search(client, query, facets=[{"field": "brand"}])
    assert response.hits and not response.degraded


@pytest.mark.parametrize(
    ("query", "fields", "message"),
    [
        ("", {}, "empty"),
        (" \t\n", {}, "empty"),
        ("x" * 513, {}, "limit is 512"),
        ("-sofa", {"operators": True}, "only exclusions"),
        ("sofa", {"page_size": 1001}, "limit is 1,000"),
        ("sofa", {"page_token": "nonsense"}, "damaged"),
        ("sofa", {"filters": [term("colour", "red")]}, "'colour' is not a field"),
        ("sofa", {"filters": [{"field": "price"}]}, "no condition"),
        ("sofa", {"filters": [{"field": "price", "range": {}}]}, "no value"),
        ("sofa", {"filters": [term("price", "cheap")]}, "cheap"),
        ("sofa", {"sort": [{"field": "colour"}]}, "'colour' is not a field"),
        ("sofa", {"sort": [{"field": "_id"}]}, "cluster's memory"),
        ("sofa", {"recent_queries": [{"text": "a"}] * 21}, "limit is 20"),
        ("sofa", {"aspects": {"all_of": [{}]}}, "aspect is empty"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, query, fields, message):
    with pytest.raises(BadInput, match=message):
        search(client, query, **fields)
