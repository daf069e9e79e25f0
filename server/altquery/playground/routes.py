"""Serves the playground's files."""

from collections.abc import Mapping

from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

HEADERS = {
    # Trusted types make the browser refuse any string as markup, so a document's text can never run.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def playground_routes(examples: Mapping[str, str]) -> list[BaseRoute]:
    """`examples` are queries to offer, each with what it shows."""
    listed = [{"query": query, "shows": shows} for query, shows in examples.items()]
    return [
        Route("/examples.json", lambda _: JSONResponse(listed, headers=HEADERS)),
        Mount("/", _Files(packages=[("altquery.playground", "static")], html=True)),
    ]
