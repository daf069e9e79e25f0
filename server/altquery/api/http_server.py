"""The HTTP servers, in the event loop that serves gRPC: the API with the playground, and the operator's."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from altquery.api.exposure import address, bound_socket, is_loopback
from altquery.api.front import Front
from altquery.api.http_guard import same_origin_only
from altquery.api.http_rpc import ConnectService
from altquery.api.server import GRACE_SECONDS
from altquery.observe.metrics import exposition
from altquery.playground.routes import playground_routes
from altquery.settings import ListenSettings


def listening_http(
    front: Front, examples: Mapping[str, str] | None = None
) -> AbstractAsyncContextManager[str]:
    """Serves until the block ends, then drains. Gives the URL."""
    settings = front.settings
    api: Any = ConnectService(front)
    app = Starlette(routes=[Mount(api.path, api), *playground_routes(examples or {})])
    tls = {
        "ssl_certfile": settings.tls_cert,
        "ssl_keyfile": settings.tls_key,
        "ssl_ca_certs": settings.tls_client_ca,
        "ssl_cert_reqs": ssl.CERT_REQUIRED if settings.tls_client_ca else ssl.CERT_NONE,
    }
    return _serving(app, settings, settings.http_port, "--http-port", tls if settings.tls_cert else {})


def listening_metrics(front: Front, is_ready: Callable[[], bool]) -> AbstractAsyncContextManager[str]:
    """Without TLS or tokens, which a kubelet's probes do not have."""

    async def scrape(_: Request) -> Response:
        bundle = front.service.pipeline.bundle
        return Response(exposition(bundle.id, bundle.created), media_type=CONTENT_TYPE_LATEST)

    async def probe(request: Request) -> Response:
        well = request.url.path == "/livez" or is_ready()
        return Response("ok\n" if well else "not ready\n", 200 if well else 503)

    app = Starlette(routes=[Route("/metrics", scrape), Route("/livez", probe), Route("/readyz", probe)])
    return _serving(app, front.settings, front.settings.metrics_port, "--metrics-port", {})


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """They are the caller's, who has more than this server to stop."""
        return nullcontext()


@asynccontextmanager
async def _serving(
    app: ASGIApp, settings: ListenSettings, port: int | None, flag: str, tls: dict[str, Any]
) -> AsyncIterator[str]:
    listener = bound_socket(settings.host, port or 0, flag, shared=settings.workers > 1)
    listener.listen()
    # Connections inherit it. Without it, a reply's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        same_origin_only(app, is_loopback(settings.host)),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        **tls,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield f"{'https' if tls else 'http'}://{address(settings.host, listener.getsockname()[1])}"
    finally:
        server.should_exit = True
        await running
