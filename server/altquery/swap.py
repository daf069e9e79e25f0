"""Follows a bundle's path, and swaps each new bundle in under traffic once it is known to work."""

import asyncio
import logging
import math
from contextlib import suppress
from pathlib import Path
from time import monotonic

from altquery.api.service import QueryService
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


async def follow(path: Path, seen: object, service: QueryService, longest_call: float) -> None:
    """Until cancelled. `seen` is the path's stamp from before the bundle being served was read.

    A call keeps the pipeline that it began with, so old models stay for `longest_call`.
    """
    retry_at, told = math.inf, None
    async with asyncio.TaskGroup() as retiring:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            stamp = await asyncio.to_thread(bundle_stamp, path)
            if stamp is None or (stamp == seen and monotonic() < retry_at):
                continue
            seen, retry_at = stamp, math.inf
            try:
                retiring.create_task(_retire(await _swap(path, stamp, service), longest_call))
            except Exception as error:  # whatever is wrong with it, the old bundle goes on
                retry_at = monotonic() + RETRY_SECONDS
                if stamp != told:
                    told, cause = stamp, None if isinstance(error, AltqueryError) else error
                    metrics.labelled(metrics.SWAPS, "refused").inc()
                    serving = service.pipeline.bundle.id
                    _log.error("A new bundle was refused, and %s goes on. %s", serving, error, exc_info=cause)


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


async def _swap(path: Path, stamp: object, service: QueryService) -> ModelHost | None:
    """The host that is no longer needed, if there was a swap."""
    old, bundle = service.pipeline, await asyncio.to_thread(read_bundle, path)
    if bundle.id == old.bundle.id:
        return None
    before, after = old.bundle.parts, bundle.parts
    if before.privacy.by_tenant != after.privacy.by_tenant or (before.target and not after.target):
        raise BadInput("It differs in having tenants or an index, so today's calls would fail.")
    host = await open_host(bundle, old.settings.triton)
    new = old.with_bundle(bundle, guarded(host, bundle, old.settings))
    try:
        if not await _wait_until_it_works(new, host, path, stamp):
            return None
        service.pipeline = new
    finally:
        if service.pipeline is not new:
            await new.host.close()
    metrics.labelled(metrics.SWAPS, "swapped").inc()
    _log.info("Serving the bundle %s.", bundle.id, extra={"fields": {"was": old.bundle.id}})
    return old.host


async def _wait_until_it_works(pipeline: Pipeline, unguarded: ModelHost, path: Path, stamp: object) -> bool:
    """False if the path has moved on first."""
    told = False
    while await asyncio.to_thread(bundle_stamp, path) == stamp:
        try:
            for _ in range(ROUNDS if pipeline.settings.triton else 1):
                await warm_up(unguarded, pipeline.bundle.models)
            await rehearse(pipeline)
        except Unavailable as error:
            if not told:
                told = True
                metrics.labelled(metrics.SWAPS, "waiting").inc()
                _log.info("The bundle %s is waiting. %s", pipeline.bundle.id, error)
            await asyncio.sleep(CHECK_SECONDS)
        else:
            return True
    return False


async def _retire(host: ModelHost | None, after: float) -> None:
    if not host:
        return
    try:
        await asyncio.sleep(after)
    finally:
        await host.close()
