"""Suggest and Preview, between protobuf and plain values."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import TypeVar

from altquery.api.requests import filters, past_queries
from altquery.api.responses import add_hits
from altquery.errors import BadInput
from altquery.pipeline import Pipeline
from altquery.request import Page, Request, at_most
from altquery.suggest.complete import DEFAULT_LIMIT
from altquery.suggest.pool import Suggestion
from altquery.suggest.preview import Typist
from altquery.v1 import query_pb2 as pb

Response = TypeVar("Response", pb.SuggestResponse, pb.PreviewResponse)

DEFAULT_HITS = 5
MAX_HITS = 20


def prefix_request(message: pb.SuggestRequest | pb.PreviewRequest) -> tuple[Request, int]:
    """The request and its limit."""
    recent = past_queries(message.recent_queries)
    request = Request(message.prefix, filters(message.filters), message.tenant, recent)
    return request, message.limit or DEFAULT_LIMIT


def with_suggestions(response: Response, suggestions: list[Suggestion], left_out: Sequence[str]) -> Response:
    for each in suggestions:
        response.suggestions.add(text=each.text, source=each.source, confidence=each.confidence)
    if left_out:
        response.degraded = True
        response.left_out.extend(left_out)
    return response


async def preview_responses(
    pipeline: Pipeline, typist: Typist, keystroke: int, message: pb.PreviewRequest
) -> AsyncGenerator[pb.PreviewResponse, None]:
    try:
        hit_count = message.hit_count if message.HasField("hit_count") else DEFAULT_HITS
        at_most("The number of hits", hit_count, MAX_HITS)
        page = Page(hit_count, source_fields=tuple(message.source_fields))
        async with aclosing(typist.answer(pipeline, *prefix_request(message), page)) as replies:
            async for reply in replies:
                response = pb.PreviewResponse(keystroke=keystroke, final=reply.final)
                add_hits(response.hits, reply.hits)
                yield with_suggestions(response, reply.suggestions, reply.left_out)
    except BadInput as error:
        yield pb.PreviewResponse(keystroke=keystroke, final=True, error=str(error))
