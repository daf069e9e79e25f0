"""The gRPC server, with health and reflection, and the one place where errors become codes, for HTTP too."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeAlias

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from altquery.api.methods import METHODS, SERVICE
from altquery.api.service import QueryService
from altquery.errors import BadInput, DamagedBundle, NotFound, NotTrained, Unavailable

MAX_REQUEST_BYTES = 2 << 20
GRACE_SECONDS = 5

CODES: dict[type[Exception], grpc.StatusCode] = {
    BadInput: grpc.StatusCode.INVALID_ARGUMENT,
    NotFound: grpc.StatusCode.NOT_FOUND,
    NotTrained: grpc.StatusCode.FAILED_PRECONDITION,
    DamagedBundle: grpc.StatusCode.DATA_LOSS,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
}

Call: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

_log = logging.getLogger(__name__)


@asynccontextmanager
async def listening(service: QueryService, host: str, port: int) -> AsyncIterator[str]:
    """Serves until the block ends, then drains. Gives the address; port 0 picks a free one."""
    # With gRPC's default, a second server would share the port without a word.
    options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)]
    server = grpc.aio.server(options=options)
    handlers = {
        method.name: getattr(grpc, f"{method.kind}_rpc_method_handler")(
            (_unary if method.kind == "unary_unary" else _streaming)(getattr(service, name)),
            method.request.FromString,
            method.response.SerializeToString,
        )
        for name, method in METHODS.items()
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    try:
        port = server.add_insecure_port(address(host, port))
    except RuntimeError as error:
        raise cannot_listen(host, port, "--port") from error
    await checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    await server.start()
    try:
        yield address(host, port)
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(GRACE_SECONDS)


def status(error: Exception) -> tuple[grpc.StatusCode, str]:
    """What the caller is told. The cause of an unexpected error goes only to the log."""
    if code := CODES.get(type(error)):
        return code, str(error)[:1000]
    _log.error("A call failed", exc_info=error)
    return grpc.StatusCode.INTERNAL, "The server failed. Its log has the cause."


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def cannot_listen(host: str, port: int, flag: str) -> BadInput:
    return BadInput(f"Cannot listen on {address(host, port)}. If it is in use, choose another {flag}.")


def _unary(method: Callable[..., Any]) -> Callable[..., Any]:
    async def handle(message: Any, call: Call) -> Any:
        try:
            return await method(message)
        except Exception as error:
            await call.abort(*status(error))

    return handle


def _streaming(method: Callable[..., Any]) -> Callable[..., Any]:
    async def handle(message: Any, call: Call) -> None:
        trailers: dict[str, str] = {}
        try:
            # Closed here, not by the garbage collector, so that decoding stops when the client leaves.
            async with aclosing(method(message, trailers)) as replies:
                async for reply in replies:
                    await call.write(reply)
        except grpc.aio.InternalError:  # a write that found the client gone
            return
        except Exception as error:
            await call.abort(*status(error))
        call.set_trailing_metadata(tuple((key, value) for key, value in trailers.items() if value))

    return handle
