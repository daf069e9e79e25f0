"""The command that completes a prefix."""

import sys
from typing import TYPE_CHECKING

import click

from altquery.cli.options import flag, json_option, tenant_option
from altquery.cli.remote import Remote, filter_option, remote_options, typed

if TYPE_CHECKING:
    from altquery.v1.query_pb2 import Filter


@click.command()
@click.argument("prefix", nargs=-1)
@flag("limit", "Suggestions to show.", default=10, type=click.IntRange(1, 20))
@filter_option
@tenant_option
@remote_options
@json_option
def suggest(
    prefix: tuple[str, ...], limit: int, filters: "list[Filter]", tenant: str, remote: Remote, as_json: bool
) -> None:
    """Complete a prefix. With none, suggest and search as you type."""
    from altquery.cli.replies import print_json, show_texts, warn_left_out
    from altquery.client import Client
    from altquery.v1 import query_pb2 as pb

    if not prefix and (as_json or not sys.stdin.isatty()):
        raise click.UsageError("The live prompt needs a terminal and no --json. Give a PREFIX.")
    text = typed(" ".join(prefix))
    with remote.connect(Client) as client:
        if not prefix:
            from altquery.cli.prompt import live_prompt

            click.echo(live_prompt(client, pb.PreviewRequest(limit=limit, filters=filters, tenant=tenant)))
            return
        response = client.suggest(pb.SuggestRequest(prefix=text, limit=limit, filters=filters, tenant=tenant))
    if as_json:
        print_json(response)
        return
    show_texts(text, "suggestion", response.suggestions)
    if response.left_out:
        warn_left_out(", ".join(response.left_out))
