"""The cache of rewrites saves the models' work, and never changes an answer."""

import asyncio

import pytest
from google.protobuf.json_format import ParseDict

from altquery.cache import cache_key
from altquery.request import Filter, Request
from altquery.v1 import query_pb2 as pb
from altquery_trainer.demo.catalogue import catalogue
from harness import add_documents
from messages import ids, term


def count_plans(server, monkeypatch):
    pipeline, planned = server.service.pipeline, []
    understand = pipeline.understand
    monkeypatch.setattr(pipeline, "understand", lambda *args: (planned.append(1), understand(*args)))
    return planned


async def ask(client, kind, **fields):
    request = ParseDict({"query": "telly"} | fields, kind())
    if kind is pb.ExpandRequest:
        return sorted([reply.text async for reply in client.expand(request)])
    response = await client.call(request)
    return response.query_json if kind is pb.RewriteRequest else [(h.id, h.score) for h in response.hits]


@pytest.mark.parametrize("kind", [pb.SearchRequest, pb.RewriteRequest, pb.ExpandRequest])
async def test_only_the_same_request_is_answered_from_it(start, monkeypatch, kind):
    server = await start()
    client, planned = server.client(), count_plans(server, monkeypatch)
    variants = [
        {},
        {"query": "sprinklr"},
        {"filters": [{"field": "price", "range": {"lt": {"number": 500}}}]},
        {"filters": [term("brand", "nobody")]},
        {"recent_queries": [{"text": "telly stand"}]},
    ]
    fresh = [await ask(client, kind, no_cache=True, **fields) for fields in variants]
    for _ in range(2):
        assert [await ask(client, kind, **fields) for fields in variants] == fresh
        assert len(planned) == 2 * len(variants)
    await ask(client, kind, no_cache=True)
    assert len(planned) == 2 * len(variants) + 1


def test_values_that_python_takes_for_equal_have_their_own_keys():
    keys = {cache_key(Request("q", (Filter("f", "term", (value,)),)), 0) for value in (1, 1.0, True, "1")}
    assert len(keys) == 4
    assert cache_key(Request("q", tenant="a"), 0) != cache_key(Request("q", tenant="b"), 0)


async def test_it_is_bounded_in_size_and_in_time(start, monkeypatch):
    for options, queries in (
        ({"cache_size": 2}, "abca"),
        ({"cache_size": 0}, "aa"),
        ({"cache_seconds": 0.01}, "aa"),
    ):
        server = await start(**options)
        planned = count_plans(server, monkeypatch)
        for query in queries:
            await ask(server.client(), pb.SearchRequest, query=f"telly {query}")
            await asyncio.sleep(0.02)
        assert len(planned) == len(queries)


async def test_a_changed_blocklist_takes_effect_though_the_query_is_cached(start, tmp_path, eventually):
    (path := tmp_path / "blocklist").write_text("")
    client = (await start(blocklist=path, cache_seconds=3600)).client()
    assert "television" in await ask(client, pb.RewriteRequest)
    path.write_text("television\ntelevisions")

    async def is_blocked():
        return "television" not in await ask(client, pb.RewriteRequest)

    await eventually(is_blocked)


async def test_a_cached_rewrite_follows_the_index(start, shop, index_name):
    await asyncio.to_thread(add_documents, shop.cluster, index_name, catalogue())
    client = (await start(index=index_name)).client()
    assert "sprinkler" in await ask(client, pb.RewriteRequest, query="sprinklr")
    for query in ("sprinklr", "desk lamp"):
        await client.search(pb.SearchRequest(query=query))
    new = [{"id": "watch", "title": "Sprinklr Smart Watch"}, {"id": "lamp", "title": "Desk Lamp"}]
    await asyncio.to_thread(add_documents, shop.cluster, index_name, new)

    assert ids(await client.search(pb.SearchRequest(query="sprinklr")))[0] == "watch"
    for kind, query in ((pb.RewriteRequest, "sprinklr"), (pb.SearchRequest, "desk lamp")):
        assert await ask(client, kind, query=query) == await ask(client, kind, query=query, no_cache=True)
