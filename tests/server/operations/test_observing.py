"""Metrics, logs and traces."""

import asyncio
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from altquery.api.methods import SERVICE
from altquery.api.service import QueryService
from altquery.errors import AltqueryError, BadInput
from altquery.observe.logs import configure_logs
from altquery.observe.spans import exporting
from altquery.settings import ObserveSettings
from altquery.v1 import query_pb2 as pb

SECRET = "secret-0123456789abcdef"


async def scrape(server):
    async with aiohttp.request("GET", f"{server.metrics}/metrics") as response:
        families = text_string_to_metric_families(await response.text())
    return {
        (s.name, *(value for _, value in sorted(s.labels.items()))): s.value
        for f in families
        for s in f.samples
    }


async def test_metrics_count_what_happened(start, shop):
    server, deaf = await start(), await start(source_budget=1e-9)
    client, before = server.client(), await scrape(server)
    for query in ("telly", "telly", "lamp", "qzxv wvvk"):
        await client.search(pb.SearchRequest(query=query))
    with pytest.raises(BadInput):
        await client.search(pb.SearchRequest())
    await deaf.client().search(pb.SearchRequest(query="lamp"))
    after = await scrape(server)
    gained = {key: value - before.get(key, 0) for key, value in after.items()}

    assert gained["altquery_call_seconds_count", "OK", "Search"] == 5
    assert gained["altquery_call_seconds_count", "INVALID_ARGUMENT", "Search"] == 1
    assert gained["altquery_stage_seconds_count", "execute"] == 5
    assert gained["altquery_cache_total", "hit"] == 1
    assert gained["altquery_empty_searches_total", "rescued"] == 2
    assert gained["altquery_empty_searches_total", "still_empty"] == 1
    assert gained["altquery_degraded_total", "Search"] == gained["altquery_left_out_total", "encoder"] == 1
    assert gained["altquery_batch_size_count", "encoder"] >= 2
    assert 0 < after["altquery_bundle_age_seconds", shop.bundle.id] < 86400
    assert "telly" not in str(after)


@pytest.fixture
def restored_logging():
    root = logging.getLogger()
    handlers = root.handlers[:]
    yield
    configure_logs(ObserveSettings())
    logging.captureWarnings(False)
    root.handlers[:] = handlers


@pytest.mark.usefixtures("restored_logging")
@pytest.mark.parametrize("queries", [False, True])
async def test_the_log_has_no_secret_and_no_query_unless_asked(start, tmp_path, capsys, queries):
    class Broken(QueryService):
        async def rewrite(self, message):
            raise KeyError(message.query)

    (tmp_path / "tokens").write_text(f'[[token]]\nname = "site"\nsecret = "{SECRET}"')
    configure_logs(ObserveSettings("json", log_calls=True, log_queries=queries))
    server = await start(Broken, tokens=tmp_path / "tokens")
    await server.client(token=SECRET).search(pb.SearchRequest(query="telly"))
    for token in (SECRET, f"wrong-{SECRET}"):
        with pytest.raises(AltqueryError):
            await server.client(token=token).rewrite(pb.RewriteRequest(query="telly"))

    text = capsys.readouterr().err
    search, broken, refused = (line for line in map(json.loads, text.splitlines()) if "rpc" in line)
    assert (search["rpc"], search["code"], search["caller"]) == ("Search", "OK", "site")
    assert broken["level"] == "error" and "KeyError" in broken["error"] and "in rewrite" in broken["error"]
    assert refused["code"] == "UNAUTHENTICATED"
    assert SECRET not in text
    assert ("telly" in str(search), "telly" in broken["error"], "telly" in text) == (queries,) * 3


async def test_spans_continue_the_callers_trace(start):
    received, trace_id = [], "ab" * 16

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            received.extend(s for r in request.resource_spans for scope in r.scope_spans for s in scope.spans)
            return trace_service_pb2.ExportTraceServiceResponse()

    collector = grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), collector)
    port = collector.add_insecure_port("127.0.0.1:0")
    collector.start()
    server = await start()
    with exporting(f"http://127.0.0.1:{port}"):
        async with grpc.aio.insecure_channel(server.address) as channel:
            call = channel.unary_unary(f"/{SERVICE.full_name}/Search", pb.SearchRequest.SerializeToString)
            await call(
                pb.SearchRequest(query="telly"), metadata=[("traceparent", f"00-{trace_id}-{'cd' * 8}-01")]
            )
    await asyncio.to_thread(collector.stop(None).wait)

    *stages, whole = received
    assert (whole.name, whole.parent_span_id.hex()) == (f"{SERVICE.full_name}/Search", "cd" * 8)
    assert [stage.name for stage in stages] == ["propose", "probe", "weigh", "execute"]
    assert {(stage.trace_id.hex(), stage.parent_span_id) for stage in stages} == {(trace_id, whole.span_id)}
    assert "telly" not in str(received)
