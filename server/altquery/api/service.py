"""The RPCs. Each only translates: the work is in the pipeline's views."""

from collections.abc import AsyncGenerator, AsyncIterable
from functools import partial

from altquery.api import requests, responses
from altquery.api.methods import LEFT_OUT
from altquery.api.suggestions import prefix_request, preview_responses, with_suggestions
from altquery.classify import classify, segment_tasks
from altquery.errors import NotTrained
from altquery.pipeline import Pipeline
from altquery.recorder import Visitor
from altquery.request import Request
from altquery.search import record, rewrite, search
from altquery.suggest.complete import suggest
from altquery.suggest.load import Load
from altquery.suggest.preview import Typist, newest_only
from altquery.trace import Trace
from altquery.v1 import query_pb2 as pb


class QueryService:
    """A method for each RPC, under its name in snake case."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._load = Load()

    async def search(self, message: pb.SearchRequest) -> pb.SearchResponse:
        request, visitor = requests.search_request(message), Visitor(message.client_id, message.session_id)
        results = await search(self._pipeline, request, requests.page(message))
        if not message.no_record and not message.page_token:
            record(self._pipeline, results, request, visitor)
        return responses.search_response(results, message.explain)

    async def rewrite(self, message: pb.RewriteRequest) -> pb.RewriteResponse:
        rewritten = await rewrite(self._pipeline, requests.search_request(message))
        return responses.rewrite_response(rewritten, message.explain)

    async def expand(
        self, message: pb.ExpandRequest, trailers: dict[str, str]
    ) -> AsyncGenerator[pb.ExpandResponse, None]:
        with Trace(self._pipeline.settings.source_budget) as trace:
            async for vetted in self._pipeline.expand(requests.expand_request(message), trace):
                found = vetted.alternative
                yield pb.ExpandResponse(text=found.text, source=found.source, confidence=vetted.confidence)
            trailers[LEFT_OUT] = ",".join(trace.left_out)

    async def suggest(self, message: pb.SuggestRequest) -> pb.SuggestResponse:
        found = await suggest(self._pipeline, *prefix_request(message))
        return with_suggestions(pb.SuggestResponse(), found.suggestions, found.left_out)

    def preview(
        self, messages: AsyncIterable[pb.PreviewRequest], trailers: dict[str, str]
    ) -> AsyncGenerator[pb.PreviewResponse, None]:
        return newest_only(messages, partial(preview_responses, Typist(self._pipeline, self._load)))

    async def classify(self, message: pb.ClassifyRequest) -> pb.ClassifyResponse:
        request = Request(message.query, tenant=message.tenant)
        return responses.classify_response(await classify(self._pipeline, request, message.url))

    async def segment_tasks(self, message: pb.SegmentTasksRequest) -> pb.SegmentTasksResponse:
        tasks = await segment_tasks(self._pipeline, requests.past_queries(message.queries))
        return pb.SegmentTasksResponse(tasks=[pb.Task(query_indices=task) for task in tasks])

    async def record_event(self, message: pb.RecordEventRequest) -> pb.RecordEventResponse:
        if not (recorder := self._pipeline.recorder):
            raise NotTrained("This server does not record. Start it with --record FOLDER.")
        await recorder.event(message.query_id, message.action or "click", message.object_id, message.position)
        return pb.RecordEventResponse()

    async def info(self, message: pb.InfoRequest) -> pb.InfoResponse:
        return responses.info_response(self._pipeline)
