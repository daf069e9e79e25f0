"""Puts a bundle, a model host and a cluster together, and runs the server on them."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from altquery.api.server import listening
from altquery.api.service import QueryService
from altquery.bundle.contents import Bundle
from altquery.errors import AltqueryError
from altquery.execute.cluster import Cluster
from altquery.execute.mapping import read_mapping
from altquery.hosts.calls import warm_up
from altquery.models import open_host
from altquery.pipeline import Pipeline
from altquery.settings import ClusterSettings, ListenSettings, ServeSettings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Addresses:
    grpc: str  # HOST:PORT
    http: str | None  # a URL


@asynccontextmanager
async def open_pipeline(
    bundle: Bundle, cluster: ClusterSettings, settings: ServeSettings
) -> AsyncIterator[Pipeline]:
    host = open_host(bundle, settings.triton)
    try:
        try:
            await warm_up(host, bundle.models)
        except AltqueryError as error:
            _log.warning("%s Until then, answers are degraded.", error)
        async with Cluster(cluster) as connection:
            # Every product here is small: waking more threads for one costs more than it saves.
            with threadpool_limits(1):
                yield Pipeline(bundle, host, connection, settings)
    finally:
        await host.close()


async def serve(
    bundle: Bundle,
    cluster: ClusterSettings,
    settings: ServeSettings,
    listen: ListenSettings,
    ready: Callable[[Addresses], Awaitable[bool]],
    examples: Mapping[str, str] | None = None,
) -> None:
    """Until SIGINT or SIGTERM, unless `ready`, which gets the addresses, says to stop.

    It starts without OpenSearch or Triton, which may come up later. The playground offers the
    `examples`: queries, each with what it shows.
    """
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_pipeline(bundle, cluster, settings) as pipeline, AsyncExitStack() as servers:
        if target := pipeline.targets.main:
            try:
                await read_mapping(pipeline.cluster, target.index)
            except AltqueryError as error:
                _log.warning("%s Until then, Search fails.", error)
        service, url = QueryService(pipeline), None
        if listen.http_port is not None:
            from altquery.api.http_server import listening_http

            url = await servers.enter_async_context(
                listening_http(service, listen.host, listen.http_port, examples)
            )
        gc.freeze()  # or every full collection would walk all that the imports made
        # Last to start and first to stop, so that its health check speaks for both.
        address = await servers.enter_async_context(listening(service, listen.host, listen.port))
        if await ready(Addresses(address, url)):
            await stop.wait()
