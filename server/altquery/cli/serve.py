"""The command that serves a bundle."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from altquery.cli.options import PATH, settings
from altquery.settings import ClusterSettings, ListenSettings, ObserveSettings, ServeSettings

if TYPE_CHECKING:
    from altquery.serve import Started


@click.command()
@click.argument("bundle", type=PATH)
@settings("listen", ListenSettings)
@settings("serving", ServeSettings)
@settings("observe", ObserveSettings)
@settings("cluster", ClusterSettings)
def serve(
    bundle: Path,
    listen: ListenSettings,
    serving: ServeSettings,
    observe: ObserveSettings,
    cluster: ClusterSettings,
) -> None:
    """Serve a bundle over gRPC and, with --http-port, as JSON with a playground.

    When the path comes to hold another bundle, that one is checked and swapped in.
    """
    from altquery.api.exposure import check_exposure
    from altquery.observe.logs import configure_logs
    from altquery.workers import run_workers

    check_exposure(listen)
    run = partial(_run, bundle, serving, observe, cluster)
    if listen.workers > 1:
        configure_logs(observe)
        run_workers(run, listen, _announce)
    else:
        run(listen, _announce)


def _run(
    bundle: Path,
    serving: ServeSettings,
    observe: ObserveSettings,
    cluster: ClusterSettings,
    listen: ListenSettings,
    announce: Callable[[list[str]], None],
) -> None:
    import uvloop

    from altquery.observe.logs import configure_logs
    from altquery.observe.spans import exporting
    from altquery.serve import serve as run

    async def ready(started: "Started") -> bool:
        lines = [f"Serving the bundle {started.bundle_id} at {started.grpc}."]
        lines += [f"JSON and the playground are at {started.http}"] if started.http else []
        lines += [f"Metrics and probes are at {started.metrics}"] if started.metrics else []
        announce(lines)
        return True

    configure_logs(observe)
    with exporting(observe.otlp_endpoint):
        uvloop.run(run(bundle, cluster, serving, listen, ready))


def _announce(lines: list[str]) -> None:
    click.echo("\n".join(lines))
