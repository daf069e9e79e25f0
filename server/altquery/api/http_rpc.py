"""The service in the Connect protocol, as an ASGI application."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, TypeAlias

from connectrpc.code import Code
from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint

from altquery.api.codes import status
from altquery.api.front import Call, Front
from altquery.api.methods import METHODS, SERVICE
from altquery.api.server import MAX_REQUEST_BYTES
from altquery.errors import BadInput, Overloaded

Context: TypeAlias = RequestContext[Any, Any]


class ConnectService(ConnectASGIApplication[Front]):
    def __init__(self, front: Front) -> None:
        endpoints = {f"{self.path}/{method.name}": _endpoint(front, name) for name, method in METHODS.items()}
        super().__init__(
            service=front,
            endpoints=lambda _: endpoints,
            read_max_bytes=MAX_REQUEST_BYTES,
            # Or a misspelt `filters` would search without them.
            codecs=[google_protobuf_json_codec(ignore_unknown_fields=False), google_protobuf_binary_codec()],
        )

    @property
    def path(self) -> str:
        return f"/{SERVICE.full_name}"


def _endpoint(front: Front, name: str) -> Any:
    method = METHODS[name]
    kinds: dict[str, tuple[StreamType, Callable[..., Any], Callable[..., Any]]] = {
        "unary_unary": (StreamType.UNARY, Endpoint.unary, _unary),
        "unary_stream": (StreamType.SERVER_STREAM, Endpoint.server_stream, _streaming),
        "stream_stream": (StreamType.BIDI_STREAM, Endpoint.bidi_stream, _streaming),
    }
    stream_type, endpoint, adapt = kinds[method.kind]
    info = MethodInfo(
        name=method.name,
        service_name=SERVICE.full_name,
        input=method.request,
        output=method.response,
        idempotency_level=IdempotencyLevel.UNKNOWN,  # POST only: any page can cause a GET
        stream_type=stream_type,
    )
    return endpoint(info, adapt(front, name))


def _call(method: str, context: Context) -> Call:
    milliseconds = context.timeout_ms
    return Call(method, context.request_headers, None if milliseconds is None else milliseconds / 1000)


def _unary(front: Front, method: str) -> Callable[..., Any]:
    async def handle(message: Any, context: Context) -> Any:
        with _translating():
            return await front.answer(_call(method, context), message)

    return handle


def _streaming(front: Front, method: str) -> Callable[..., Any]:
    async def handle(request: Any, context: Context) -> AsyncIterator[Any]:
        call = _call(method, context)
        with _translating():
            async with aclosing(front.stream(call, _readable(request))) as replies:
                async for reply in replies:
                    yield reply
        context.response_trailers.update(call.trailers)

    return handle


def _readable(request: Any) -> Any:
    """A stream of requests that cannot be read is the caller's fault, not the server's."""

    async def messages() -> AsyncIterator[Any]:
        try:
            async for message in request:
                yield message
        except ConnectError as error:
            kind = Overloaded if error.code is Code.RESOURCE_EXHAUSTED else BadInput
            raise kind(error.message) from error

    return messages() if isinstance(request, AsyncIterable) else request


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        code, message = status(error)
        raise ConnectError(Code[code.name], message) from error
