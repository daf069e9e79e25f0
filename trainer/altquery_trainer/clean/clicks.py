"""Which document of the index a click was on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

import polars as pl

# Parameters that say how a page was reached, not which page it is.
_TRACKING = re.compile(
    r"utm_.*|mc_[ce]id|_ga|_gl|.*clid|[gw]braid|srsltid|igshid|ref|ref_|referrer|source|campaign"
    r"|query_?id|session_?id|sid|pos|position|rank|q|query"
)
_NEVER_IDS = {"page", "size", "limit", "offset", "start", "qty", "quantity", "v", "version"}


@dataclass(frozen=True)
class _Address:
    host: str
    path: str
    parameters: tuple[tuple[str, str], ...]


def resolve_clicks(rows: pl.DataFrame, ids: Sequence[str], urls: Mapping[str, int]) -> pl.DataFrame:
    """Adds `document`: the clicked document's place in `ids`. `urls` gives that place for documents' URLs."""
    places = {identifier: place for place, identifier in enumerate(ids)}
    rows = rows.with_columns(document=_look_up(pl.col("doc_id"), places))
    link = pl.coalesce("url", pl.when(pl.col("doc_id").str.contains(r"^(?:https?://|/)")).then("doc_id"))
    links = rows.filter(pl.col("document").is_null()).select(link.drop_nulls().unique()).to_series()
    if links.is_empty():
        return rows
    pages = _pages({**{name: place for name, place in places.items() if "://" in name}, **urls})
    found = {text: place for text in links if (place := _find(text, pages, places)) is not None}
    return rows.with_columns(pl.col("document").fill_null(_look_up(link, found)))


def _look_up(key: pl.Expr, places: Mapping[str, int]) -> pl.Expr:
    keys, values = pl.Series(list(places), dtype=pl.String), pl.Series(list(places.values()), dtype=pl.Int32)
    return key.replace_strict(keys, values, default=None, return_dtype=pl.Int32)


def _address(url: str) -> _Address | None:
    # Without its scheme, example.com/a would be read as a path.
    has_bare_host = re.match(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:/|$)", url)
    try:
        parts = urlsplit("//" + url if has_bare_host else url)
    except ValueError:
        return None
    parameters = sorted(pair for pair in parse_qsl(parts.query) if not _TRACKING.fullmatch(pair[0].lower()))
    return _Address(
        (parts.hostname or "").removeprefix("www."), unquote(parts.path).strip("/"), tuple(parameters)
    )


def _pages(urls: Mapping[str, int]) -> dict[tuple[str, object], dict[str, int]]:
    """For each path with its parameters, the document that each host has there."""
    pages: dict[tuple[str, object], dict[str, int]] = {}
    for url, place in urls.items():
        if address := _address(url):
            pages.setdefault((address.path, address.parameters), {}).setdefault(address.host, place)
    return pages


def _find(
    url: str, pages: Mapping[tuple[str, object], Mapping[str, int]], places: Mapping[str, int]
) -> int | None:
    if url in places:
        return places[url]
    address = _address(url)
    if address is None:
        return None
    for parameters in (address.parameters, ()):
        hosts = pages.get((address.path, parameters), {})
        # Either side may be a relative link.
        place = hosts.get(address.host, hosts.get(""))
        if place is None and not address.host and len(hosts) == 1:
            (place,) = hosts.values()
        if place is not None:
            return place
    segments = address.path.split("/")[::-1]
    names = [value for key, value in address.parameters if key.lower() not in _NEVER_IDS]
    names += [*segments, segments[0].rpartition(".")[0]]
    # Short numbers in a URL are more often pages or categories than documents.
    identifier = max((name for name in names if name and name in places), key=len, default=None)
    return None if identifier is None else places[identifier]
