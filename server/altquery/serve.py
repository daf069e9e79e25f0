"""Puts a bundle, a model host and a cluster together, and runs the server on them."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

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
    ready: Callable[[str], Awaitable[bool]],
) -> None:
    """Until SIGINT or SIGTERM, unless `ready`, which gets the address, says to stop.

    It starts without OpenSearch or Triton, which may come up later.
    """
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_pipeline(bundle, cluster, settings) as pipeline:
        if target := pipeline.targets.main:
            try:
                await read_mapping(pipeline.cluster, target.index)
            except AltqueryError as error:
                _log.warning("%s Until then, Search fails.", error)
        gc.freeze()  # or every full collection would walk all that the imports made
        async with listening(QueryService(pipeline), listen.host, listen.port) as address:
            if await ready(address):
                await stop.wait()
