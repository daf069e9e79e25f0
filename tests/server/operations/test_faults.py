"""Deadlines, a cluster that hangs or answers in part, and overload."""

import asyncio
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import grpc
import pytest
from aiohttp import web

from altquery.api.service import QueryService
from altquery.errors import Overloaded, TooLate, Unavailable
from altquery.settings import ClusterSettings
from altquery.v1 import query_pb2 as pb
from harness import train_small

TELLY = pb.SearchRequest(query="telly", no_cache=True)


class Proxy:
    """In front of the real OpenSearch."""

    def __init__(self):
        self.open = asyncio.Event()
        self.open.set()
        self.searches = 0
        self.hangs = lambda body: False
        self.edit = lambda text: text


@asynccontextmanager
async def proxied(shop):
    proxy = Proxy()

    async def forward(request):
        body = await request.read()
        proxy.searches += "search" in request.path
        await (asyncio.Event() if proxy.hangs(body) else proxy.open).wait()
        headers = {"content-type": request.content_type} if body else {}
        url = shop.cluster.opensearch + request.raw_path
        async with aiohttp.request(request.method, url, data=body or None, headers=headers) as answer:
            return web.Response(status=answer.status, text=proxy.edit(await answer.text()))

    runner = web.ServerRunner(web.Server(forward, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield proxy, ClusterSettings(f"http://127.0.0.1:{runner.addresses[0][1]}")
    finally:
        await runner.cleanup()


async def test_a_hung_cluster_is_soon_not_waited_for_and_is_taken_back(start, shop, eventually):
    async with proxied(shop) as (proxy, cluster):
        client = (await start(cluster=cluster, deadline=2)).client()
        proxy.open.clear()

        async def fails_without_asking():
            before = proxy.searches
            with pytest.raises(Unavailable, match="OpenSearch"):
                await client.search(TELLY)
            return proxy.searches == before

        async def answers():
            try:
                return (await client.search(TELLY)).hits
            except Unavailable:
                return False

        await eventually(fails_without_asking)
        assert "television" in {reply.text async for reply in client.expand(pb.ExpandRequest(query="telly"))}
        assert (await client.classify(pb.ClassifyRequest(query="telly"))).intents
        proxy.open.set()
        await eventually(answers)


async def test_a_stuck_first_round_trip_leaves_time_for_the_plain_query_and_harms_nobody_else(start, shop):
    async with proxied(shop) as (proxy, cluster):
        client = (await start(cluster=cluster)).client()
        proxy.hangs = lambda body: b"track_total_hits" in body and b"lamp" in body
        response = await client.search(pb.SearchRequest(query="lamp"), timeout=2)
        assert response.hits and response.left_out == ["alternatives"]
        assert not (await client.search(TELLY)).degraded
        proxy.hangs = lambda body: False
        assert not (await client.search(pb.SearchRequest(query="lamp"))).degraded  # it was not cached


async def test_partial_results_are_flagged_even_under_a_cached_plan(start, shop):
    async with proxied(shop) as (proxy, cluster):
        client = (await start(cluster=cluster)).client()
        request = pb.SearchRequest(query="lamp")
        assert not (await client.search(request)).degraded
        for whole, partial in (
            ('"successful":1', '"successful":0'),
            ('"timed_out":false', '"timed_out":true'),
        ):
            proxy.edit = lambda text, whole=whole, partial=partial: text.replace(whole, partial)
            for each in (request, TELLY):
                response = await client.search(each)
                assert response.degraded and response.left_out == ["shards"]


async def test_a_call_with_no_deadline_gets_the_servers(start):
    class Hung(QueryService):
        async def info(self, message):
            await asyncio.Event().wait()

    with pytest.raises(TooLate, match="call's deadline"):
        await (await start(Hung, deadline=0.05)).client(timeout=None).info()


async def test_optional_work_is_shed_before_calls_are_refused(start, eventually):
    entered, release = asyncio.Queue(), asyncio.Event()

    class Held(QueryService):
        async def info(self, message):
            entered.put_nowait(1)
            await release.wait()
            return pb.InfoResponse()

    client, held = (await start(Held, max_calls=4)).client(), []

    async def hold(count):
        for _ in range(count):
            held.append(asyncio.create_task(client.info()))
            await entered.get()

    cached = pb.SearchRequest(query="telly")
    await hold(1)
    full = await client.search(cached)
    assert not full.degraded
    await hold(2)
    shed, left_out = await client.search(pb.SearchRequest(query="lamp")), []
    assert shed.hits and shed.left_out == ["overload"]
    assert (await client.search(cached)).hits == full.hits
    sources = {
        reply.source async for reply in client.expand(pb.ExpandRequest(query="telly"), left_out.append)
    }
    assert sources and "seq2seq" not in sources and left_out == ["overload"]
    await hold(1)
    with pytest.raises(Overloaded):
        await client.search(cached)
    release.set()
    await asyncio.gather(*held)

    async def is_full():
        return not (await client.search(pb.SearchRequest(query="lamp"))).degraded

    await eventually(is_full)


async def test_calls_that_queue_for_the_cpu_are_refused_too(start, tmp_path, monkeypatch):
    (long := tmp_path / ("a%20#" * 25)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long))

    class Busy(QueryService):
        async def info(self, message):
            time.sleep(0.005)  # noqa: ASYNC251
            return pb.InfoResponse()

    with grpc.insecure_channel((await start(Busy, max_calls=32)).address) as channel:
        calls = [channel.unary_unary("/altquery.v1.QueryService/Info").future(b"") for _ in range(200)]
        codes = await asyncio.to_thread(lambda: {call.code() for call in calls})
    assert codes == {grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED}


async def test_open_streams_are_limited_and_a_closed_one_makes_room(start, eventually):
    client = (await start(max_streams=2)).client()

    async def typing():
        yield pb.PreviewRequest(prefix="te")
        await asyncio.Event().wait()

    async def has_room():
        try:
            await anext(stream := client.preview(typing()))
        except Overloaded:
            return False
        streams.append(stream)
        return True

    streams = []
    assert [await has_room() for _ in range(3)] == [True, True, False]
    assert not (await client.search(TELLY)).degraded
    await streams[0].aclose()
    await eventually(has_room)
    for stream in streams:
        await stream.aclose()


def test_search_outlives_triton_swaps_a_corrupt_bundle_and_a_rollout(shop, monkeypatch, tmp_path):
    train_small(shop.cluster, tmp_path, index=shop.bundle.parts.target.index, field=("title", "brand"))
    monkeypatch.setenv("ALTQUERY_SOURCE_BUDGET", "1.2")  # a busy machine must not degrade an answer
    script = Path(__file__).parents[3] / "benchmarks/faults.py"
    options = ["--opensearch", shop.cluster.opensearch, "--swaps=2", "--pause=1.5", "--rate=10"]
    options += ["--other", tmp_path / "bundle"]
    done = subprocess.run(
        [sys.executable, script, shop.folder / "bundle", *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "was refused" in done.stderr and "Both replicas rolled" in done.stdout
