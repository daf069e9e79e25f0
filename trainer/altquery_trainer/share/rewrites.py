"""The learned rewrites of public queries, for review and for other tools."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields
from itertools import groupby
from typing import TextIO

import numpy as np

from altquery.bundle.past_queries import PastQueries
from altquery.bundle.ragged import values_for
from altquery.errors import NotTrained, Unavailable
from altquery.expand import expand
from altquery.parse.words import join, words
from altquery.pipeline import Pipeline
from altquery.request import Request
from altquery_trainer.progress import track
from altquery_trainer.share.spreadsheet import write_csv

MOST_EACH = 3


@dataclass(frozen=True)
class Rewrite:
    query: str
    alternative: str
    source: str
    confidence: float
    query_clicks: float  # weighted by age and position
    shared_clicks: float | None  # the share that goes to the same documents, where both were logged


async def learned_rewrites(
    pipeline: Pipeline, tenant: str, limit: int, least_confidence: float
) -> list[Rewrite]:
    """For the `limit` most clicked public queries, what Expand would send."""
    if not (past := pipeline.bundle.parts.past):
        raise NotTrained("This bundle has no past queries. Train it with --log.")
    pipeline.gate(Request("", tenant=tenant))
    public = sorted(
        (row for row in past.rows(tenant) if past.texts[row]), key=lambda row: -past.click_counts[row]
    )
    rewrites = []
    for row in track(public[:limit], "rewriting"):
        request = Request(past.texts[row], tenant=tenant)
        if pipeline.blocklist.blocks(words(request.query), []):
            continue
        left_out: list[str] = []
        found = [
            each async for each in expand(pipeline, request, left_out) if each.confidence >= least_confidence
        ]
        if left_out:
            raise Unavailable(f"The rewrites would be incomplete: no answer from {', '.join(left_out)}.")
        for each in sorted(found, key=lambda each: -each.confidence)[:MOST_EACH]:
            text, clicks = each.alternative.text, round(float(past.click_counts[row]), 1)
            shared = _shared_clicks(past, row, past.row(tenant, text))
            rewrites.append(
                Rewrite(
                    request.query, text, each.alternative.source, round(each.confidence, 3), clicks, shared
                )
            )
    return rewrites


def _shared_clicks(past: PastQueries, row: int, other: int | None) -> float | None:
    if other is None or not past.texts[other]:
        return None
    (documents, shares), theirs = (past.clicks.spread(np.array([each]), np.ones(1)) for each in (row, other))
    return round(float(np.minimum(shares, values_for(documents, *theirs)).sum()), 3)


def _as_csv(rewrites: Sequence[Rewrite], out: TextIO) -> None:
    write_csv(out, [field.name for field in fields(Rewrite)], map(astuple, rewrites))


def _as_querqy(rewrites: Sequence[Rewrite], out: TextIO) -> None:
    for query, group in _by_query(rewrites):
        out.write(f'"{query}" =>\n')
        out.writelines(f"    SYNONYM({each.confidence}): {_plain(each.alternative)}\n" for each in group)
        out.write("\n")


def _as_synonyms(rewrites: Sequence[Rewrite], out: TextIO) -> None:
    for query, group in _by_query(rewrites):
        phrases = [
            phrase.replace(",", r"\,") for phrase in (query, *(_plain(each.alternative) for each in group))
        ]
        out.write(f"{phrases[0]} => {', '.join(dict.fromkeys(phrases))}\n")


def _by_query(rewrites: Sequence[Rewrite]) -> list[tuple[str, list[Rewrite]]]:
    usable = (each for each in rewrites if _plain(each.query) and _plain(each.alternative))
    return [(query, list(group)) for query, group in groupby(usable, lambda each: _plain(each.query))]


def _plain(text: str) -> str:
    """Only letters and digits survive every analyzer, and are syntax in neither format."""
    return join(word for word in words(text) if word[0].isalnum())


FORMATS: dict[str, Callable[[Sequence[Rewrite], TextIO], None]] = {
    "csv": _as_csv,
    "querqy": _as_querqy,
    "synonyms": _as_synonyms,
}
