"""The command that shows the whole path on a made-up shop."""

import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from altquery.cli.options import flag
from altquery.settings import ClusterSettings, ListenSettings, ServeSettings

INDEX = "altquery-demo"
HITS = 3
HOST = ListenSettings.host
USUAL_PORT = ListenSettings.port
USUAL_HTTP_PORT = 8080
PORT = click.IntRange(0, 65535)


@click.command()
@flag("once", "Exit after the examples instead of serving on.", is_flag=True)
@flag("port", f"The gRPC port. By default {USUAL_PORT}, or a free one.", type=PORT)
@flag("http-port", f"The playground's port. By default {USUAL_HTTP_PORT}, or a free one.", type=PORT)
def demo(once: bool, port: int | None, http_port: int | None) -> None:
    """Start OpenSearch, train on a simulated log, show queries before and after, and serve the playground."""
    import asyncio
    from tempfile import TemporaryDirectory

    from altquery.local.opensearch import local_opensearch
    from altquery.serve import Started, serve
    from altquery_trainer.demo.build import build_demo
    from altquery_trainer.demo.simulate import SHOWCASE

    async def present(addresses: Started) -> bool:
        await asyncio.to_thread(_show_examples, addresses.grpc)
        if not once:
            click.echo(f"\nThe playground is at {addresses.http}")
            click.echo(f"Serving gRPC at {addresses.grpc}. Ctrl-C stops it. In another terminal, try:")
            click.echo(f"  {sys.argv[0]} search --server {addresses.grpc} telly")
        return not once

    with ExitStack() as running, ExitStack() as held:
        listen = ListenSettings(port=0)
        if not once:
            listen = ListenSettings(
                port=held.enter_context(holding_port(port, USUAL_PORT, "--port")),
                http_port=held.enter_context(holding_port(http_port, USUAL_HTTP_PORT, "--http-port")),
            )
        click.echo("Starting a local OpenSearch.")
        data, folder = (Path(running.enter_context(TemporaryDirectory(prefix="altquery-"))) for _ in range(2))
        cluster = ClusterSettings(running.enter_context(local_opensearch(0, data)).address)
        click.echo("The shop is made up and its log is simulated.")
        bundle = build_demo(cluster, INDEX, folder)
        held.close()
        examples = {query: ability for query, _, ability in SHOWCASE}
        asyncio.run(serve(bundle, cluster, ServeSettings(), listen, present, examples))


@contextmanager
def holding_port(chosen: int | None, usual: int, option: str) -> Iterator[int]:
    """Keeps a port while the demo trains, so that the training is not lost to a clash at its end."""
    from altquery.api.exposure import cannot_listen

    try:
        holder = socket.create_server((HOST, usual if chosen is None else chosen))
    except OSError as error:
        if chosen is not None:
            raise cannot_listen(HOST, chosen, option) from error
        holder = socket.create_server((HOST, 0))
    with holder:
        yield holder.getsockname()[1]


def _show_examples(address: str) -> None:
    from altquery.cli.replies import show_results
    from altquery.client import Client
    from altquery.v1 import query_pb2 as pb
    from altquery_trainer.demo.simulate import SHOWCASE

    with Client(address) as client:
        for query, _, ability in SHOWCASE:
            click.echo(f"\n{ability.capitalize()}:")
            show_results(client, pb.SearchRequest(query=query, page_size=HITS))
