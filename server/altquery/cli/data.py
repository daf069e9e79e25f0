"""Commands that work on a team's files."""

from pathlib import Path

import click

from altquery.cli.options import PATH, flag, settings
from altquery.settings import ClusterSettings
from altquery_trainer.read.settings import ReadSettings


@click.command()
@click.argument("docs", type=PATH)
@flag("index", "The index to add them to. It is created if missing.", parameter="name", required=True)
@flag("id-field", "The field of ids. By default, one called id.")
@flag("analyzer", "For the text fields of a new index.", default="english")
@settings("reading", ReadSettings, only=("encoding",))
@settings("cluster", ClusterSettings)
def index(
    docs: Path,
    name: str,
    id_field: str | None,
    analyzer: str,
    reading: ReadSettings,
    cluster: ClusterSettings,
) -> None:
    """Load JSON Lines or CSV documents into an index."""
    import asyncio

    from altquery.execute.load import load_documents
    from altquery_trainer.read.documents import read_documents

    count = asyncio.run(load_documents(cluster, name, read_documents(docs, reading, id_field), analyzer))
    click.echo(f"Loaded {count:,} documents into {name}.")
