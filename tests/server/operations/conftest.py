"""A server with all its doors, in the tests' own event loop."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, fields

import pytest

from altquery.api.http_server import listening_http, listening_metrics
from altquery.api.server import listening
from altquery.api.service import QueryService
from altquery.client import AsyncClient
from altquery.serve import open_pipeline
from altquery.settings import ServeSettings
from harness import PATIENT, front


@dataclass
class Server:
    service: QueryService
    address: str
    url: str
    metrics: str
    _stack: AsyncExitStack

    def client(self, **options):
        client = AsyncClient(self.address, **options)
        self._stack.push_async_callback(client.close)
        return client


@pytest.fixture
async def start(shop):
    """Options are those of `altquery serve`. `service` may inject a fault."""
    async with AsyncExitStack() as stack:

        async def start(service=QueryService, bundle=None, cluster=None, **options):
            serving = {f.name: options.pop(f.name) for f in fields(ServeSettings) if f.name in options}
            settings = ServeSettings(**{"source_budget": PATIENT} | serving)
            opened = open_pipeline(bundle or shop.bundle, cluster or shop.cluster, settings)
            door = front(service(await stack.enter_async_context(opened)), metrics_port=0, **options)
            url = await stack.enter_async_context(listening_http(door))
            metrics = await stack.enter_async_context(listening_metrics(door, lambda: True))
            address = (await stack.enter_async_context(listening(door))).address
            return Server(door.service, address, url, metrics, stack)

        yield start


@pytest.fixture
def eventually():
    async def wait(condition):
        """`condition` is a coroutine function."""
        async with asyncio.timeout(60):
            while not await condition():  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    return wait
