"""Commands that run OpenSearch and Triton on this machine."""

from contextlib import suppress
from pathlib import Path

import click

from altquery.cli.options import PATH, flag

PORT = click.IntRange(0, 65535)


@click.command()
@flag("port", "The HTTP port, on loopback. 0 picks a free one.", default=9200, type=PORT)
@flag("data", "Folder of its indices. By default, one in your data folder.", type=PATH)
@flag("opensearch-version", "The version to install and run.", default="3.5.0")
def opensearch(port: int, data: Path | None, opensearch_version: str) -> None:
    """Run a real local OpenSearch, installed on first use."""
    from altquery.local.opensearch import local_opensearch

    with suppress(KeyboardInterrupt), local_opensearch(port, data, opensearch_version) as server:
        click.echo(f"OpenSearch is ready at {server.address}. Ctrl-C stops it.")
        server.wait()


@click.command()
@click.argument("bundle", type=PATH)
@flag("port", "The gRPC port, on loopback. 0 picks a free one.", default=8001, type=PORT)
def triton(bundle: Path, port: int) -> None:
    """Run a real local Triton on a bundle's models."""
    from altquery.bundle.store import triton_repository
    from altquery.local.triton import local_triton

    with suppress(KeyboardInterrupt), local_triton(triton_repository(bundle), port) as server:
        click.echo(f"Triton is ready at {server.address}. Ctrl-C stops it.")
        server.wait()
