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
