"""The client for asyncio. Make it and use it in one event loop."""
# ruff: noqa: ASYNC109 (a timeout here is a gRPC deadline, which the server sees too)

from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from functools import partial
from typing import Any, Self, cast

import grpc
from google.protobuf.message import Message

from altquery.api.methods import LEFT_OUT
from altquery.client.connection import Connection
from altquery.v1 import query_pb2 as pb


class AsyncClient(Connection):
    _api = grpc.aio

    async def search(self, request: pb.SearchRequest, *, timeout: float | None = None) -> pb.SearchResponse:
        return cast(pb.SearchResponse, await self.call(request, timeout=timeout))

    async def rewrite(
        self, request: pb.RewriteRequest, *, timeout: float | None = None
    ) -> pb.RewriteResponse:
        return cast(pb.RewriteResponse, await self.call(request, timeout=timeout))

    def expand(
        self,
        request: pb.ExpandRequest,
        on_left_out: Callable[[str], None] | None = None,
        *,
        timeout: float | None = None,
    ) -> AsyncGenerator[pb.ExpandResponse, None]:
        """Closing the generator stops the decoding. `on_left_out` is told which sources gave no answer."""
        return self.stream(request, on_left_out, timeout=timeout)

    async def suggest(
        self, request: pb.SuggestRequest, *, timeout: float | None = None
    ) -> pb.SuggestResponse:
        return cast(pb.SuggestResponse, await self.call(request, timeout=timeout))

    def preview(
        self,
        keystrokes: AsyncIterable[pb.PreviewRequest] | Iterable[pb.PreviewRequest],
        *,
        timeout: float | None = None,
    ) -> AsyncGenerator[pb.PreviewResponse, None]:
        """A person may type for long, so the client's own timeout does not apply."""
        return self._read(partial(self.stubs[pb.PreviewRequest], keystrokes, timeout=timeout), None)

    async def classify(
        self, request: pb.ClassifyRequest, *, timeout: float | None = None
    ) -> pb.ClassifyResponse:
        return cast(pb.ClassifyResponse, await self.call(request, timeout=timeout))

    async def segment_tasks(
        self, request: pb.SegmentTasksRequest, *, timeout: float | None = None
    ) -> pb.SegmentTasksResponse:
        return cast(pb.SegmentTasksResponse, await self.call(request, timeout=timeout))

    async def record_event(
        self, request: pb.RecordEventRequest, *, timeout: float | None = None
    ) -> pb.RecordEventResponse:
        return cast(pb.RecordEventResponse, await self.call(request, timeout=timeout))

    async def info(self, *, timeout: float | None = None) -> pb.InfoResponse:
        return cast(pb.InfoResponse, await self.call(pb.InfoRequest(), timeout=timeout))

    async def call(self, request: Message, *, timeout: float | None = None) -> Any:
        """The response of the RPC that takes this request."""
        with self.translating():
            return await self._start(request, timeout)

    def stream(
        self,
        request: Message,
        on_left_out: Callable[[str], None] | None = None,
        *,
        timeout: float | None = None,
    ) -> AsyncGenerator[Any, None]:
        """The responses of the streaming RPC that takes this request."""
        return self._read(partial(self._start, request, timeout), on_left_out)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _read(
        self, start: Callable[[], Any], on_left_out: Callable[[str], None] | None
    ) -> AsyncGenerator[Any, None]:
        # Started here, inside the generator, because grpc.aio never cancels a call that is only abandoned.
        replies = start()
        try:
            with self.translating():
                while (reply := await replies.read()) is not grpc.aio.EOF:
                    yield reply
            if on_left_out and (left_out := (await replies.trailing_metadata()).get(LEFT_OUT)):
                on_left_out(left_out)
        finally:
            replies.cancel()
