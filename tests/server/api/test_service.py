import asyncio
import time
from dataclasses import replace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from altquery.decode.completer import Completer
from altquery.errors import BadInput, NotFound, NotTrained, Unavailable
from altquery.models import Models
from altquery.settings import ClusterSettings
from altquery.v1 import query_pb2 as pb
from altquery_trainer.weights.fit import DEFAULT_WEIGHTS
from harness import add_documents, serving, train_small
from messages import expand, ids, search, term, titles

NOWHERE = "127.0.0.1:1"


class Hindered:
    """Injects a fault: holds one model's calls until `go` is set, and counts those that were cancelled."""

    def __init__(self, client, model):
        self._host, self._model = client.pipeline.models.thinker._host, model
        self.go, self.waiting, self.cancelled = asyncio.Event(), 0, 0
        client.pipeline.models = Models.of(client.pipeline.bundle.parts, self)

    async def infer(self, model, tensors):
        if model == self._model:
            self.waiting += 1
            try:
                await self.go.wait()
            except asyncio.CancelledError:
                self.cancelled += 1
                raise
        return await self._host.infer(model, tensors)


def eventually(holds):
    deadline = time.monotonic() + 10
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_health_reflection_and_info(shop, client):
    with grpc.insecure_channel(client.address) as channel:
        status = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
        assert "altquery.v1.QueryService" in ProtoReflectionDescriptorDatabase(channel).get_services()
    assert status == health_pb2.HealthCheckResponse.SERVING
    info = client.call(pb.InfoRequest())
    assert (info.bundle_id, info.host, info.title_field) == (shop.bundle.id, "embedded", "title")
    assert set(info.models) == {"encoder", "seq2seq", "char_lstm", "intent", "broder"}
    assert info.counts["documents"] == 300


def test_expand_streams_from_both_generators_without_repeats(client):
    replies = expand(client, "cordless dril")
    assert {"spelling", "seq2seq", "char_lstm"} <= {
        reply.source for r in ("cordless", "cordles drill", "sprkinler") for reply in expand(client, r)
    }
    assert len({reply.text for reply in replies}) == len(replies)
    assert all(0 < reply.confidence < 1 for reply in replies)


def test_sampling_follows_its_seed(client):
    def sample(seed):
        return {reply.text for reply in expand(client, "cordless", temperature=1.5, seed=seed)}

    assert sample(1) == sample(1)
    assert any(sample(1) != sample(seed) for seed in (2, 3, 4))


def test_expand_sends_what_is_ready_and_stops_decoding_when_the_client_leaves(shop):
    with serving(shop.bundle, shop.cluster) as client:
        slow = Hindered(client, "seq2seq")
        replies = client.stream(pb.ExpandRequest(query="lawn sprkinler"))
        assert next(replies).text
        eventually(lambda: slow.waiting)
        assert client.call(pb.ClassifyRequest(query="sofa")).intents  # other requests are not held up
        replies.close()
        eventually(lambda: slow.cancelled == 1)


def test_a_late_source_is_left_out_and_named(shop):
    with serving(shop.bundle, shop.cluster, source_budget=0.2) as client:
        Hindered(client, "encoder")
        response = search(client, "lawn sprkinler")
    assert response.degraded and "encoder" in response.left_out
    assert "sprinkler" in titles(response)[0]


def test_search_survives_without_any_model(shop):
    left_out = []
    with serving(shop.bundle, shop.cluster, triton=NOWHERE) as client:
        response = search(client, "sofa")
        spelled = [
            reply.text for reply in client.stream(pb.ExpandRequest(query="sprkinler"), left_out.append)
        ]
        with pytest.raises(Unavailable, match="Triton"):
            client.call(pb.ClassifyRequest(query="sofa"))
    assert response.degraded and "sofa" in titles(response)[0]
    assert "sprinkler" in spelled and "seq2seq" in left_out[0]


def test_without_opensearch_only_what_needs_it_fails(shop):
    with serving(shop.bundle, ClusterSettings(f"http://user:secret@{NOWHERE}")) as client:
        with pytest.raises(Unavailable, match=f"OpenSearch at http://{NOWHERE} cannot be reached") as failure:
            search(client, "sofa")
        assert expand(client, "telly")
        assert (
            expand(client, "telly", filters=[term("category", "Electronics")]) == []
        )  # it cannot be checked
    assert "secret" not in str(failure.value)


