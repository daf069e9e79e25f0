"""Real servers and small bundles for the tests."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import polars as pl

from altquery.api.front import Front
from altquery.api.server import listening
from altquery.api.service import QueryService
from altquery.bundle.store import read_bundle
from altquery.client import Client
from altquery.execute.load import load_documents
from altquery.serve import open_pipeline
from altquery.settings import ClusterSettings, ListenSettings, ServeSettings
from altquery_trainer.inputs import read_inputs
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings, ModelSettings
from altquery_trainer.train import train

PATIENT = 20.0  # a busy machine must not degrade an answer


@dataclass(frozen=True)
class Shop:
    cluster: ClusterSettings
    folder: Path  # holds log.csv and bundle/

    @cached_property
    def bundle(self):
        return read_bundle(self.folder / "bundle")


def front(service, **settings):
    return Front(service, ListenSettings(**{"port": 0, "http_port": 0, "deadline": 5 * PATIENT} | settings))


@contextmanager
def serving(bundle, cluster, **settings):
    """A client of a real gRPC server, which runs on a thread. It has `.address`, `.pipeline` and `.loop`."""
    started, stop = Future(), threading.Event()

    async def run():
        try:
            chosen = ServeSettings(**{"source_budget": PATIENT} | settings)
            async with (
                open_pipeline(bundle, cluster, chosen) as pipeline,
                listening(front(QueryService(pipeline))) as server,
            ):
                started.set_result((server.address, pipeline, asyncio.get_running_loop()))
                await asyncio.to_thread(stop.wait)
        except Exception as error:
            started.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=[run()])
    thread.start()
    try:
        address, pipeline, loop = started.result()
        with Client(address) as client:
            client.address, client.pipeline, client.loop = address, pipeline, loop
            yield client
    finally:
        stop.set()
        thread.join()


def add_documents(cluster, index, documents, **options):
    asyncio.run(load_documents(cluster, index, ((str(each["id"]), each) for each in documents), **options))


def train_small(cluster, folder, rows=None, **options):
    """A bundle in a few seconds, from log rows as dicts. Options are those of `altquery train`."""
    options = {"effort": 0.03, "hidden_size": 32, "pretrained": "none"} | options
    if rows:
        pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / "log.csv")
        options["log"] = (folder / "log.csv",)
    index, data, reading, models = (
        kind(**{field.name: options.pop(field.name) for field in fields(kind) if field.name in options})
        for kind in (IndexSettings, DataSettings, ReadSettings, ModelSettings)
    )
    assert not options
    train(asyncio.run(read_inputs(index, data, reading, cluster)), data, models, cluster, folder / "bundle")
    return read_bundle(folder / "bundle")
