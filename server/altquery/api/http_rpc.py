"""The service in the Connect protocol, as an ASGI application."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, TypeAlias

from connectrpc.code import Code
from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint

from altquery.api.methods import METHODS, SERVICE, Method
from altquery.api.server import MAX_REQUEST_BYTES, status
from altquery.api.service import QueryService

Call: TypeAlias = RequestContext[Any, Any]


class ConnectService(ConnectASGIApplication[QueryService]):
    def __init__(self, service: QueryService) -> None:
        endpoints = {
            f"{self.path}/{method.name}": _endpoint(method, getattr(service, name))
            for name, method in METHODS.items()
            if hasattr(service, name)
        }
        super().__init__(
            service=service,
            endpoints=lambda _: endpoints,
            read_max_bytes=MAX_REQUEST_BYTES,
            # Or a misspelt `filters` would search without them.
            codecs=[google_protobuf_json_codec(ignore_unknown_fields=False), google_protobuf_binary_codec()],
        )

    @property
    def path(self) -> str:
        return f"/{SERVICE.full_name}"


def _endpoint(method: Method, function: Callable[..., Any]) -> Any:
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
    return endpoint(info, adapt(function))


def _unary(method: Callable[..., Any]) -> Callable[..., Any]:
    async def handle(message: Any, _: Call) -> Any:
        with _translating():
            return await method(message)

    return handle


def _streaming(method: Callable[..., Any]) -> Callable[..., Any]:
    async def handle(message: Any, call: Call) -> AsyncIterator[Any]:
        trailers: dict[str, str] = {}
        with _translating():
            async with aclosing(method(message, trailers)) as replies:
                async for reply in replies:
                    yield reply
        call.response_trailers.update({key: value for key, value in trailers.items() if value})

    return handle


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except ConnectError:  # a stream of requests that could not be read
        raise
    except Exception as error:
        code, message = status(error)
        raise ConnectError(Code[code.name], message) from error
