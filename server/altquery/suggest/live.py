"""Asks the live index which suggestions lead to results."""

from altquery.bundle.contents import Parts
from altquery.compose.scope import Scope
from altquery.parse.words import words
from altquery.pipeline import Pipeline
from altquery.request import Request
from altquery.vet.admission import AdmissionCheck

CLICKED_DOCUMENTS = 3


async def leading_to_results(
    pipeline: Pipeline, request: Request, scope: Scope, texts: list[str]
) -> set[str]:
    """Those that have all their words in one document of the scope, or were clicked through to one.

    A filter may be all that keeps two customers apart, so under one, clicks prove nothing.
    """
    most_words = (pipeline.settings.max_clauses - scope.cost) // len(scope.target.fields)
    if not (texts := [text for text in texts if len(words(text)) <= most_words]):
        return set()
    parts = pipeline.bundle.parts
    by_clicks = scope.restricts and not request.filters
    clicked = {text: _clicked(parts, request.tenant, text) if by_clicks else [] for text in texts}
    check = AdmissionCheck(scope, texts, sorted({key for keys in clicked.values() for key in keys}))
    admitted = check.read(await pipeline.cluster.search(scope.target.index, *check.bodies()))
    return {text for text in texts if text in admitted.texts or admitted.ids.intersection(clicked[text])}


def _clicked(parts: Parts, tenant: str, text: str) -> list[str]:
    if not parts.past or not parts.documents or (row := parts.past.row(tenant, text)) is None:
        return []
    if not parts.past.texts[row]:  # private: a guess must not be confirmed by someone else's click
        return []
    documents = parts.past.clicks.items[slice(*parts.past.clicks.offsets[row : row + 2])]
    return [parts.documents.ids.restore_key(int(each)) for each in documents[:CLICKED_DOCUMENTS]]
