"""A client for the command line and the tests. It loads nothing heavy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import grpc
from google.protobuf.message import Message

from altquery.api.methods import LEFT_OUT, METHODS, SERVICE
from altquery.errors import AltqueryError, BadInput, NotFound, NotTrained, Unavailable

_ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: BadInput,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.FAILED_PRECONDITION: NotTrained,
}


class Client:
    def __init__(self, address: str, timeout: float = 30.0) -> None:
        self._address = address
        self._timeout = timeout
        self._channel = grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)])
        self.stubs = {
            method.request: getattr(self._channel, method.kind)(
                f"/{SERVICE.full_name}/{method.name}",
                method.request.SerializeToString,
                method.response.FromString,
            )
            for method in METHODS.values()
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def call(self, request: Message) -> Any:
        """The response of the RPC that takes this request."""
        with self.translating():
            return self.stubs[type(request)](request, timeout=self._timeout)

    def stream(self, request: Message, on_left_out: Callable[[str], None] = lambda _: None) -> Iterator[Any]:
        replies = self.stubs[type(request)](request, timeout=self._timeout)
        try:
            with self.translating():
                yield from replies
            if left_out := dict(replies.trailing_metadata()).get(LEFT_OUT):
                on_left_out(left_out)
        finally:
            replies.cancel()

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            code, details = error.code(), error.details() or ""
            if code is grpc.StatusCode.UNAVAILABLE and details.startswith(
                ("failed to connect", "DNS", "errors res")
            ):
                details = (
                    f"No altquery server answers at {self._address}. Start one with `altquery serve BUNDLE`."
                )
            raise _ERRORS.get(code, Unavailable if code is grpc.StatusCode.UNAVAILABLE else AltqueryError)(
                details
            ) from error
