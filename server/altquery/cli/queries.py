"""Commands that ask a running server about one query."""

from typing import TYPE_CHECKING, Any

import click

from altquery.cli.options import flag

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from altquery.api.client import Client
    from altquery.v1 import query_pb2 as pb

server_option = flag("server", "HOST:PORT of `altquery serve`.", default="127.0.0.1:50051")
json_option = flag("json", "Print JSON instead of tables.", parameter="as_json", is_flag=True)
tenant_option = flag("tenant", "For a bundle that keeps tenants apart.", default="")
filter_option = flag(
    "filter", "FIELD=VALUE that every document must have.", parameter="filters", multiple=True
)
query_argument = click.argument(
    "query", nargs=-1, required=True, callback=lambda _, __, words: typed(" ".join(words))
)


@click.command()
@query_argument
@flag("limit", "Hits to show.", default=10, type=click.IntRange(1, 1000))
@flag("mode", "What alternatives may do.", default="expand", type=click.Choice(["expand", "boost", "off"]))
@flag("operators", 'Read "quoted phrases" as required and -words as excluded.', is_flag=True)
@filter_option
@tenant_option
@server_option
@json_option
def search(
    query: str,
    limit: int,
    mode: str,
    operators: bool,
    filters: tuple[str, ...],
    tenant: str,
    server: str,
    as_json: bool,
) -> None:
    """Show plain results beside expanded ones, and why."""
    from altquery.api.client import Client
    from altquery.v1 import query_pb2 as pb

    request = pb.SearchRequest(
        query=query,
        page_size=limit,
        mode=pb.Mode.Value(f"MODE_{mode.upper()}"),
        operators=operators,
        filters=term_filters(filters),
        tenant=tenant,
        explain=True,
        no_record=True,
    )
    with Client(server) as client:
        if as_json:
            print_json(client.call(request))
        else:
            show_reasons(show_results(client, request))


@click.command()
@query_argument
@flag("temperature", "Above 0, sample the generators.", default=0.0, type=click.FloatRange(0, 2))
@flag("seed", "The same seed gives the same samples.", default=0, type=click.IntRange(0, 2**32 - 1))
@filter_option
@tenant_option
@server_option
@json_option
def expand(
    query: str,
    temperature: float,
    seed: int,
    filters: tuple[str, ...],
    tenant: str,
    server: str,
    as_json: bool,
) -> None:
    """Show a query's alternatives. With --json, one line each as they decode."""
    from altquery.api.client import Client
    from altquery.cli.tables import show
    from altquery.v1 import query_pb2 as pb

    request = pb.ExpandRequest(
        query=query, temperature=temperature, seed=seed, filters=term_filters(filters), tenant=tenant
    )
    with Client(server) as client:
        replies = client.stream(request, on_left_out=warn_left_out)
        if as_json:
            for reply in replies:
                print_json(reply)
            return
        rows = [(reply.text, reply.source, reply.confidence) for reply in replies]
    show(query, ("Alternative", "Source", "Confidence"), sorted(rows, key=lambda row: -row[2]))
    if not rows:
        click.echo("No alternatives.")


@click.command()
@query_argument
@flag("url", "The address that was clicked, if known.", default="")
@tenant_option
@server_option
@json_option
def classify(query: str, url: str, tenant: str, server: str, as_json: bool) -> None:
    """Show a query's category and its Broder type."""
    from altquery.api.client import Client
    from altquery.cli.tables import show
    from altquery.v1 import query_pb2 as pb

    with Client(server) as client:
        response = client.call(pb.ClassifyRequest(query=query, url=url, tenant=tenant))
    if as_json:
        print_json(response)
        return
    rows = [("category", intent.label, intent.confidence) for intent in response.intents] or [
        ("category", "none", "")
    ]
    if response.broder:
        rows.append(
            (
                "type",
                pb.Broder.Name(response.broder).removeprefix("BRODER_").lower(),
                response.broder_confidence,
            )
        )
    show(query, ("", "Label", "Confidence"), rows)


def show_results(client: "Client", request: "pb.SearchRequest") -> "pb.SearchResponse":
    from itertools import zip_longest

    from altquery.cli.tables import show
    from altquery.v1 import query_pb2 as pb

    title_field = client.call(pb.InfoRequest()).title_field
    plain_request = pb.SearchRequest()
    plain_request.CopyFrom(request)
    plain_request.mode = pb.MODE_OFF
    plain, expanded = client.call(plain_request), client.call(request)
    columns = (
        [hit_label(hit, title_field) for hit in response.hits] or ["(nothing)"]
        for response in (plain, expanded)
    )
    headings = (f"Plain search ({plain.total:,})", f"With altquery ({expanded.total:,})")
    show(request.query, headings, zip_longest(*columns, fillvalue=""))
    if expanded.left_out:
        warn_left_out(", ".join(expanded.left_out))
    response: pb.SearchResponse = expanded
    return response


def show_reasons(response: "pb.SearchResponse") -> None:
    from altquery.cli.tables import show

    why = response.explanation
    rows: list[tuple[Any, ...]] = [
        (a.text, a.source, a.confidence, a.weight) for a in why.alternatives if a.source != "feedback"
    ]
    if related := [each for each in why.alternatives if each.source == "feedback"]:
        rows.append((", ".join(each.text for each in related), "feedback", "", related[0].weight))
    if why.boosts:
        lifted = sum(len(boost.ids) for boost in why.boosts)
        rows.append((f"({lifted} documents lifted)", ", ".join(why.boost_sources), "", why.boosts[0].weight))
    if why.intent:
        rows.append((f"(category {why.intent})", "intent", "", ""))
    show("Why", ("Alternative", "Source", "Confidence", "Weight"), rows)
    show(
        "Refused",
        ("Alternative", "Source", "Reason"),
        ((r.text or "(withheld)", r.source, r.reason) for r in why.refusals),
    )


def term_filters(entries: tuple[str, ...]) -> "list[pb.Filter]":
    from altquery.v1 import query_pb2 as pb

    if wrong := [entry for entry in entries if not all(entry.partition("="))]:
        raise click.BadParameter(f"--filter takes FIELD=VALUE, not '{wrong[0]}'.")
    pairs = (typed(entry).split("=", 1) for entry in entries)
    return [
        pb.Filter(field=field, term=pb.Filter.Term(values=[pb.Value(text=value)])) for field, value in pairs
    ]


def typed(argument: str) -> str:
    """Bytes that were not UTF-8 cannot be sent."""
    return argument.encode(errors="replace").decode()


def print_json(message: "Message") -> None:
    from google.protobuf.json_format import MessageToJson

    click.echo(
        MessageToJson(
            message, preserving_proto_field_name=True, indent=None, always_print_fields_with_no_presence=True
        )
    )


def warn_left_out(names: str) -> None:
    click.echo(f"Degraded: no answer from {names}.", err=True)


def hit_label(hit: "pb.Hit", title_field: str) -> str:
    from google.protobuf.json_format import MessageToDict

    from altquery.parse.fields import values_at

    source = MessageToDict(hit.source)
    texts = values_at(source, title_field) or sorted(
        (v for v in source.values() if isinstance(v, str)), key=len, reverse=True
    )
    return str(texts[0])[:100] if texts else hit.id
