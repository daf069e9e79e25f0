"""The command that completes a prefix."""

import sys

import click

from altquery.cli.options import flag
from altquery.cli.queries import (
    filter_option,
    json_option,
    print_json,
    server_option,
    tenant_option,
    term_filters,
    typed,
    warn_left_out,
)


@click.command()
@click.argument("prefix", nargs=-1)
@flag("limit", "Suggestions to show.", default=10, type=click.IntRange(1, 20))
@filter_option
@tenant_option
@server_option
@json_option
def suggest(
    prefix: tuple[str, ...], limit: int, filters: tuple[str, ...], tenant: str, server: str, as_json: bool
) -> None:
    """Complete a prefix. With none, suggest and search as you type."""
    from altquery.api.client import Client
    from altquery.cli.tables import show
    from altquery.v1 import query_pb2 as pb

    if not prefix and (as_json or not sys.stdin.isatty()):
        raise click.UsageError("The live prompt needs a terminal and no --json. Give a PREFIX.")
    text, conditions = typed(" ".join(prefix)), term_filters(filters)
    with Client(server) as client:
        if not prefix:
            from altquery.cli.prompt import live_prompt

            click.echo(live_prompt(client, pb.PreviewRequest(limit=limit, filters=conditions, tenant=tenant)))
            return
        response = client.call(pb.SuggestRequest(prefix=text, limit=limit, filters=conditions, tenant=tenant))
    if as_json:
        print_json(response)
        return
    rows = [(each.text, each.source, each.confidence) for each in response.suggestions]
    show(text, ("Suggestion", "Source", "Confidence"), rows)
    if not rows:
        click.echo("No suggestions.")
    if response.left_out:
        warn_left_out(", ".join(response.left_out))
