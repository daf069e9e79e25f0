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
    """Serve a bundle over gRPC."""
    import uvloop

    from altquery.bundle.store import read_bundle
    from altquery.serve import serve as run

    loaded = read_bundle(bundle)

    async def announce(address: str) -> bool:
        click.echo(f"Serving the bundle {loaded.id} at {address}.")
        return True

    uvloop.run(run(loaded, cluster, serving, listen, announce))
