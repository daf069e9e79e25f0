"""Follows a bundle's path, and swaps each new bundle in under traffic once it is known to work."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from altquery.api.service import QueryService
from altquery.bundle.contents import Bundle
from altquery.bundle.store import bundle_stamp, read_bundle
from altquery.errors import AltqueryError, BadInput, Unavailable
from altquery.execute.mapping import read_mapping
from altquery.hosts.calls import warm_up
from altquery.hosts.protocol import ModelHost
from altquery.models import guarded, open_host
from altquery.observe import metrics
from altquery.pipeline import Pipeline
from altquery.request import Page, Request
from altquery.search import search

CHECK_SECONDS = 0.5
RETRY_SECONDS = 30.0  # for a refused bundle, which may be a copy that was not yet whole
ROUNDS = 8  # of inferences, so that each of Triton's replicas gets some

_log = logging.getLogger(__name__)


async def follow(path: Path, service: QueryService, longest_call: float) -> None:
    """Until cancelled. A call keeps the pipeline that it began with, so old models stay for that long."""
    loop = asyncio.get_running_loop()
    settled, retry_at, told = None, 0.0, None
    async with asyncio.TaskGroup() as retiring:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            stamp = await asyncio.to_thread(bundle_stamp, path)
            if stamp is None or (stamp == settled and loop.time() < retry_at):
                continue
            try:
                settled, old = stamp, service.pipeline
                if (bundle := await asyncio.to_thread(read_bundle, path)).id != old.bundle.id:
                    service.pipeline = await _successor(old, bundle)
                    retiring.create_task(_retire(old.host, longest_call))
                    metrics.labelled(metrics.SWAPS, "swapped").inc()
                    _log.info("Serving the bundle %s.", bundle.id, extra={"fields": {"was": old.bundle.id}})
                retry_at = float("inf")
            except Exception as error:  # whatever is wrong with it, the old bundle goes on
                waiting = isinstance(error, Unavailable)
                retry_at = loop.time() + (CHECK_SECONDS if waiting else RETRY_SECONDS)
                if told != (told := (stamp, waiting)):
                    _tell(error, waiting, service.pipeline.bundle.id)


async def rehearse(pipeline: Pipeline) -> None:
    """Raises if the index is out of reach. Also builds whatever a first search would have to."""
    if not (target := pipeline.targets.main):
        return
    await read_mapping(pipeline.cluster, target.index)
    parts = pipeline.bundle.parts
    if parts.lexicon:
        parts.lexicon.encode_source(["warm"])
    with suppress(BadInput):  # only a real request can name a tenant
        await search(pipeline, Request("warm up"), Page())


async def _successor(old: Pipeline, bundle: Bundle) -> Pipeline:
    before, after, settings = old.bundle.parts, bundle.parts, old.settings
    if before.privacy.by_tenant != after.privacy.by_tenant or (before.target and not after.target):
        raise BadInput("The new bundle differs in having tenants or an index, so today's calls would fail.")
    host = await open_host(bundle, settings.triton)
    try:
        for _ in range(ROUNDS if settings.triton else 1):
            await warm_up(host, bundle.models)
        pipeline = old.with_bundle(bundle, guarded(host, bundle, settings))
        await rehearse(pipeline)
    except BaseException:
        await host.close()
        raise
    return pipeline


async def _retire(host: ModelHost, after: float) -> None:
    try:
        await asyncio.sleep(after)
    finally:
        await host.close()


def _tell(error: Exception, waiting: bool, serving: str) -> None:
    metrics.labelled(metrics.SWAPS, "waiting" if waiting else "refused").inc()
    expected = isinstance(error, AltqueryError)
    _log.log(
        logging.INFO if waiting else logging.ERROR,
        "A new bundle %s, and %s goes on serving. %s",
        "is waiting" if waiting else "was refused",
        serving,
        error,
        exc_info=None if expected else error,
    )
