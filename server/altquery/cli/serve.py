"""The command that serves a bundle."""

from pathlib import Path

import click

from altquery.cli.options import PATH, settings
from altquery.settings import ClusterSettings, ListenSettings, ServeSettings


@click.command()
@click.argument("bundle", type=PATH)
@settings("listen", ListenSettings)
@settings("serving", ServeSettings)
@settings("cluster", ClusterSettings)
def serve(bundle: Path, listen: ListenSettings, serving: ServeSettings, cluster: ClusterSettings) -> None:
    """Serve a bundle over gRPC and, with --http-port, as JSON with a playground."""
    import uvloop

    from altquery.bundle.store import read_bundle
    from altquery.serve import Addresses
    from altquery.serve import serve as run

    loaded = read_bundle(bundle)

    async def announce(addresses: Addresses) -> bool:
        click.echo(f"Serving the bundle {loaded.id} at {addresses.grpc}.")
        if addresses.http:
            click.echo(f"JSON and the playground are at {addresses.http}")
        return True

    uvloop.run(run(loaded, cluster, serving, listen, announce))
