"""The command that trains a bundle."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from altquery.cli.options import PATH, Command, flag, settings
from altquery.settings import ClusterSettings
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings, ModelSettings

if TYPE_CHECKING:
    from altquery.bundle.contents import Bundle


def training_options(command: Command) -> Command:
    kinds = {
        "target": IndexSettings,
        "data": DataSettings,
        "reading": ReadSettings,
        "models": ModelSettings,
        "cluster": ClusterSettings,
    }
    for parameter, kind in reversed(kinds.items()):
        command = settings(parameter, kind)(command)
    return command


@click.command()
@flag("out", "The bundle's folder. An earlier bundle there is replaced.", type=PATH, required=True)
@training_options
def train(
    out: Path,
    target: IndexSettings,
    data: DataSettings,
    reading: ReadSettings,
    models: ModelSettings,
    cluster: ClusterSettings,
) -> None:
    """Train a bundle on an index, a log, labels, or any of them together."""
    import asyncio

    from altquery.bundle.store import check_destination
    from altquery_trainer.inputs import read_inputs

    check_destination(out)
    inputs = asyncio.run(read_inputs(target, data, reading, cluster))

    from altquery_trainer.train import train as train_bundle

    bundle = train_bundle(inputs, data, models, cluster, out)
    _summarise(bundle)
    click.echo(f"Wrote the bundle {bundle.id}. Serve it with `altquery serve {out}`.")


def _summarise(bundle: "Bundle") -> None:
    from altquery.cli.tables import show

    report, mixes = bundle.report, bundle.parts.weights.serving
    show("Training pairs", ("Strategy", "Pairs"), report.pairs.items())
    show("Held out", ("Measure", "Value"), report.held_out.items())
    if bundle.parts.target:
        used = (("seen", mixes.seen), ("unseen", mixes.unseen))
        show(
            "Sources that Search runs",
            ("Queries", "Sources"),
            ((k, ", ".join(sorted(m.sources))) for k, m in used),
        )
