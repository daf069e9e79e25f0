"""From protobuf requests to plain values."""

import math
from collections.abc import Iterable

from altquery.errors import BadInput
from altquery.request import Aspects, Filter, Mode, Page, PastQuery, Request, Scalar
from altquery.v1 import query_pb2 as pb

DEFAULT_SIZE = 10

_MODES = {
    pb.MODE_UNSPECIFIED: Mode.EXPAND,
    pb.MODE_EXPAND: Mode.EXPAND,
    pb.MODE_BOOST: Mode.BOOST,
    pb.MODE_OFF: Mode.OFF,
}


def search_request(message: pb.SearchRequest | pb.RewriteRequest) -> Request:
    if message.mode not in _MODES:
        raise BadInput(f"There is no mode {message.mode}.")
    aspects = message.aspects
    return Request(
        message.query,
        filters(message.filters),
        message.tenant,
        past_queries(message.recent_queries),
        _MODES[message.mode],
        message.operators,
        Aspects(tuple(tuple(aspect.any_of) for aspect in aspects.all_of), aspects.strict, aspects.window),
        message.filter_by_intent,
        narrow=isinstance(message, pb.RewriteRequest) and message.narrow,
    )


def expand_request(message: pb.ExpandRequest) -> Request:
    recent = past_queries(message.recent_queries)
    return Request(
        message.query,
        filters(message.filters),
        message.tenant,
        recent,
        seed=message.seed,
        temperature=message.temperature,
    )


def page(message: pb.SearchRequest) -> Page:
    return Page(
        message.page_size or DEFAULT_SIZE,
        message.page_token,
        message.ids_only,
        tuple(message.source_fields),
        tuple(message.highlight_fields),
        tuple((key.field, key.descending) for key in message.sort),
        tuple((facet.field, facet.size or DEFAULT_SIZE) for facet in message.facets),
    )


def past_queries(messages: Iterable[pb.PastQuery]) -> tuple[PastQuery, ...]:
    return tuple(
        PastQuery(past.text, past.time.seconds + past.time.nanos / 1e9 if past.HasField("time") else None)
        for past in messages
    )


def filters(messages: Iterable[pb.Filter]) -> tuple[Filter, ...]:
    return tuple(map(_filter, messages))


def _filter(message: pb.Filter) -> Filter:
    if not (kind := message.WhichOneof("condition")):
        raise BadInput(f"The filter on '{message.field}' has no condition.")
    bounds = tuple((field.name, _scalar(value)) for field, value in message.range.ListFields())
    return Filter(message.field, kind, tuple(map(_scalar, message.term.values)), bounds, message.negate)


def _scalar(message: pb.Value) -> Scalar:
    if not (kind := message.WhichOneof("kind")) or not math.isfinite(message.number):
        raise BadInput("A filter's value is missing, or is not a finite number.")
    value: Scalar = getattr(message, kind)
    return value
