"""Commands that ask a running server about one query."""

from typing import TYPE_CHECKING

import click

from altquery.cli.options import flag, json_option, tenant_option
from altquery.cli.remote import Remote, filter_option, query_argument, remote_options

if TYPE_CHECKING:
    from altquery.v1.query_pb2 import Filter


@click.command()
@query_argument
@flag("limit", "Hits to show.", default=10, type=click.IntRange(1, 1000))
@flag("mode", "What alternatives may do.", default="expand", type=click.Choice(["expand", "boost", "off"]))
@flag("operators", 'Read "quoted phrases" as required and -words as excluded.', is_flag=True)
@filter_option
@tenant_option
@remote_options
@json_option
def search(
    query: str,
    limit: int,
    mode: str,
    operators: bool,
    filters: "list[Filter]",
    tenant: str,
    remote: Remote,
    as_json: bool,
) -> None:
    """Show plain results beside expanded ones, and why."""
    from altquery.cli.replies import print_json, show_reasons, show_results
    from altquery.client import Client
    from altquery.v1 import query_pb2 as pb

    request = pb.SearchRequest(
        query=query,
        page_size=limit,
        mode=pb.Mode.Value(f"MODE_{mode.upper()}"),
        operators=operators,
        filters=filters,
        tenant=tenant,
        explain=True,
        no_record=True,
    )
    with remote.connect(Client) as client:
        if as_json:
            print_json(client.search(request))
        else:
            show_reasons(show_results(client, request))


@click.command()
@query_argument
@flag("temperature", "Above 0, sample the generators.", default=0.0, type=click.FloatRange(0, 2))
@flag("seed", "The same seed gives the same samples.", default=0, type=click.IntRange(0, 2**32 - 1))
@filter_option
@tenant_option
@remote_options
@json_option
def expand(
    query: str,
    temperature: float,
    seed: int,
    filters: "list[Filter]",
    tenant: str,
    remote: Remote,
    as_json: bool,
) -> None:
    """Show a query's alternatives. With --json, one line each as they decode."""
    from altquery.cli.replies import print_json, show_texts, warn_left_out
    from altquery.client import Client
    from altquery.v1 import query_pb2 as pb

    request = pb.ExpandRequest(
        query=query, temperature=temperature, seed=seed, filters=filters, tenant=tenant
    )
    with remote.connect(Client) as client:
        replies = client.expand(request, warn_left_out)
        if as_json:
            for reply in replies:
                print_json(reply)
        else:
            show_texts(query, "alternative", sorted(replies, key=lambda reply: -reply.confidence))


@click.command()
@query_argument
@flag("url", "The address that was clicked, if known.", default="")
@filter_option
@tenant_option
@remote_options
@json_option
def classify(
    query: str, url: str, filters: "list[Filter]", tenant: str, remote: Remote, as_json: bool
) -> None:
    """Show a query's category and its Broder type."""
    from altquery.cli.replies import print_json, show_classes
    from altquery.client import Client
    from altquery.v1 import query_pb2 as pb

    with remote.connect(Client) as client:
        response = client.classify(pb.ClassifyRequest(query=query, url=url, filters=filters, tenant=tenant))
    if as_json:
        print_json(response)
    else:
        show_classes(query, response)
