"""The HTTP server: the API and the playground, in the event loop that serves gRPC."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from ipaddress import ip_address
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from altquery.api.http_guard import same_origin_only
from altquery.api.http_rpc import ConnectService
from altquery.api.server import GRACE_SECONDS, address, cannot_listen
from altquery.api.service import QueryService
from altquery.playground.routes import playground_routes


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """They are the caller's, who has more than this server to stop."""
        return nullcontext()


@asynccontextmanager
async def listening_http(
    service: QueryService, host: str, port: int, examples: Mapping[str, str] | None = None
) -> AsyncIterator[str]:
    """Serves until the block ends, then drains. Gives the URL; port 0 picks a free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise cannot_listen(host, port, "--http-port") from error
    # Connections inherit it. Without it, a reply's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    bound, port = listener.getsockname()[:2]
    api: Any = ConnectService(service)
    app = Starlette(routes=[Mount(api.path, api), *playground_routes(examples or {})])
    config = uvicorn.Config(
        same_origin_only(app, ip_address(bound).is_loopback),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield f"http://{address(host, port)}"
    finally:
        server.should_exit = True
        await running
