"""The gRPC server, with health and reflection."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from altquery.api.codes import status
from altquery.api.exposure import address, cannot_listen
from altquery.api.front import Call, Front
from altquery.api.methods import METHODS, SERVICE
from altquery.api.queue_gauge import QueueGauge, gauging
from altquery.settings import ListenSettings

MAX_REQUEST_BYTES = 2 << 20
GRACE_SECONDS = 5

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"


@dataclass(frozen=True)
class Listening:
    address: str
    health: health.aio.HealthServicer


@asynccontextmanager
async def listening(front: Front) -> AsyncIterator[Listening]:
    """Serves until the block ends, then drains."""
    settings = front.settings
    server = grpc.aio.server(options=_options(settings))
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    port = _add_port(server, settings)
    await checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    async with gauging(server) as gauge:
        server.add_generic_rpc_handlers([_handlers(front, gauge)])
        await server.start()
        try:
            yield Listening(address(settings.host, port), checks)
        finally:
            await checks.enter_graceful_shutdown()
            await server.stop(GRACE_SECONDS)


def _options(settings: ListenSettings) -> list[tuple[str, int]]:
    return [
        # With gRPC's default, a second server would share the port without a word.
        ("grpc.so_reuseport", int(settings.workers > 1)),
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        # Clients then look the name up again, and find new replicas. Open streams run on.
        ("grpc.max_connection_age_ms", int(1000 * settings.max_connection_age)),
        ("grpc.keepalive_time_ms", 60_000),  # frees the streams of a client that vanished
    ]


def _add_port(server: grpc.aio.Server, settings: ListenSettings) -> int:
    where, authority = address(settings.host, settings.port), settings.tls_client_ca
    try:
        if not settings.tls_cert or not settings.tls_key:
            return server.add_insecure_port(where)
        pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
        credentials = grpc.ssl_server_credentials(
            [pair], authority.read_bytes() if authority else None, bool(authority)
        )
        return server.add_secure_port(where, credentials)
    except RuntimeError as error:
        raise cannot_listen(settings.host, settings.port, "--port") from error


def _handlers(front: Front, gauge: QueueGauge) -> grpc.GenericRpcHandler:
    handlers = {
        method.name: getattr(grpc, f"{method.kind}_rpc_method_handler")(
            (_unary if method.kind == "unary_unary" else _streaming)(front, name, gauge),
            method.request.FromString,
            method.response.SerializeToString,
        )
        for name, method in METHODS.items()
    }
    return grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)


def _call(method: str, context: Context, gauge: QueueGauge) -> Call:
    headers: Any = context.invocation_metadata() or ()
    return Call(method, dict(headers), context.time_remaining(), gauge.queued())


def _unary(front: Front, method: str, gauge: QueueGauge) -> Callable[..., Any]:
    async def handle(message: Any, context: Context) -> Any:
        try:
            return await front.answer(_call(method, context, gauge), message)
        except Exception as error:
            await context.abort(*status(error))

    return handle


def _streaming(front: Front, method: str, gauge: QueueGauge) -> Callable[..., Any]:
    # A reader that takes nothing must not hold one of the places for calls.
    longest = None if METHODS[method].kind == "stream_stream" else 2 * front.settings.deadline

    async def handle(request: Any, context: Context) -> None:
        call = _call(method, context, gauge)
        try:
            # Closed here, not by the garbage collector, so that decoding stops when the client leaves.
            async with asyncio.timeout(longest), aclosing(front.stream(call, request)) as replies:
                async for reply in replies:
                    await context.write(reply)
        except grpc.aio.InternalError:  # a write that found the client gone
            return
        except TimeoutError:
            await context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "The replies were not read in time.")
        except Exception as error:
            await context.abort(*status(error))
        context.set_trailing_metadata(tuple(call.trailers.items()))

    return handle
