"""Indexes the made-up catalogue, and trains a small bundle on its simulated log."""

import asyncio
from pathlib import Path

from altquery.bundle.contents import Bundle
from altquery.bundle.store import read_bundle
from altquery.execute.load import load_documents
from altquery.settings import ClusterSettings
from altquery_trainer.demo.catalogue import catalogue
from altquery_trainer.demo.simulate import simulated_log
from altquery_trainer.inputs import read_inputs
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings, ModelSettings
from altquery_trainer.train import train

SMALL_MODELS = ModelSettings(hidden_size=128, effort=0.3, pretrained="none")


def build_demo(cluster: ClusterSettings, index: str, folder: Path) -> Bundle:
    """Leaves log.csv and bundle/ in the folder."""
    asyncio.run(load_documents(cluster, index, ((product["id"], product) for product in catalogue())))
    simulated_log().write_csv(folder / "log.csv")
    data = DataSettings(log=(folder / "log.csv",))
    target = IndexSettings(index, field=("title^2", "text"))
    train(
        asyncio.run(read_inputs(target, data, ReadSettings(), cluster)),
        data,
        SMALL_MODELS,
        cluster,
        folder / "bundle",
    )
    return read_bundle(folder / "bundle")
