"""Swapping bundles, workers and SIGTERM."""

import asyncio
import gc
import shutil
import socket
import time
import weakref
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import urlopen

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from altquery import swap
from altquery.bundle.store import bundle_stamp, write_bundle
from altquery.client import Client
from altquery.v1 import query_pb2 as pb
from commands import run, running

TELLY = pb.SearchRequest(query="telly")


def variant(bundle, **parts):
    return replace(bundle, parts=replace(bundle.parts, **parts))


async def test_a_bundle_that_cannot_serve_is_refused_and_a_good_one_is_taken(
    start, shop, tmp_path, caplog, monkeypatch, eventually
):
    monkeypatch.setattr(swap, "CHECK_SECONDS", 0.02)
    path, parts = shutil.copytree(shop.folder / "bundle", tmp_path / "bundle"), shop.bundle.parts
    server = await start()
    client, following = (
        server.client(),
        asyncio.create_task(swap.follow(path, bundle_stamp(path), server.service, 0)),
    )
    assert (await client.search(TELLY)).hits
    for cause, changes in (
        ("has no index", {"target": replace(parts.target, index="altquery-test-missing")}),
        ("tenants", {"privacy": replace(parts.privacy, by_tenant=True)}),
    ):
        write_bundle(variant(shop.bundle, **changes), path)
        await eventually(lambda cause=cause: asyncio.to_thread(lambda: cause in caplog.text))
        assert (await client.search(TELLY)).bundle_id == shop.bundle.id

    silent = replace(parts.weights, serving=parts.weights.serving.without(["spelling"]))
    new_id = write_bundle(variant(shop.bundle, weights=silent), path)

    async def is_swapped():
        response = await client.search(TELLY)
        assert response.hits and not response.degraded
        return response.bundle_id == new_id

    await eventually(is_swapped)
    second = weakref.ref(server.service.pipeline.bundle)
    new_id = write_bundle(shop.bundle, path)
    await eventually(is_swapped)
    await eventually(lambda: asyncio.to_thread(lambda: gc.collect() >= 0 and not second()))
    following.cancel()


@pytest.mark.parametrize(
    ("changes", "options", "resumes"),
    [
        ({"fields": ["brand^9"], "category_field": ""}, {}, True),
        ({"fields": ["brand"], "category_field": ""}, {"allow_field": ("brand",)}, False),
        ({"template": {"match": {"text": "{{query}}"}}}, {}, False),
    ],
)
async def test_a_later_page_ranks_as_the_first_did_or_says_that_it_cannot(
    start, shop, changes, options, resumes
):
    other = variant(shop.bundle, target=replace(shop.bundle.parts.target, **changes))
    old, new = (await start()).client(), (await start(bundle=other, **options)).client()
    request = pb.SearchRequest(query="television", page_size=3, ids_only=True)
    request.page_token = (await old.search(request)).next_page_token
    expected, found = await old.search(request), await new.search(request)
    assert (found.hits == expected.hits, found.left_out) == (
        (True, []) if resumes else (False, ["first_page"])
    )


def until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def test_workers_share_ports_and_counts_replace_their_dead_and_drain_on_sigterm(shop):
    options = ["--port=0", "--metrics-port=0", "--workers=2", "--drain-delay=3", "--source-budget=20"]
    with running(
        "serve", shop.folder / "bundle", "--opensearch", shop.cluster.opensearch, *options
    ) as server:
        address, url = server.first_line.split()[-1].rstrip("."), server.stdout.readline().split()[-1]
        port = int(address.rpartition(":")[2])

        def workers():
            family = psutil.Process(server.pid).children()
            return [
                each for each in family if any(c.laddr[1:] == (port,) for c in each.net_connections("tcp"))
            ]

        def is_unready():
            try:
                return not urlopen(f"{url}/readyz").read()
            except HTTPError as error:
                return error.code == 503

        for _ in range(12):
            with grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
                channel.unary_unary("/altquery.v1.QueryService/Info")(b"")
        assert b'altquery_call_seconds_count{code="OK",rpc="Info"} 12.0' in urlopen(f"{url}/metrics").read()
        assert (
            "another --port" in run("serve", shop.folder / "bundle", "--workers=2", f"--port={port}").stderr
        )

        (victim, _), family = workers(), psutil.Process(server.pid).children()
        victim.kill()
        until(lambda: not victim.is_running() and len(workers()) == 2)
        assert not is_unready()
        with Client(address) as client, grpc.insecure_channel(address) as channel:
            check = health_pb2_grpc.HealthStub(channel).Check
            server.terminate()
            until(is_unready)
            until(
                lambda: (
                    check(health_pb2.HealthCheckRequest()).status
                    == health_pb2.HealthCheckResponse.NOT_SERVING
                )
            )
            assert client.search(TELLY).hits and urlopen(f"{url}/livez").read()
        assert server.wait(60) == 0
        assert not psutil.wait_procs(family, 10)[1]
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


def test_a_workers_failure_to_start_is_one_message(tmp_path):
    done = run("serve", tmp_path / "missing", "--workers=2", "--port=0")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: There is no bundle") and "Traceback" not in done.stderr
