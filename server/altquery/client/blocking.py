"""The client for ordinary code. One may be shared by many threads."""

from collections.abc import Callable, Generator, Iterable
from typing import Any, Self, cast

import grpc
from google.protobuf.message import Message

from altquery.api.methods import LEFT_OUT
from altquery.client.connection import Connection
from altquery.v1 import query_pb2 as pb


class Client(Connection):
    _api = grpc

    def search(self, request: pb.SearchRequest, *, timeout: float | None = None) -> pb.SearchResponse:
        return cast(pb.SearchResponse, self.call(request, timeout=timeout))

    def rewrite(self, request: pb.RewriteRequest, *, timeout: float | None = None) -> pb.RewriteResponse:
        return cast(pb.RewriteResponse, self.call(request, timeout=timeout))

    def expand(
        self,
        request: pb.ExpandRequest,
        on_left_out: Callable[[str], None] | None = None,
        *,
        timeout: float | None = None,
    ) -> Generator[pb.ExpandResponse, None, None]:
        """Closing the generator stops the decoding. `on_left_out` is told which sources gave no answer."""
        return self.stream(request, on_left_out, timeout=timeout)

    def suggest(self, request: pb.SuggestRequest, *, timeout: float | None = None) -> pb.SuggestResponse:
        return cast(pb.SuggestResponse, self.call(request, timeout=timeout))

    def preview(
        self, keystrokes: Iterable[pb.PreviewRequest], *, timeout: float | None = None
    ) -> Generator[pb.PreviewResponse, None, None]:
        """A person may type for long, so the client's own timeout does not apply."""
        yield from self._read(self.stubs[pb.PreviewRequest](iter(keystrokes), timeout=timeout), None)

    def classify(self, request: pb.ClassifyRequest, *, timeout: float | None = None) -> pb.ClassifyResponse:
        return cast(pb.ClassifyResponse, self.call(request, timeout=timeout))

    def segment_tasks(
        self, request: pb.SegmentTasksRequest, *, timeout: float | None = None
    ) -> pb.SegmentTasksResponse:
        return cast(pb.SegmentTasksResponse, self.call(request, timeout=timeout))

    def record_event(
        self, request: pb.RecordEventRequest, *, timeout: float | None = None
    ) -> pb.RecordEventResponse:
        return cast(pb.RecordEventResponse, self.call(request, timeout=timeout))

    def info(self, *, timeout: float | None = None) -> pb.InfoResponse:
        return cast(pb.InfoResponse, self.call(pb.InfoRequest(), timeout=timeout))

    def call(self, request: Message, *, timeout: float | None = None) -> Any:
        """The response of the RPC that takes this request."""
        with self.translating():
            return self._start(request, timeout)

    def stream(
        self,
        request: Message,
        on_left_out: Callable[[str], None] | None = None,
        *,
        timeout: float | None = None,
    ) -> Generator[Any, None, None]:
        """The responses of the streaming RPC that takes this request."""
        yield from self._read(self._start(request, timeout), on_left_out)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, replies: Any, on_left_out: Callable[[str], None] | None) -> Generator[Any, None, None]:
        try:
            with self.translating():
                yield from replies
            if on_left_out and (left_out := dict(replies.trailing_metadata()).get(LEFT_OUT)):
                on_left_out(left_out)
        finally:
            replies.cancel()
