"""The search request for one page, and the token that leads to the next."""

import base64
import math
import zlib
from dataclasses import dataclass
from hashlib import blake2b

import orjson
from pydantic import TypeAdapter

from altquery.compose.plan import Plan
from altquery.compose.target import Basis, Target
from altquery.errors import BadInput
from altquery.execute.cluster import Json
from altquery.request import MAX_DEPTH, Page, Request, at_most

MAX_TOKEN_BYTES = 1 << 18


@dataclass(frozen=True)
class Bookmark:
    """A later page runs the first page's plan, whatever has failed or been swapped since."""

    search: str  # its fingerprint
    basis: Basis
    bundle_id: str
    plan: Plan
    query_id: str
    offset: int = 0


_BOOKMARK = TypeAdapter(Bookmark)


def fingerprint(request: Request, page: Page) -> str:
    search = (request.query, request.mode.value, request.operators, request.narrow, request.tenant, page.sort)
    return blake2b(repr(search).encode(), digest_size=6).hexdigest()


def write_token(bookmark: Bookmark) -> str:
    return base64.urlsafe_b64encode(zlib.compress(orjson.dumps(bookmark), 1)).decode()


def read_token(token: str, search: str) -> Bookmark:
    try:
        packed = base64.urlsafe_b64decode(token[:MAX_TOKEN_BYTES])
        bookmark = _BOOKMARK.validate_json(zlib.decompressobj().decompress(packed, MAX_TOKEN_BYTES))
        plan = bookmark.plan
        weights = [part.weight for part in (*plan.clauses, *plan.boosts, plan.category) if part]
        if bookmark.offset < 0 or not all(0 <= weight < math.inf for weight in weights):
            raise ValueError
    except (ValueError, zlib.error) as error:
        raise BadInput("The page token is damaged. Send next_page_token unchanged.") from error
    if bookmark.search != search:
        raise BadInput("The page token belongs to another search. Keep the query, mode, sort and facets.")
    at_most("The page's depth", bookmark.offset + 1, MAX_DEPTH)
    return bookmark


def page_body(target: Target, query: Json, page: Page, offset: int) -> Json:
    exact = target.mapping.exact
    body: Json = {
        "query": query,
        "from": offset,
        "size": min(page.size, MAX_DEPTH - offset),
        "_source": False if page.ids_only else list(page.source_fields) or True,
    }
    if page.sort:
        body["sort"] = [{exact(field): "desc" if descending else "asc"} for field, descending in page.sort]
    if page.highlight_fields:
        body["highlight"] = {"encoder": "html", "fields": {field: {} for field in page.highlight_fields}}
    if page.facets:
        body["aggs"] = {
            str(number): {"terms": {"field": exact(field), "size": size}}
            for number, (field, size) in enumerate(page.facets)
        }
    return body
