"""The team's own base query, their own ids, and an index that moves on after training."""

import json

import pytest
from opensearchpy import OpenSearch

from altquery.execute.cluster import Cluster
from altquery_trainer.demo.catalogue import catalogue
from harness import add_documents, serving, train_small
from messages import clicks, expand, ids, rewrite, search, term


@pytest.fixture
def engine(shop):
    with OpenSearch(shop.cluster.opensearch) as client:
        yield client


def test_documents_added_and_deleted_after_training(shop, index_name, engine):
    add_documents(shop.cluster, index_name, catalogue())
    with serving(shop.bundle, shop.cluster, index=index_name) as client:
        favourite = ids(search(client, "telly"))[0]
        assert "sprinkler" in [
            reply.text for reply in expand(client, "sprinklr") if reply.source == "spelling"
        ]

        engine.delete(index=index_name, id=favourite)
        new = [
            {"id": "brand", "title": "Sprinklr Smart Watch", "colour": "red"},
            {"id": "sofa", "title": "Teal Sofa"},
            {"id": "set", "title": "Projection Television"},
        ]
        add_documents(shop.cluster, index_name, new)

        televisions = ids(search(client, "telly", page_size=50))
        assert "set" in televisions and favourite not in televisions
        response = search(client, "sprinklr", explain=True)
        assert ids(response)[0] == "brand"
        assert "corrects a word that now matches" in {each.reason for each in response.explanation.refusals}
        assert "spelling" not in {reply.source for reply in expand(client, "sprinklr")}
        assert ids(search(client, "teal sofa"))[0] == "sofa"
        assert "sofa" in ids(search(client, "sofa"))[:6]
        assert ids(search(client, "watch", filters=[term("colour", "red")])) == ["brand"]


def test_the_base_query_binds_alternatives_and_clicks_too(shop, index_name, tmp_path, engine):
    documents = [
        {"id": "1", "title": "red wool scarf", "live": True, "rank": 1},
        {"id": "2", "title": "red wool scarf", "live": True, "rank": 9},
        {"id": "3", "title": "red wool hat", "live": True, "rank": 1},
        {"id": "4", "title": "blue silk tie", "live": True, "rank": 1},
    ]
    add_documents(shop.cluster, index_name, documents)
    match = {"match": {"title": {"query": "{{query}}", "operator": "and"}}}
    inner = {"bool": {"must": match, "filter": {"term": {"live": True}}}}
    template = json.dumps({"function_score": {"query": inner, "field_value_factor": {"field": "rank"}}})
    (tmp_path / "base.json").write_text(template)
    bundle = train_small(
        shop.cluster, tmp_path, clicks("beanie", "3"), index=index_name, base_query=tmp_path / "base.json"
    )
    with serving(bundle, shop.cluster) as client:
        off = rewrite(client, "wool scarf", mode="MODE_OFF").query_json
        assert json.loads(off) == json.loads(template.replace("{{query}}", "wool scarf"))
        assert ids(search(client, "wool scraf"))[:2] == ["2", "1"]
        assert ids(search(client, "beanie"))[0] == "3"
        engine.update(index=index_name, id="3", body={"doc": {"live": False}}, refresh=True)
        for fields in ({}, {"sort": [{"field": "rank"}]}):
            assert "3" not in ids(search(client, "beanie", **fields)) + ids(
                search(client, "wool hta", **fields)
            )


def test_an_alias_over_shards_with_object_fields_and_logged_ids(shop, index_name, tmp_path, engine):
    name = {"type": "text", "fields": {"stemmed": {"type": "text", "analyzer": "english"}}}
    mappings = {"properties": {"sku": {"type": "keyword"}, "product": {"properties": {"name": name}}}}
    alias = f"{index_name}-alias"
    engine.indices.create(
        index=index_name,
        body={"settings": {"number_of_shards": 3}, "mappings": mappings, "aliases": {alias: {}}},
    )
    for number, title in enumerate(["garden hoses", "garden shears", "kitchen knife", "bread knife"]):
        engine.index(index=index_name, body={"sku": f"00{number}", "product": {"name": title}}, refresh=True)
    engine.indices.put_settings(index=index_name, body={"index.blocks.write": True})
    bundle = train_small(shop.cluster, tmp_path, clicks("secateurs", "001"), index=alias, id_field="sku")
    target = bundle.parts.target
    assert (target.fields, target.title_field) == (["product.name", "product.name.stemmed"], "product.name")
    with serving(bundle, shop.cluster) as client:
        for query, sku in [("secateurs", "001"), ("hose", "000"), ("braed knife", "003")]:
            assert search(client, query).hits[0].source["sku"] == sku


@pytest.mark.parametrize("fields", [{}, {"filters": [term("in_stock", True)]}])
def test_a_search_takes_two_round_trips(client, monkeypatch, fields):
    calls, call = [], Cluster.call
    monkeypatch.setattr(
        Cluster, "call", lambda *given, **named: calls.append(given[2]) or call(*given, **named)
    )
    token = search(client, "cordles drill", page_size=2, explain=True, **fields).next_page_token
    assert len(calls) == 2
    search(client, "cordles drill", page_token=token, **fields)
    assert len(calls) == 3
