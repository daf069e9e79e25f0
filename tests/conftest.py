"""What every test shares: a real OpenSearch, quick seeded property tests, and torch on one thread."""

import os
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import torch
from hypothesis import HealthCheck, settings
from opensearchpy import OpenSearch

from altquery.local.opensearch import local_opensearch
from altquery.settings import ClusterSettings
from altquery_trainer.demo.build import build_demo
from harness import Shop, serving

pytest.register_assert_rewrite("contract")

settings.register_profile(
    "quick", derandomize=True, max_examples=50, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def opensearch_url():
    """The cluster that ALTQUERY_TEST_OPENSEARCH names, else one that lives as long as the test run."""
    if url := os.environ.get("ALTQUERY_TEST_OPENSEARCH"):
        yield url
        return
    # Not tmp_path: under root the server runs as `nobody`, who cannot enter pytest's folder.
    with TemporaryDirectory() as data, local_opensearch(port=0, data=Path(data)) as server:
        yield server.address


@pytest.fixture
def index_name(opensearch_url):
    """A name that no index has. Indices whose names start with it are deleted after the test."""
    name = f"altquery-test-{uuid.uuid4().hex}"
    yield name
    with OpenSearch(opensearch_url) as client:
        client.indices.delete(index=f"{name}*")


@pytest.fixture(scope="session")
def shop(opensearch_url, tmp_path_factory):
    """The demo's index and a bundle trained on its simulated log. Tests must change neither."""
    if folder := os.environ.get("ALTQUERY_TEST_SHOP"):  # a folder that build_demo filled, to save its minute
        yield Shop(ClusterSettings(opensearch_url), Path(folder))
        return
    folder, index = tmp_path_factory.mktemp("shop"), f"altquery-test-{uuid.uuid4().hex}"
    build_demo(ClusterSettings(opensearch_url), index, folder)
    yield Shop(ClusterSettings(opensearch_url), folder)
    with OpenSearch(opensearch_url) as client:
        client.indices.delete(index=index)


@pytest.fixture(scope="session")
def client(shop):
    """A gRPC client of a server on the shop's bundle. It has no cache, so no test depends on another."""
    with serving(shop.bundle, shop.cluster, cache_size=0) as connected:
        yield connected
