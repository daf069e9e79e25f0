import socket
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from altquery.api.http_server import listening_http
from altquery.api.service import QueryService
from altquery.serve import open_pipeline
from altquery.settings import ServeSettings
from harness import PATIENT, front


@asynccontextmanager
async def serving_http(
    shop, service=QueryService, bundle=None, cluster=None, examples=None, tokens=None, **settings
):
    chosen = ServeSettings(source_budget=PATIENT, **settings)
    async with (
        open_pipeline(bundle or shop.bundle, cluster or shop.cluster, chosen) as pipeline,
        listening_http(front(service(pipeline), tokens=tokens), examples) as url,
    ):
        yield url


@pytest.fixture(scope="module")
async def url(shop):
    """Of an HTTP server on the shop."""
    async with serving_http(shop) as served:
        yield served


@pytest.fixture
async def start(shop):
    """Starts a server that differs from that one, and gives its URL. `service` may inject a fault."""
    async with AsyncExitStack() as stack:
        yield lambda *args, **options: stack.enter_async_context(serving_http(shop, *args, **options))


@pytest.fixture
def dead_address():
    """HOST:PORT that refuses connections, and that nothing else can take."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"
