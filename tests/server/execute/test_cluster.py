"""Credentials and TLS, through a door in front of the real OpenSearch, which has no security plugin."""

import asyncio
import base64
import ssl
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import pytest
import trustme
from aiohttp import web
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from altquery.errors import BadInput, NotFound, Unavailable
from altquery.execute import cluster as cluster_module
from altquery.execute.cluster import Cluster
from altquery.execute.load import load_documents
from altquery.local.opensearch import local_opensearch
from altquery.settings import ClusterSettings
from altquery_trainer import inputs
from altquery_trainer.demo.catalogue import catalogue
from altquery_trainer.demo.simulate import simulated_log
from altquery_trainer.inputs import read_clean_log
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings
from harness import add_documents, serving, train_small
from messages import search, term, titles

EVERYTHING = {"query": {"match_all": {}}}


@asynccontextmanager
async def door(behind, admits=lambda request, body: True, tls=None, delay=0.0):
    async def forward(request):
        body = await request.read()
        await asyncio.sleep(delay)
        if not admits(request, body):
            return web.Response(status=401, text="Unauthorized")
        headers = {"content-type": request.content_type} if body else {}
        async with aiohttp.request(
            request.method, behind + request.raw_path, data=body or None, headers=headers
        ) as answer:
            return web.Response(status=answer.status, body=await answer.read())

    runner = web.ServerRunner(web.Server(forward, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def count(shop, settings):
    async with Cluster(settings) as cluster:
        answers = await cluster.search(
            shop.bundle.parts.target.index, EVERYTHING, EVERYTHING, preference="a b"
        )
        answers += await cluster.search(shop.bundle.parts.target.index, EVERYTHING, preference="a")
    return {answer["hits"]["total"]["value"] for answer in answers}


async def test_basic_authentication(shop):
    expected = "Basic " + base64.b64encode(b"reader:p@ss:word").decode()
    async with door(
        shop.cluster.opensearch, lambda request, _: request.headers.get("authorization") == expected
    ) as url:
        assert await count(shop, ClusterSettings(url, "reader", "p@ss:word")) == {300}
        assert await count(shop, ClusterSettings(url.replace("//", "//reader:p%40ss%3Aword@"))) == {300}
        with pytest.raises(Unavailable, match="refused the credentials"):
            await count(shop, ClusterSettings(url, "reader", "wrong"))


async def test_a_private_authority_and_a_client_certificate(shop, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    own, files = authority.issue_cert("altquery.example"), [tmp_path / name for name in ("ca", "cert", "key")]
    for pem, path in zip(
        (authority.cert_pem, own.cert_chain_pems[0], own.private_key_pem), files, strict=True
    ):
        pem.write_to_path(path)
    async with door(shop.cluster.opensearch, tls=tls) as url:
        settings = ClusterSettings(url, "", "", *files)
        assert await count(shop, settings) == {300}
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            await count(shop, replace(settings, opensearch_ca=None))
        with pytest.raises(Unavailable, match="cannot be reached"):
            await count(shop, replace(settings, opensearch_cert=None))
        with pytest.raises(BadInput, match="--opensearch-ca"):
            await count(shop, replace(settings, opensearch_ca=tmp_path / "missing"))


async def test_aws_signatures(shop, monkeypatch):
    for name, value in {
        "ACCESS_KEY_ID": "made-up",
        "SECRET_ACCESS_KEY": "secret",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)

    def correctly_signed(request, body):
        given = dict(
            part.split("=") for part in request.headers["authorization"].split(" ", 1)[1].split(", ")
        )
        signed = {name: request.headers[name] for name in given["SignedHeaders"].split(";")}
        received = AWSRequest(request.method, f"http://{request.host}{request.raw_path}", signed, body)
        received.context["timestamp"] = request.headers["x-amz-date"]
        signer = SigV4Auth(Credentials("made-up", "secret"), "es", "eu-west-1")
        return given["Signature"] == signer.signature(
            signer.string_to_sign(received, signer.canonical_request(received)), received
        )

    async with door(shop.cluster.opensearch, correctly_signed) as url:
        assert await count(shop, ClusterSettings(url, aws_region="eu-west-1")) == {300}
        with pytest.raises(Unavailable, match="refused the credentials"):
            await count(shop, ClusterSettings(url, aws_region="us-east-1"))


async def test_the_timeout_holds(shop):
    async with door(shop.cluster.opensearch, delay=60) as url:
        with pytest.raises(Unavailable, match=r"no answer within 0\.1 s"):
            await count(shop, ClusterSettings(url, opensearch_timeout=0.1))


async def test_more_than_ten_searches_run_at_once(shop):
    everyone = asyncio.Barrier(20)

    async def meet(_):
        await everyone.wait()
        return web.json_response({})

    runner = web.ServerRunner(web.Server(meet))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with Cluster(ClusterSettings(f"127.0.0.1:{runner.addresses[0][1]}")) as cluster:
        assert await asyncio.gather(*(cluster.call("GET", "/") for _ in range(20))) == [{}] * 20
    await runner.cleanup()


async def test_a_failed_item_of_a_multi_search_is_an_error(shop):
    async with Cluster(shop.cluster) as cluster:
        with pytest.raises(BadInput, match="cheap"):
            await cluster.search(
                shop.bundle.parts.target.index, EVERYTHING, {"query": {"term": {"price": "cheap"}}}
            )
        with pytest.raises(NotFound, match="altquery-missing"):
            await cluster.search("altquery-missing", EVERYTHING, EVERYTHING)


async def test_ubi_indices_are_read_to_the_end(shop, index_name, monkeypatch):
    names = (f"{index_name}-queries", f"{index_name}-events")
    monkeypatch.setattr(inputs, "UBI_INDICES", names)
    monkeypatch.setattr(cluster_module, "SCROLL_PAGE", 7)
    queries = ({"query_id": f"q{n}", "client_id": f"c{n}", "user_query": f"sofa {n}"} for n in range(30))
    events = (
        {"query_id": f"q{n}", "action_name": "click", "event_attributes": {"object": {"object_id": n}}}
        for n in range(30)
    )
    for name, records in zip(names, (queries, events), strict=True):
        await load_documents(shop.cluster, name, ((str(n), record) for n, record in enumerate(records)))
    async with Cluster(shop.cluster) as cluster:
        log = await read_clean_log(cluster, DataSettings(ubi=True), ReadSettings())
    assert set(log.rows.select("query", "doc_id").iter_rows()) == {(f"sofa {n}", str(n)) for n in range(30)}


def test_opensearch_2(tmp_path):
    with TemporaryDirectory() as data, local_opensearch(0, Path(data), "2.19.1") as server:
        cluster = ClusterSettings(server.address)
        add_documents(cluster, "shop", catalogue())
        bundle = train_small(cluster, tmp_path, simulated_log(searches=600).to_dicts(), index="shop")
        assert (
            bundle.report.held_out["nDCG@10, unseen queries, altquery"]
            > bundle.report.held_out["nDCG@10, unseen queries, plain"]
        )
        with serving(bundle, cluster) as client:
            aspects = {
                "all_of": [{"any_of": ["lawn"]}, {"any_of": ["sprinkler"]}],
                "strict": True,
                "window": 4,
            }
            response = search(
                client,
                "sprkinler",
                filters=[term("category", "Garden")],
                facets=[{"field": "brand"}],
                aspects=aspects,
            )
    assert "sprinkler" in titles(response)[0] and response.facets[0].buckets and not response.degraded
