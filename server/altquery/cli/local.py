"""Commands that run OpenSearch and Triton on this machine."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

import click

from altquery.cli.options import PATH, flag
from altquery.errors import BadInput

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
@flag("host", "The IP address to listen on.", default="127.0.0.1", type=ip_address, metavar="IP")
@flag("port", "The gRPC port. 0 picks a free one.", default=8001, type=PORT)
@flag("probe-port", "Also serve Triton's HTTP API on this port of loopback, for probes.", type=PORT)
@flag("allow-anonymous", "Listen beyond loopback, though Triton has no authentication.", is_flag=True)
def triton(
    bundle: Path, host: IPv4Address | IPv6Address, port: int, probe_port: int | None, allow_anonymous: bool
) -> None:
    """Run a real local Triton on a bundle's models, and on those of each bundle that replaces it."""
    from altquery.local.follow import Follower, first_repository
    from altquery.local.triton import local_triton

    if not host.is_loopback and not allow_anonymous:
        raise BadInput(f"Anyone who reaches {host} could run the models. To allow it, add --allow-anonymous.")
    repository = first_repository(bundle)
    with suppress(KeyboardInterrupt), local_triton(repository, port, host, probe_port) as server:
        click.echo(f"Triton is ready at {server.address}. Ctrl-C stops it.")
        Follower(bundle, server).run()
