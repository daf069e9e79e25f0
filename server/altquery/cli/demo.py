"""The command that shows the whole path on a made-up shop."""

import sys
from pathlib import Path

import click

from altquery.cli.options import flag, settings
from altquery.cli.queries import show_results
from altquery.settings import ClusterSettings, ListenSettings, ServeSettings

INDEX = "altquery-demo"
HITS = 3


@click.command()
@flag("once", "Exit after the examples instead of serving on.", is_flag=True)
@settings("listen", ListenSettings, only=("port",))
def demo(once: bool, listen: ListenSettings) -> None:
    """Start OpenSearch, train on a simulated log, show queries before and after, and keep serving."""
    import asyncio
    from tempfile import TemporaryDirectory

    from altquery.local.opensearch import local_opensearch
    from altquery.serve import serve
    from altquery_trainer.demo.build import build_demo

    async def present(address: str) -> bool:
        await asyncio.to_thread(_show_examples, address)
        if not once:
            click.echo(f"Serving at {address}. Ctrl-C stops it. In another terminal, try:")
            click.echo(f"  {sys.argv[0]} search --server {address} telly")
        return not once

    click.echo("Starting a local OpenSearch.")
    with (
        TemporaryDirectory(prefix="altquery-") as data,
        TemporaryDirectory(prefix="altquery-") as folder,
        local_opensearch(0, Path(data)) as opensearch,
    ):
        click.echo("The shop is made up and its log is simulated.")
        cluster = ClusterSettings(opensearch.address)
        bundle = build_demo(cluster, INDEX, Path(folder))
        asyncio.run(
            serve(bundle, cluster, ServeSettings(), ListenSettings(port=0) if once else listen, present)
        )


def _show_examples(address: str) -> None:
    from altquery.api.client import Client
    from altquery.v1 import query_pb2 as pb
    from altquery_trainer.demo.simulate import SHOWCASE

    with Client(address) as client:
        for query, _, ability in SHOWCASE:
            click.echo(f"\n{ability.capitalize()}:")
            show_results(client, pb.SearchRequest(query=query, page_size=HITS))
