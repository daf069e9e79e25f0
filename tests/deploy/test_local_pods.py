"""The manifests' own commands, variables and probes, as processes on this machine."""

import shutil

import polars as pl
import psutil
import pytest

from altquery.bundle.shelf import publish
from altquery.client import Client
from altquery.errors import Unauthenticated
from altquery.local.triton import _installation, connect
from altquery.settings import ClusterSettings
from altquery.v1 import query_pb2 as pb
from harness import PATIENT, add_documents
from manifests import LocalPod, rendered
from small_bundles import small_bundles

QUICKLY = {"ALTQUERY_EFFORT": "0.001", "ALTQUERY_HIDDEN_SIZE": "16", "ALTQUERY_PRETRAINED": "none"}


def test_the_cpu_overlay_trains_serves_and_drains(opensearch_url, index_name, credentials, tmp_path):
    objects, hosts = rendered("cpu"), {"http://opensearch:9200": opensearch_url, "products": index_name}
    job = LocalPod(objects, "CronJob", "retrain", tmp_path, hosts)
    triton = LocalPod(objects, "Deployment", "triton", tmp_path)
    server = LocalPod(objects, "Deployment", "altquery", tmp_path, hosts | triton.behind("triton"))
    assert objects["Service", "triton"]["spec"]["clusterIP"] == "None"
    assert server.behind("altquery-replicas")["altquery-replicas:50051"] in server.behind("altquery").values()
    for secret, files in {"tokens": "tokens.toml", "tls": "tls.*"}.items():
        (tmp_path / secret).mkdir()
        for file in credentials.folder.glob(files):
            shutil.copy(file, tmp_path / secret)
    documents = [{"id": "tv", "title": "Small television"}, {"id": "sofa", "title": "Corner sofa"}]
    add_documents(ClusterSettings(opensearch_url), index_name, documents)
    clicks = {"user": list("abcdef"), "query": ["telly", "couch"] * 3, "doc_id": ["tv", "sofa"] * 3}
    pl.DataFrame(clicks).write_csv(tmp_path / "logs" / "log.csv")

    with job.running(**QUICKLY) as training:
        assert training.wait() == 0

    address, search = (
        server.behind("altquery")["altquery:50051"],
        pb.SearchRequest(query="telly", no_cache=True),
    )
    patiently = {"ALTQUERY_SOURCE_BUDGET": str(PATIENT), "ALTQUERY_DEADLINE": "60"}
    with (
        triton.running(),
        server.running(**patiently),
        Client(address, ca=credentials.ca, token=credentials.token) as client,
        Client(address, ca=credentials.ca) as stranger,
    ):
        for pod in (triton, server):
            pod.wait_until(lambda pod=pod: not pod.probe("startup"))
            assert pod.probe("readiness") == pod.probe("liveness") == ""
        server.wait_until(lambda: not client.call(search).degraded)
        assert client.call(search).hits[0].id == "tv"
        with pytest.raises(Unauthenticated):
            stranger.call(search)

        children = psutil.Process(triton.process.pid).children(recursive=True)
        next(child for child in children if child.name().startswith("triton_python")).kill()
        assert "/infer" in triton.probe("liveness")
        triton.process.terminate()
        assert server.probe("readiness") == "" and client.call(search).hits[0].id == "tv"

        server.process.terminate()
        server.wait_until(lambda: server.probe("readiness") == "HTTP 503")
        assert client.call(search).hits[0].id == "tv"
        assert server.process.wait() == triton.process.wait() == 0


def test_the_gpu_overlay_follows_the_store_and_is_unready_without_libtorch(tmp_path):
    def refusals():
        index = client.get_model_repository_index().models
        return {model.name: model.reason for model in index if model.state == "UNAVAILABLE"}

    triton = LocalPod(rendered("gpu"), "Deployment", "triton", tmp_path)
    first, second = small_bundles(tmp_path, 2).values()
    publish(first, tmp_path / "store")
    with (
        triton.running(PATH=str(_installation()[0] / "bin")),
        connect(triton.behind("triton")["triton:8001"]) as client,
    ):
        triton.wait_until(lambda: "has loaded no model" in triton.probe("startup"))
        name = f"tagger_{publish(second, tmp_path / 'store')}"
        triton.wait_until(lambda: name in refusals())
        assert "backend 'pytorch'" in refusals()[name]
        assert triton.probe("readiness") and triton.probe("liveness")
