"""A server's replies, as the terminal shows them."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import click
from google.protobuf.json_format import MessageToDict, MessageToJson
from google.protobuf.message import Message

from altquery.cli.tables import show
from altquery.client import Client
from altquery.parse.fields import values_at
from altquery.v1 import query_pb2 as pb


def show_results(client: Client, request: pb.SearchRequest) -> pb.SearchResponse:
    title_field = client.info().title_field
    plain_request = pb.SearchRequest()
    plain_request.CopyFrom(request)
    plain_request.mode = pb.MODE_OFF
    plain, expanded = client.search(plain_request), client.search(request)
    columns = (
        [hit_label(hit, title_field) for hit in response.hits] or ["(nothing)"]
        for response in (plain, expanded)
    )
    headings = (f"Plain search ({plain.total:,})", f"With altquery ({expanded.total:,})")
    show(request.query, headings, zip_longest(*columns, fillvalue=""))
    if expanded.left_out:
        warn_left_out(", ".join(expanded.left_out))
    return expanded


def show_reasons(response: pb.SearchResponse) -> None:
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


def show_classes(query: str, response: pb.ClassifyResponse) -> None:
    rows: list[tuple[Any, ...]] = [("category", each.label, each.confidence) for each in response.intents]
    rows = rows or [("category", "none", "")]
    if response.broder:
        kind = pb.Broder.Name(response.broder).removeprefix("BRODER_").lower()
        rows.append(("type", kind, response.broder_confidence))
    show(query, ("", "Label", "Confidence"), rows)


def show_texts(title: str, noun: str, texts: Sequence[pb.ExpandResponse | pb.Suggestion]) -> None:
    rows = [(each.text, each.source, each.confidence) for each in texts]
    show(title, (noun.capitalize(), "Source", "Confidence"), rows)
    if not rows:
        click.echo(f"No {noun}s.")


def print_json(message: Message) -> None:
    click.echo(
        MessageToJson(
            message, preserving_proto_field_name=True, indent=None, always_print_fields_with_no_presence=True
        )
    )


def warn_left_out(names: str) -> None:
    click.echo(f"Degraded: no answer from {names}.", err=True)


def hit_label(hit: pb.Hit, title_field: str) -> str:
    source = MessageToDict(hit.source)
    texts = values_at(source, title_field) or sorted(
        (v for v in source.values() if isinstance(v, str)), key=len, reverse=True
    )
    return str(texts[0])[:100] if texts else hit.id
