"""Keeps other sites' pages from calling the server through a visitor's browser."""

from contextlib import suppress
from urllib.parse import urlsplit

from connectrpc.code import Code
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from altquery.api.exposure import is_loopback


def same_origin_only(app: ASGIApp, on_loopback: bool) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if reason := refusal(Headers(scope=scope), on_loopback):
            await JSONResponse({"code": Code.PERMISSION_DENIED.value, "message": reason}, 403)(
                scope, receive, send
            )
        else:
            await app(scope, receive, send)

    return guarded


def refusal(headers: Headers, on_loopback: bool) -> str | None:
    host, origin = headers.get("host", ""), headers.get("origin")
    # A site that points its own name at 127.0.0.1 (DNS rebinding) is the same origin to the browser.
    if on_loopback and not _names_loopback(host):
        return "This server listens on loopback. Call it as localhost, 127.0.0.1 or [::1]."
    # A proxy may rewrite Host. Sec-Fetch-Site is the browser's own word, and no page can set it.
    own = origin in (f"http://{host}", f"https://{host}") or headers.get("sec-fetch-site") == "same-origin"
    if origin is not None and not own:
        return "A page from another origin may not call this server."
    return None


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    return False
