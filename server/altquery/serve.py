"""Puts a bundle, a model host and a cluster together, and runs the server on them."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from altquery.api.front import Front
from altquery.api.server import listening
from altquery.api.service import QueryService
from altquery.bundle.contents import Bundle
from altquery.bundle.store import bundle_stamp, read_bundle
from altquery.errors import AltqueryError
from altquery.execute.cluster import Cluster
from altquery.hosts.calls import warm_up
from altquery.models import guarded, open_host
from altquery.pipeline import Pipeline
from altquery.settings import ClusterSettings, ListenSettings, ServeSettings
from altquery.swap import follow, rehearse

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Started:
    bundle_id: str
    grpc: str  # HOST:PORT
    http: str | None  # a URL
    metrics: str | None


@asynccontextmanager
async def open_pipeline(
    bundle: Bundle, cluster: ClusterSettings, settings: ServeSettings
) -> AsyncIterator[Pipeline]:
    async with _open_service(bundle, cluster, settings) as service:
        yield service.pipeline


async def serve(
    source: Bundle | Path,
    cluster: ClusterSettings,
    settings: ServeSettings,
    listen: ListenSettings,
    ready: Callable[[Started], Awaitable[bool]],
    examples: Mapping[str, str] | None = None,
) -> None:
    """Until SIGINT or SIGTERM, unless `ready` says to stop. A path is followed as its bundle changes.

    It starts without OpenSearch or Triton, which may come up later. The playground offers the
    `examples`: queries, each with what it shows.
    """
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    stamp = bundle_stamp(source) if isinstance(source, Path) else None
    async with AsyncExitStack() as running:
        service = await running.enter_async_context(
            _open_service(read_bundle(source) if isinstance(source, Path) else source, cluster, settings)
        )
        front, url, metrics_url, is_ready = Front(service, listen), None, None, False
        try:
            await rehearse(service.pipeline)
        except AltqueryError as error:
            _log.warning("%s Until then, Search fails.", error)
        if listen.metrics_port is not None:
            from altquery.api.http_server import listening_metrics

            metrics_url = await running.enter_async_context(listening_metrics(front, lambda: is_ready))
        if listen.http_port is not None:
            from altquery.api.http_server import listening_http

            url = await running.enter_async_context(listening_http(front, examples))
        gc.collect()
        gc.freeze()  # or every full collection would walk all that the imports made
        # Last to start and first to stop, so that its health check speaks for all.
        server = await running.enter_async_context(listening(front))
        if isinstance(source, Path):
            running.callback(asyncio.create_task(follow(source, stamp, service, listen.deadline)).cancel)
        is_ready = True
        started = Started(service.pipeline.bundle.id, server.address, url, metrics_url)
        if await ready(started) and await signals.get() == signal.SIGTERM:
            is_ready = False
            await server.health.enter_graceful_shutdown()
            await asyncio.sleep(listen.drain_delay)  # while load balancers take notice


@asynccontextmanager
async def _open_service(
    bundle: Bundle, cluster: ClusterSettings, settings: ServeSettings
) -> AsyncIterator[QueryService]:
    async with Cluster(cluster) as connection:
        host = guarded(await open_host(bundle, settings.triton), bundle, settings)
        try:
            service = QueryService(Pipeline(bundle, host, connection, settings))
        except BaseException:
            await host.close()
            raise
        try:
            try:
                await warm_up(host, bundle.models)
            except AltqueryError as error:
                _log.warning("%s Until then, answers are degraded.", error)
            del bundle, host  # so that they are freed once they have been swapped out
            # Every product here is small: waking more threads for one costs more than it saves.
            with threadpool_limits(1):
                yield service
        finally:
            await service.pipeline.host.close()
