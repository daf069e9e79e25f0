"""How high Suggest ranks the query that a person went on to type."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from altquery.errors import BadInput
from altquery.parse.words import normalise
from altquery.pipeline import Pipeline
from altquery.request import Request
from altquery.suggest.complete import suggest
from altquery_trainer.evaluate.held_out import was_logged
from altquery_trainer.evaluate.runs import ask_each
from altquery_trainer.evaluate.searches import Search, sample
from altquery_trainer.read.columns import QUERY, chosen_names, match_columns
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.read.table import open_table, select_rows

LIMIT = 10
MOST_PREFIXES = 2000
ROLES = {"prefix": "prefix", "query": QUERY}


@dataclass(frozen=True)
class Prefix:
    request: Request
    query: str
    weight: float = 1.0


@dataclass(frozen=True)
class SuggestionFigures:
    prefixes: int
    mrr: float
    no_answer: float


def read_prefixes(path: Path, tenant: str, reading: ReadSettings) -> list[Prefix]:
    chosen = chosen_names(reading)
    with open_table(path, reading.encoding, lambda names: len(match_columns(names, ROLES, chosen))) as table:
        columns = match_columns(table.names, ROLES, chosen)
        if not columns.keys() >= ROLES.keys():
            raise BadInput(f"{path} must have the columns prefix and query.")
        rows = select_rows(table, columns, Counter()).select(*ROLES).drop_nulls()
    if rows.is_empty():
        raise BadInput(f"{path} has no usable rows.")
    return [Prefix(Request(prefix, tenant=tenant), normalise(query)) for prefix, query in rows.iter_rows()]


def cut_prefixes(searches: Sequence[Search], seed: int) -> list[Prefix]:
    """Each query is cut at a random place, short of its end."""
    rng = random.Random(seed)
    return [
        Prefix(Request(query[: rng.randrange(1, len(query))], tenant=tenant), query, search.weight)
        for search in sample(searches, MOST_PREFIXES, seed)
        for tenant, query in [search.query]
        if len(query) > 1
    ]


async def score_suggestions(
    pipeline: Pipeline, prefixes: Sequence[Prefix], degraded: Counter[str]
) -> dict[str, SuggestionFigures]:
    """By slice."""

    async def texts(request: Request) -> list[str]:
        answer = await suggest(pipeline, request, LIMIT)
        degraded.update(f"{name} left out of suggestions" for name in answer.left_out)
        return [normalise(each.text) for each in answer.suggestions]

    answers = await ask_each(texts, (prefix.request for prefix in prefixes), "suggestions")
    offered = [(prefix.query, answers[prefix.request]) for prefix in prefixes]
    ranks = np.array([1 / (found.index(query) + 1) if query in found else 0.0 for query, found in offered])
    silent = np.array([not found for _, found in offered])
    weights = np.array([prefix.weight for prefix in prefixes])
    seen = np.array([was_logged(pipeline.bundle.parts, prefix.query) for prefix in prefixes])
    parts = {"all": seen | ~seen} | ({"seen": seen, "unseen": ~seen} if 0 < seen.sum() < len(seen) else {})
    return {
        kind: SuggestionFigures(
            int(part.sum()),
            *(float(np.average(each[part], weights=weights[part])) for each in (ranks, silent)),
        )
        for kind, part in parts.items()
    }
