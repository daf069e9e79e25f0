"""Whole bundles, asked through every RPC for what one person or one tenant typed."""

from itertools import product

import pytest
from google.protobuf.json_format import MessageToJson

from altquery.errors import BadInput
from altquery.parse.words import words
from altquery.settings import ClusterSettings
from altquery.v1 import query_pb2 as pb
from harness import add_documents, serving, train_small
from typing_examples import ever_shown, previewed, searched

COLOURS, THINGS = ("red", "blue", "green"), ("lamp", "sofa", "desk", "oven")
SECRET = "sofa red oven blue desk"  # common words, in an order that nobody else used


def alternatives(client, typed):
    """All text that is not a document's, from every RPC that takes a whole query."""
    yield from (reply.text for reply in client.stream(pb.ExpandRequest(query=typed)))
    yield from (reply.text for reply in client.stream(pb.ExpandRequest(query=typed, temperature=1)))
    yield MessageToJson(client.call(pb.ClassifyRequest(query=typed)))
    for request in (pb.SearchRequest, pb.RewriteRequest):
        why = client.call(request(query=typed, explain=True)).explanation
        yield from (each.text for each in (*why.alternatives, *why.refusals))
        yield why.query_json


@pytest.mark.parametrize("with_users", [True, False])
def test_no_prefix_of_a_private_query_reveals_the_rest(opensearch_url, index_name, tmp_path, with_users):
    cluster, titles = ClusterSettings(opensearch_url), [" ".join(pair) for pair in product(COLOURS, THINGS)]
    add_documents(cluster, index_name, [{"id": key, "title": title} for key, title in enumerate(titles)])
    rows = [
        {"user": f"u{day}", "time": f"2025-03-0{day} {key:02}:00", "query": title, "doc_id": key}
        for day, (key, title) in product(range(1, 5), enumerate(titles))
    ]
    rows += [
        {"user": "one", "time": f"2025-03-04 20:{minute:02}", "query": SECRET, "doc_id": 1}
        for minute in range(50)
    ]
    rows = [{name: value for name, value in row.items() if with_users or name != "user"} for row in rows]
    with serving(train_small(cluster, tmp_path, rows, index=index_name), cluster) as client:
        assert "red lamp" in ever_shown(client, "red l")
        secret = SECRET.split()
        for typed in (SECRET[:end] for end in range(1, len(SECRET))):
            finished = typed.count(" ")
            # One word alone tells nothing. Spelling may also finish a word, from the index's vocabulary.
            completed, continued = (" ".join(secret[: max(finished + more, 2)]) for more in (1, 2))
            if completed not in typed:
                assert not [text for text in ever_shown(client, typed, limit=20) if completed in text]
            revealing = completed if typed.endswith(" ") else continued
            assert not [text for text in alternatives(client, typed) if revealing in text]


def test_one_tenants_words_never_reach_another(opensearch_url, index_name, tmp_path):
    cluster = ClusterSettings(opensearch_url)
    titles = {"north": ["snow shovel", "snow boots"], "south": ["snorkel mask", "sun hat"]}
    add_documents(
        cluster,
        index_name,
        [{"id": title, "title": title, "shop": shop} for shop, own in titles.items() for title in own],
    )
    rows = [
        *searched("snow gear", shop="north", doc_id="snow shovel"),
        *searched("snorkel", shop="south", doc_id="snorkel mask"),
    ]
    bundle = train_small(cluster, tmp_path, rows, index=index_name, tenant_column="shop")
    with serving(bundle, cluster) as client:
        for shop, allowed in {
            "north": "snow gear shovel boots",
            "south": "snorkel mask sun hat",
            "east": "",
        }.items():
            shown = {
                text
                for typed in ("", "s", "sno", "snow", "snor")
                for text in ever_shown(client, typed, tenant=shop)
            }
            assert {word for text in shown for word in words(text)} <= set(allowed.split())
        assert "snow gear" in ever_shown(client, "sno", tenant="north")  # by its clicks alone
        assert {hit.id for hit in previewed(client, "sno", tenant="south")[-1].hits} <= set(titles["south"])
        with pytest.raises(BadInput, match="tenant"):
            client.call(pb.SuggestRequest(prefix="s"))
