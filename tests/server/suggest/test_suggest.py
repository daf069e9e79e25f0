from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opensearchpy import OpenSearch

from altquery.errors import BadInput, NotTrained, Unavailable
from altquery.local.process import free_port
from altquery.settings import ClusterSettings
from altquery.v1 import query_pb2 as pb
from harness import serving
from typing_examples import equal_to, ever_shown, previewed, searched, suggested

DOCUMENTS = [
    {"id": 1, "title": "Garden hose", "room": "garden"},
    {"id": 2, "title": "Gas oven", "room": "kitchen"},
    {"id": 3, "title": "Gazebo with walls", "room": "garden"},
]


def test_recent_and_successful_queries_come_first(tables_only):
    rows = [
        *searched("lamp old", 12, time="2025-01-01 10:00", doc_id=1),
        *searched("lamp new", 5, time="2025-06-01 10:00", doc_id=1),
        *searched("lamp dud", 6, time="2025-06-01 10:00", doc_id=None),
    ]
    client = tables_only(rows)
    assert suggested(client, "la") == suggested(client, "") == ["lamp new", "lamp dud", "lamp old"]
    assert suggested(client, "la", limit=1) == ["lamp new"]


def test_a_typo_is_forgiven_and_exact_matches_stay_ahead(tables_only):
    client = tables_only([*searched("garden hose", 40), *searched("harden steel")])
    assert suggested(client, "gadren") == ["garden hose"]
    assert suggested(client, "harde")[0] == "harden steel"


def test_near_duplicates_are_shown_once(tables_only):
    variants = ("men's t shirt", "mens t-shirt", "mens shirt t")
    client = tables_only([*searched("mens t shirt", 9), *(row for v in variants for row in searched(v))])
    assert suggested(client, "men") == ["mens t shirt"]


def test_an_unseen_query_ends_as_others_did(tables_only):
    client = tables_only([*searched("oak school district"), *searched("elm street")])
    assert suggested(client, "Pine school d")[0] == "pine school district"


def test_the_callers_recent_queries_are_offered_to_them_alone(tables_only):
    client = tables_only([*searched("lamp shade"), *searched("lamp oil")])
    recent = [pb.PastQuery(text="Lamp Zanzibar")]
    assert "lamp zanzibar" in suggested(client, "la", recent_queries=recent)
    assert suggested(client, "la", recent_queries=[pb.PastQuery(text="lamp shade")])[0] == "lamp shade"
    assert suggested(client, "la") == ["lamp oil", "lamp shade"]


def test_any_script(tables_only):
    typed = {"CRÈME": "crème brûlée", "creme b": "crème brûlée", "東京": "東京タワー", "ｶﾒ": "カメラ"}
    typed |= {"笔记": "笔记本电脑", "하": "한국어", "ΟΔΌΣ": "οδόσημα", "🍕": "🍕 near me"}
    client = tables_only([row for query in dict.fromkeys(typed.values()) for row in searched(query)])
    assert {prefix: suggested(client, prefix)[0] for prefix in typed} == typed


def test_nothing_obscene_or_blocked_is_offered(tables_only, tmp_path):
    (tmp_path / "blocked.txt").write_text("fur coat\n")
    rows = [*searched("fuck this", 9), *searched("fur coats", 3), *searched("fur coat", 9)]
    client = tables_only(rows, blocklist=tmp_path / "blocked.txt")
    assert ever_shown(client, "fu") == {"fur coats"}
    assert suggested(client, "fuck t") == ["fuck this"]


def test_only_what_leads_to_results_is_offered(tables_only):
    rows = [
        *searched("gas oven"),
        *searched("gadget", 9),
        *searched("gh1", doc_id=1),
        *searched("garden hose"),
    ]
    client = tables_only(rows, DOCUMENTS)
    assert {"gas oven", "garden hose", "gh1"} <= ever_shown(client, "g")
    assert "gadget" not in ever_shown(client, "gad")
    assert ever_shown(client, "g", filters=equal_to("room", "kitchen")) == {"gas", "gas oven"}
    assert not ever_shown(client, "g", filters=equal_to("room", "attic"))


def test_titles_are_a_fallback_until_their_documents_go(tables_only, opensearch_url, index_name):
    client = tables_only(searched("gas oven"), DOCUMENTS)
    assert suggested(client, "gaz") == ["gazebo with walls"]
    assert suggested(client, "gas o") == ["gas oven"]
    with OpenSearch(opensearch_url) as engine:
        for key in "23":
            engine.delete(index=index_name, id=key, refresh=True)
    assert ever_shown(client, "ga") == {"garden hose"}


def test_without_opensearch_past_queries_still_come_and_nothing_unchecked_does(shop):
    with serving(shop.bundle, ClusterSettings(f"http://127.0.0.1:{free_port('nothing', 0)}")) as client:
        assert suggested(client, "desk l")[0] == "desk lamp"
        last = previewed(client, "desk l")[-1]
        assert (last.suggestions[0].text, last.final, last.left_out) == ("desk lamp", True, ["opensearch"])
        filtered = client.call(pb.SuggestRequest(prefix="desk l", filters=equal_to("brand", "any")))
        assert filtered.degraded and not filtered.suggestions


def test_the_decoder_writes_what_the_tables_lack_and_may_fail(shop, monkeypatch):
    async def fail(*_):
        raise Unavailable("The model is gone.")

    bundle = replace(shop.bundle, parts=replace(shop.bundle.parts, suggestions=None))
    with serving(bundle, shop.cluster) as client:
        best = client.call(pb.SuggestRequest(prefix="desk l")).suggestions[0]
        assert (best.text, best.source) == ("desk lamp", "char_lstm")
        monkeypatch.setattr(client.pipeline.models.completer._host, "infer", fail)
        assert client.call(pb.SuggestRequest(prefix="desk l")).left_out == ["char_lstm"]


def test_a_bundle_with_nothing_to_suggest_names_the_input(shop):
    parts = replace(shop.bundle.parts, suggestions=None, alphabet=None)
    with serving(replace(shop.bundle, parts=parts, models={}), shop.cluster) as client:
        for call in (suggested, previewed):
            with pytest.raises(NotTrained, match="--log"):
                call(client, "a")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"limit": 21}, "limit is 20"), ({"filters": equal_to("nope", "x")}, "nope")],
)
def test_bad_requests_name_their_cause(client, fields, cause):
    for prefix in ("d", "qqqq"):
        with pytest.raises(BadInput, match=cause):
            suggested(client, prefix, **fields)


@given(st.sampled_from(["", "d", "desk "]), st.text(max_size=12) | st.just("a b " * 126))
def test_any_prefix_gets_an_ordered_list_of_chances(client, start, rest):
    response = client.call(pb.SuggestRequest(prefix=start + rest))
    chances = [each.confidence for each in response.suggestions]
    assert chances == sorted(chances, reverse=True) and sum(chances) <= 1 + 1e-6
    assert not response.degraded
