"""The RPCs. Each only translates: the work is in the pipeline's views."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing

from altquery.api import requests, responses
from altquery.api.methods import LEFT_OUT
from altquery.api.suggestions import prefix_request, preview_responses, with_suggestions
from altquery.classify import classify, segment_tasks
from altquery.errors import NotTrained
from altquery.expand import expand
from altquery.pipeline import Pipeline
from altquery.recorder import Visitor
from altquery.request import Request
from altquery.rewrite import rewrite
from altquery.search import record, search
from altquery.suggest.complete import suggest
from altquery.suggest.load import Load
from altquery.suggest.preview import Typist, newest_only
from altquery.v1 import query_pb2 as pb


class QueryService:
    """A method for each RPC, under its name in snake case.

    `pipeline` is replaced when a bundle is swapped in, so a call reads it once.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._load = Load()

    async def search(self, message: pb.SearchRequest) -> pb.SearchResponse:
        request, visitor = requests.search_request(message), Visitor(message.client_id, message.session_id)
        pipeline = self.pipeline
        results = await search(pipeline, request, requests.page(message), cached=_may_be_cached(message))
        if not message.no_record and not message.page_token:
            record(pipeline, results, request, visitor)
        return responses.search_response(results, message.explain)

    async def rewrite(self, message: pb.RewriteRequest) -> pb.RewriteResponse:
        rewritten = await rewrite(self.pipeline, requests.search_request(message), _may_be_cached(message))
        return responses.rewrite_response(rewritten, message.explain)

    async def expand(
        self, message: pb.ExpandRequest, trailers: dict[str, str]
    ) -> AsyncGenerator[pb.ExpandResponse, None]:
        request, left_out = requests.expand_request(message), list[str]()
        async with aclosing(expand(self.pipeline, request, left_out, not message.no_cache)) as alternatives:
            async for vetted in alternatives:
                found = vetted.alternative
                yield pb.ExpandResponse(text=found.text, source=found.source, confidence=vetted.confidence)
        if left_out:
            trailers[LEFT_OUT] = ",".join(left_out)

    async def suggest(self, message: pb.SuggestRequest) -> pb.SuggestResponse:
        found = await suggest(self.pipeline, *prefix_request(message))
        return with_suggestions(pb.SuggestResponse(), found.suggestions, found.left_out)

    def preview(
        self, messages: AsyncIterable[pb.PreviewRequest], trailers: dict[str, str]
    ) -> AsyncGenerator[pb.PreviewResponse, None]:
        typist = Typist(self._load)
        return newest_only(messages, lambda *keystroke: preview_responses(self.pipeline, typist, *keystroke))

    async def classify(self, message: pb.ClassifyRequest) -> pb.ClassifyResponse:
        request = Request(message.query, requests.filters(message.filters), message.tenant)
        return responses.classify_response(await classify(self.pipeline, request, message.url))

    async def segment_tasks(self, message: pb.SegmentTasksRequest) -> pb.SegmentTasksResponse:
        tasks = await segment_tasks(self.pipeline, requests.past_queries(message.queries))
        return pb.SegmentTasksResponse(tasks=[pb.Task(query_indices=task) for task in tasks])

    async def record_event(self, message: pb.RecordEventRequest) -> pb.RecordEventResponse:
        if not (recorder := self.pipeline.recorder):
            raise NotTrained("This server does not record. Start it with --record FOLDER.")
        await recorder.event(message.query_id, message.action or "click", message.object_id, message.position)
        return pb.RecordEventResponse()

    async def info(self, message: pb.InfoRequest) -> pb.InfoResponse:
        return responses.info_response(self.pipeline)


def _may_be_cached(message: pb.SearchRequest | pb.RewriteRequest) -> bool:
    """An explanation is of work done now. Its timings would also tell that someone else had just asked."""
    return not (message.no_cache or message.explain)
