"""The commands, and the one place where an error becomes a message and an exit status."""

import logging
import signal
import sys
from typing import NoReturn

import click

from altquery.cli import data, demo, evaluate, export, local, publish, queries, serve, suggest, train
from altquery.cli.options import config_option
from altquery.errors import AltqueryError, BadInput

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="altquery")
def altquery() -> None:
    """Learn from a query log what people meant, and search OpenSearch for that."""


for module in (demo, local, data, train, publish, serve, queries, suggest, evaluate, export):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            altquery.add_command(config_option(command))


def main() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("opensearch").setLevel(logging.CRITICAL)  # it would log queries, and errors twice
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    try:
        altquery(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (AltqueryError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except click.Abort:
        sys.exit(INTERRUPTED)


def _interrupt(*_: object) -> NoReturn:
    """Not Python's own handler, which asyncio would replace with one that waits for the next await."""
    raise KeyboardInterrupt
