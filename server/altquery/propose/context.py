"""What a source gets to work with."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from altquery.arrays import Floats, Ints
from altquery.bundle.contents import Parts
from altquery.bundle.documents import Documents
from altquery.errors import Unavailable
from altquery.models import Models
from altquery.parse.query import Query
from altquery.request import Request
from altquery.rules.rulebook import Rules
from altquery.understand.meaning import Meaning


@dataclass(frozen=True)
class Context:
    """For a source of alternatives, before OpenSearch is asked."""

    request: Request
    query: Query
    parts: Parts
    models: Models
    rules: Sequence[Rules]
    past_row: int | None  # of this very query
    unknown_words: tuple[str, ...]  # they matched no document at training
    understanding: "asyncio.Task[Meaning | None] | None"  # None for gibberish, or with no encoder

    @property
    def overridden(self) -> bool:
        return any(rules.overrides(self.query) for rules in self.rules)

    async def meaning(self) -> Meaning | None:
        if not self.understanding:
            return None
        if not (meaning := await asyncio.shield(self.understanding)):
            raise Unavailable("The encoder did not answer.")
        return meaning


@dataclass(frozen=True)
class Findings:
    """For a source of evidence, once the first results are in."""

    context: Context
    documents: Documents
    meaning: Meaning | None
    terms: Ints  # of the query, with its spelling mended
    first: Ints  # the first results that training saw, best first
    scores: Floats  # theirs, as shares of the best
    feedback: Ints  # those taken to be relevant
    feedback_weights: Floats  # they sum to 1
    centroid: Floats  # the feedback documents' mean topic vector
    trust: float  # lower when they agree little
