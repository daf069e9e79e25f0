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
from altquery.understand.intent import Intent
from altquery.understand.meaning import Meaning

TELLING_CLICKS = 10


@dataclass
class Context:
    """For a source of alternatives, before OpenSearch is asked."""

    request: Request
    query: Query
    parts: Parts
    models: Models
    rules: Sequence[Rules]
    past_row: int | None  # of this very query
    unknown_words: tuple[str, ...]  # they matched no document at training
    # The models at work. Each is None when it has not been asked.
    understanding: "asyncio.Task[Meaning | None] | None" = None
    intent: "asyncio.Task[Intent | None] | None" = None
    caution: "asyncio.Task[float | None] | None" = None

    @property
    def is_familiar(self) -> bool:
        """The thought vector of gibberish is noise, and its neighbours would be too."""
        words, pieces = self.query.words, self.parts.pieces
        if (
            self.past_row is None
            and self.unknown_words
            and any(any(r.alternatives(self.query)) for r in self.rules)
        ):
            return False  # the team has said what the word means
        if self.past_row is not None or (self.parts.documents and len(self.unknown_words) < len(words)):
            return True
        lettered = [word for word in words if not word.isdecimal()]
        return bool(pieces and words and (not lettered or pieces.familiarity(lettered) > pieces.chance))

    @property
    def doubt(self) -> float:
        """1 for a query with no clicks, and less as its own clicks come to say what it means."""
        past, row = self.parts.past, self.past_row
        return (
            TELLING_CLICKS / (TELLING_CLICKS + float(past.click_counts[row]))
            if past and row is not None
            else 1.0
        )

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
class FeedbackSet:
    """The first results that are taken to be relevant."""

    rows: Ints
    weights: Floats  # they sum to 1
    centroid: Floats  # their mean topic vector


@dataclass(frozen=True)
class Findings:
    """For a source of evidence, once the first results are in."""

    context: Context
    documents: Documents
    meaning: Meaning | None
    terms: Ints  # of the query, with its spelling mended
    first: Ints  # the first results that training saw, best first
    scores: Floats  # theirs, as shares of the best
    feedback: FeedbackSet | None = None
    trust: float = 1.0  # lower when the feedback documents agree little
