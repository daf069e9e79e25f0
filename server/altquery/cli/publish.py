"""Commands that change which bundle a store serves."""

from pathlib import Path

import click

from altquery.cli.options import PATH


@click.command()
@click.argument("bundle", type=PATH)
@click.argument("store", type=PATH)
def publish(bundle: Path, store: Path) -> None:
    """Copy a bundle into a store. Servers of STORE/current switch to it."""
    from altquery.bundle import shelf

    click.echo(f"Published the bundle {shelf.publish(bundle, store)} as {store / shelf.CURRENT}.")


@click.command()
@click.argument("store", type=PATH)
def rollback(store: Path) -> None:
    """Go back to the bundle that was published before a store's current one."""
    from altquery.bundle import shelf

    click.echo(f"Rolled {store / shelf.CURRENT} back to the bundle {shelf.rollback(store)}.")
