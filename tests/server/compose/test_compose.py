import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from altquery.compose.page import Bookmark, read_token, write_token
from altquery.compose.plan import Boost, Category, Clause, Plan
from altquery.compose.query import compose, within_budget
from altquery.compose.scope import Scope
from altquery.compose.target import Basis, Target, parse_template
from altquery.errors import BadInput
from altquery.execute.mapping import Field, Mapping
from altquery.parse.query import parse
from altquery.parse.words import words
from altquery.request import Filter, Mode, Request

MAPPING = Mapping(
    {name: Field("text", name) for name in ("title", "text")} | {"shop": Field("keyword", "shop")}, "i"
)
TARGET = Target("i", MAPPING, ["title", "text"], category_field="shop")

weights = st.floats(0.01, 50)
texts = st.lists(st.sampled_from(["a", "b*", "c:d", '"e', "(f", "{{query}}"]), min_size=1, max_size=40).map(
    " ".join
)
clauses = st.builds(
    Clause,
    texts,
    st.just("s"),
    st.floats(0, 1),
    weights,
    st.sampled_from(["alternative", "related", "phrase"]),
)
plans = st.builds(
    Plan,
    st.lists(clauses, max_size=30).map(tuple),
    st.lists(st.builds(Boost, st.just(("1", "2")), weights), max_size=10).map(tuple),
    st.none() | st.builds(Category, st.just("tools"), weights),
)


def nodes(query):
    if isinstance(query, dict):
        yield query
    for inner in query.values() if isinstance(query, dict) else query if isinstance(query, list) else ():
        yield from nodes(inner)


@given(plans, st.sampled_from(Mode), st.booleans())
def test_filters_bind_the_whole_query_and_text_is_only_matched(plan, mode, narrow):
    filters = (Filter("shop", "term", ("a",)), Filter("shop", "term", ("b",), negate=True))
    request = Request("red sofa", filters, mode=mode, narrow=narrow)
    query = compose(request, parse(request.query), Scope.of(TARGET, request), plan)
    assert query["bool"]["filter"] == [{"terms": {"shop": ["a"]}}]
    assert query["bool"]["must_not"] == [{"terms": {"shop": ["b"]}}]
    (must,) = query["bool"]["must"]
    assert TARGET.base_query("red sofa") in nodes(must)
    assert mode is Mode.EXPAND or must == TARGET.base_query("red sofa")
    assert all(node["minimum_should_match"] == 1 for node in nodes(must) if "should" in node)
    assert "query_string" not in json.dumps(query)


@given(plans, st.integers(16, 1024), st.booleans())
def test_no_plan_passes_the_clause_limit_and_the_weakest_go_first(plan, limit, narrow):
    request = Request("red sofa", narrow=narrow)
    query, scope = parse(request.query), Scope.of(TARGET, request)
    kept, cut = within_budget(plan, query, scope, limit)
    found = list(nodes(compose(request, query, scope, kept)))
    terms = sum(len(words(node["query"])) * len(node["fields"]) for node in found if "fields" in node)
    assert terms + sum("constant_score" in node for node in found) <= limit
    assert len(kept.clauses) + len(cut) == len(plan.clauses)
    assert all(gone.weight <= stays.weight for gone in cut for stays in kept.clauses)


@given(plans, st.integers(0, 9999))
def test_a_token_carries_its_plan(plan, offset):
    bookmark = Bookmark("search", Basis("index", ("title^2",), "", "", 0), "bundle", plan, "query", offset)
    assert read_token(write_token(bookmark), "search") == bookmark


@given(st.text())
def test_anything_else_is_no_token(text):
    with pytest.raises(BadInput):
        read_token(text, "search")


@given(st.text(min_size=1))
def test_any_text_stays_text_in_a_template(text):
    template = parse_template('{"query": {"match": {"title": {"query": "{{query}}", "operator": "and"}}}}')
    query = Target("i", MAPPING, ["title"], template).base_query(text)
    assert query == {"match": {"title": {"query": text, "operator": "and"}}}


@pytest.mark.parametrize(
    "text",
    [
        '{"query_string": {"query": "{{query}}"}}',
        '{"match": {"title": "x {{query}}"}}',
        '{"match_all": {}}',
        "[",
        "[]",
    ],
)
def test_a_template_that_is_unsafe_or_has_no_place_for_the_text_is_refused(text):
    with pytest.raises(BadInput, match="base query"):
        parse_template(text)
