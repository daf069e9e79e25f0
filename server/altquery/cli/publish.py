"""Commands that change which bundle a store serves."""

from pathlib import Path

import click

from altquery.cli.options import PATH, settings
from altquery.cli.train import training_options
from altquery.settings import ClusterSettings
from altquery_trainer.evaluate.settings import ContestSettings
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings, ModelSettings


@click.command()
@click.argument("bundle", type=PATH)
@click.argument("store", type=PATH)
def publish(bundle: Path, store: Path) -> None:
    """Copy a bundle into a store. Servers of STORE/current switch to it."""
    from altquery.bundle import shelf

    _announce(shelf.publish(bundle, store), store / shelf.CURRENT)


@click.command()
@click.argument("store", type=PATH)
def rollback(store: Path) -> None:
    """Go back to the bundle that was published before a store's current one."""
    from altquery.bundle import shelf

    click.echo(f"Rolled {store / shelf.CURRENT} back to the bundle {shelf.rollback(store)}.")


@click.command()
@click.argument("store", type=PATH)
@settings("contest", ContestSettings)
@training_options
def retrain(
    store: Path,
    contest: ContestSettings,
    target: IndexSettings,
    data: DataSettings,
    reading: ReadSettings,
    models: ModelSettings,
    cluster: ClusterSettings,
) -> None:
    """Train a bundle, and publish it if it is no worse than a store's current one.

    A trial bundle, trained without the log's newest rows, is compared with the current one on those rows.
    """
    import asyncio

    from altquery.bundle import shelf
    from altquery_trainer.inputs import read_inputs

    shelf.prepare_store(store)
    inputs = asyncio.run(read_inputs(target, data, reading, cluster))

    from altquery_trainer.retrain import retrain as run

    _announce(run(store, inputs, data, models, cluster, contest), store / shelf.CURRENT)


def _announce(bundle_id: str, path: Path) -> None:
    click.echo(f"Published the bundle {bundle_id} as {path}.")