def test_a_failed_probe_leaves_the_plain_query(client, monkeypatch):
    async def overloaded(*_):
        raise Unavailable("rejected")

    monkeypatch.setattr("altquery.pipeline.probe", overloaded)
    response = search(client, "lawn sprkinler")
    assert list(response.left_out) == ["alternatives"]
    assert ids(response) == ids(search(client, "lawn sprkinler", mode="MODE_OFF"))


def test_a_missing_index_is_named(shop):
    with (
        serving(shop.bundle, shop.cluster, index="altquery-missing") as client,
        pytest.raises(NotFound, match="altquery-missing"),
    ):
        search(client, "sofa")


def test_classify_and_segment_tasks(client):
    response = client.call(pb.ClassifyRequest(query="comfy couch"))
    assert response.intents[0].label == "Furniture"
    assert response.broder != pb.BRODER_UNSPECIFIED
    history = [
        pb.PastQuery(text=text)
        for text in ("cordless drill", "velvet sofa", "cordless drill 18v", "grey velvet sofa")
    ]
    tasks = client.call(pb.SegmentTasksRequest(queries=history)).tasks
    assert [list(task.query_indices) for task in tasks] == [[0, 2], [1, 3]]
    with pytest.raises(BadInput, match="at most 2000"):
        client.call(pb.SegmentTasksRequest(queries=history * 501))


def test_a_confident_intent_picks_the_vertical(shop, index_name):
    add_documents(shop.cluster, index_name, [{"id": "elsewhere", "title": "Comfy couch", "text": ""}])
    with serving(shop.bundle, shop.cluster, vertical=(f"Furniture={index_name}",)) as client:
        furniture, tools = search(client, "comfy couch"), search(client, "cordless drill")
    assert (furniture.index, ids(furniture)) == (index_name, ["elsewhere"])
    assert tools.index == shop.bundle.parts.target.index and tools.hits


def test_a_navigational_query_is_expanded_less(shop, client):
    def weight(connection):
        why = search(connection, "sofa homepage login", explain=True).explanation
        return max(each.weight for each in why.alternatives if each.source == "feedback")

    assert client.call(pb.ClassifyRequest(query="sofa homepage login")).broder == pb.BRODER_NAVIGATIONAL
    parts = replace(shop.bundle.parts, weights=DEFAULT_WEIGHTS)
    with (
        serving(replace(shop.bundle, parts=parts), shop.cluster) as knowing,
        serving(replace(shop.bundle, parts=replace(parts, broder=None)), shop.cluster) as unknowing,
    ):
        assert weight(knowing) == pytest.approx(weight(unknowing) / 2, abs=1e-3)


def test_a_call_whose_model_is_missing_names_the_input(shop, tmp_path):
    rows = [
        f"{verb} my {thing},{thing}"
        for thing in ("card", "loan")
        for verb in ("cancel", "renew", "show", "find")
    ]
    (tmp_path / "intents.csv").write_text("\n".join(["query,intent", *rows]))
    bundle = train_small(shop.cluster, tmp_path, intents=tmp_path / "intents.csv", effort=1.0)
    with serving(bundle, shop.cluster) as client:
        assert client.call(pb.ClassifyRequest(query="cancel my loan")).intents[0].label == "loan"
        for request, flag in [
            (pb.SearchRequest(query="a"), "--index"),
            (pb.RewriteRequest(query="a"), "--index"),
            (pb.SuggestRequest(prefix="a"), "--log"),
            (pb.SegmentTasksRequest(), "--tasks"),
            (pb.RecordEventRequest(query_id="q", object_id="d"), "--record"),
        ]:
            with pytest.raises(NotTrained, match=flag):
                client.call(request)
        with pytest.raises(NotTrained, match="--log"):
            expand(client, "a")


def test_the_char_lstm_reads_only_the_prefixs_own_task(client, monkeypatch):
    read, complete = [], Completer.complete

    def noting(self, prefix, *, earlier, **options):
        read.append(earlier)
        return complete(self, prefix, earlier=earlier, **options)

    monkeypatch.setattr(Completer, "complete", noting)
    recent = [pb.PastQuery(text=text) for text in ("cordless hammer drill", "velvet sofa")]
    client.call(pb.SuggestRequest(prefix="cordless drill xq", recent_queries=recent))
    assert read == [("cordless hammer drill",)]
