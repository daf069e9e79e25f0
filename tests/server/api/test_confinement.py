"""Nothing that a reply shows comes from outside the caller's filters and exclusions.

What is inside is worked out here from the catalogue, without the server's own conditions.
"""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given, settings
from hypothesis import strategies as st
from opensearchpy import OpenSearch

from altquery.bundle.weights import Mixes
from altquery.parse.words import words
from altquery.propose.registry import DEFAULT_MIX
from altquery.v1 import query_pb2 as pb
from altquery_trainer.demo.catalogue import catalogue, kinds
from harness import serving
from messages import expand, rewrite, search, term

PRODUCTS = {product["id"]: product for product in catalogue()}
PAGES = 3


class Analysis:
    """The index's own terms, since a word stands for all its forms."""

    def __init__(self, engine, index):
        def terms(text):
            tokens = engine.indices.analyze(index=index, body={"field": "text", "text": text})["tokens"]
            return frozenset(token["token"] for token in tokens)

        self.terms = cache(terms)
        body = {"ids": list(PRODUCTS), "parameters": {"fields": ["title", "text"]}}
        self.of_product = {
            each["_id"]: {term for field in each["term_vectors"].values() for term in field["terms"]}
            for each in engine.mtermvectors(index=index, body=body)["docs"]
        }
        self.matches = lambda query: {
            hit["_id"]
            for hit in engine.search(index=index, body={"query": query, "size": 1000})["hits"]["hits"]
        }

    def foreign(self, texts, typed, admitted):
        """The words that are neither the caller's own nor in an admitted product."""
        known = set().union(*(self.of_product[key] for key in admitted))
        shown = {word for text in texts for word in words(text)} - set(words(typed))
        return {word for word in shown if not self.terms(word) <= known}


@dataclass(frozen=True)
class Case:
    query: str
    filters: list
    passing: frozenset  # the products that meet the filters
    excluded: list  # words

    def _repr_pretty_(self, printer, _):
        printer.text(repr((self.query, self.filters, self.excluded)))


@st.composite
def cases(draw):
    """Conditions that cut through the query's own results, where there is something to leak."""
    kind = draw(st.sampled_from(kinds()))
    name = draw(st.sampled_from([kind.name.lower(), *kind.shoppers_say]))
    query = draw(st.sampled_from([name, name, name[:-2] + name[-1], name.split()[-1]]))
    filters, passing = [], set(PRODUCTS)
    for field in draw(
        st.lists(st.sampled_from(["brand", "category", "price", "in_stock", "id"]), max_size=2)
    ):
        value, negate = PRODUCTS[draw(st.sampled_from(kind.products)).id][field], draw(st.booleans())
        if field == "price":
            filters.append({"field": field, "range": {"lte": {"number": value}}, "negate": negate})
            passing &= {key for key, each in PRODUCTS.items() if (each[field] <= value) != negate}
        else:
            filters.append(term(field, value, negate=negate))
            passing &= {key for key, each in PRODUCTS.items() if (each[field] == value) != negate}
    title = PRODUCTS[draw(st.sampled_from(kind.products)).id]["title"].lower().split()
    excludable = st.sampled_from([word for word in title if word.isalpha()])
    return Case(
        query, filters, frozenset(passing), draw(st.lists(excludable, min_size=not filters, max_size=1))
    )


@pytest.fixture(scope="module")
def analysis(shop):
    with OpenSearch(shop.cluster.opensearch) as engine:
        yield Analysis(engine, shop.bundle.parts.target.index)


@pytest.fixture(scope="module")
def eager(shop):
    """A server that runs feedback and every other source, whatever training found them to be worth."""
    mix = replace(DEFAULT_MIX, clauses=DEFAULT_MIX.clauses | {"char_lstm": 0.5, "seq2seq": 0.5})
    parts = shop.bundle.parts
    parts = replace(parts, weights=replace(parts.weights, serving=Mixes(mix, mix)))
    with serving(replace(shop.bundle, parts=parts), shop.cluster, feedback="plain") as connected:
        yield connected


def test_search_and_rewrite_stay_inside(eager, analysis):
    seen = Counter()

    def check_reasons(why, case, admitted):
        seen.update("feedback" if each.source == "feedback" else "alternative" for each in why.alternatives)
        seen.update(boost=len(why.boosts))
        texts = [each.text for each in (*why.alternatives, *why.refusals)]
        assert not analysis.foreign(texts, case.query, admitted)
        assert {key for boost in why.boosts for key in boost.ids} <= admitted

    @settings(max_examples=120)
    @given(cases(), st.sampled_from(["MODE_EXPAND"] * 2 + ["MODE_BOOST", "MODE_OFF"]), st.integers(0, 3))
    def check(case, mode, form):
        banned = {each for word in case.excluded for each in analysis.terms(word)}
        admitted = {key for key in case.passing if not banned & analysis.of_product[key]}
        typed = " ".join([case.query, *(f"-{word}" for word in case.excluded)])
        asked = {"mode": mode, "operators": True, "explain": True, "filters": case.filters}
        rewritten = rewrite(eager, typed, narrow=form > 1, **asked)
        assert analysis.matches(json.loads(rewritten.query_json)) <= admitted
        check_reasons(rewritten.explanation, case, admitted)

        asked |= [{}, {}, {"sort": [{"field": "price"}]}, {"facets": [{"field": "id", "size": 100}]}][form]
        asked |= {"page_size": 2, "ids_only": True}
        token = ""
        for page in range(PAGES):
            response = search(eager, typed, page_token=token, **asked)
            counted = {bucket.value for facet in response.facets for bucket in facet.buckets}
            assert {hit.id for hit in response.hits} | counted <= admitted
            assert response.total <= len(admitted)
            check_reasons(response.explanation, case, admitted)
            seen.update(hit=len(response.hits), facet=len(counted), later_page=page > 0)
            if not (token := response.next_page_token):
                break

        # A token from before the filters were set must not carry its plan's documents past them.
        if token := search(eager, typed, **asked | {"filters": []}).next_page_token:
            assert {hit.id for hit in search(eager, typed, page_token=token, **asked).hits} <= admitted

    check()
    assert min(seen[what] for what in ("hit", "facet", "later_page", "alternative", "feedback", "boost")) > 5


def test_alternatives_suggestions_and_categories_stay_inside(client, analysis):
    seen = Counter()

    @settings(max_examples=60)
    @given(cases().filter(lambda case: case.filters), st.integers(0, 6))
    def check(case, keys):
        alternatives = [each.text for each in expand(client, case.query, filters=case.filters)]
        assert not analysis.foreign(alternatives, case.query, case.passing)

        prefix = case.query[:keys]
        typing = ParseDict({"prefix": prefix, "filters": case.filters}, pb.SuggestRequest())
        replies = list(client.preview([pb.PreviewRequest(prefix=prefix, filters=typing.filters)]))
        suggestions = [
            each.text for reply in (client.suggest(typing), *replies) for each in reply.suggestions
        ]
        assert not analysis.foreign(suggestions, prefix, case.passing)
        assert {hit.id for reply in replies for hit in reply.hits} <= case.passing

        intents = client.classify(pb.ClassifyRequest(query=case.query, filters=typing.filters)).intents
        assert {each.label for each in intents} <= {PRODUCTS[key]["category"] for key in case.passing}
        seen.update(category=len(intents))
        seen.update(alternative=len(alternatives), suggestion=len(suggestions), hit=len(replies[-1].hits))

    check()
    assert min(seen.values()) > 20
