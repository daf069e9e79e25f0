"""The one gate for text that is shown or executed."""

from collections.abc import Sequence
from dataclasses import dataclass

from altquery.bundle.contents import Parts
from altquery.bundle.documents import STOP
from altquery.parse.query import Query, parse
from altquery.parse.words import normalise, words
from altquery.propose.source import RULES, Alternative
from altquery.request import Request
from altquery.rules.rulebook import Rules
from altquery.vet.blocklist import Blocklist
from altquery.vet.drift import LEAST_FAITHFULNESS, faithfulness
from altquery.vet.protected import changes_protected


@dataclass(frozen=True)
class Refusal:
    text: str  # empty when it may not be shown
    source: str
    reason: str


class Gate:
    """One request's gate. What must be asked of the live index is in `admission`."""

    def __init__(self, parts: Parts, blocklist: Blocklist, rules: Sequence[Rules], request: Request) -> None:
        self._parts = parts
        self._blocklist = blocklist
        self._rules = rules
        self._tenant = request.tenant
        # A word that the caller excludes is not one of their own.
        self._typed = words(
            parse(request.query, True).text if request.operators else normalise(request.query)
        )
        # The empty words keep a run from spanning two queries.
        self._own = [
            *self._typed,
            *(w for past in request.recent for w in ("", *words(normalise(past.text)))),
        ]
        self._passed: set[tuple[str, ...]] = set()

    def why_hidden(self, text_words: Sequence[str], *, learned: bool) -> str | None:
        """Why this caller may not see these words, if so. `learned` marks a generator's text."""
        if self._is_private(text_words, learned):
            return "private"
        return "blocked" if self._blocklist.blocks(text_words, self._typed) else None

    def new_words(self, text: str) -> list[str]:
        """The words that are not the caller's own: under a filter, each must be admitted."""
        documents = self._parts.documents
        new = [word for word in words(text) if word not in self._own]
        # A stop word matches no document, and tells nothing about any.
        return [word for word in new if not documents or documents.vocabulary.term(word) != STOP]

    def vet(self, query: Query, alternative: Alternative) -> Refusal | float:
        """A refusal, or how faithful the alternative is to the query."""
        offered = words(alternative.text)
        ruled = alternative.source == RULES  # the team's own words are nobody's secret
        if not ruled and self._is_private(offered, alternative.learned):
            return Refusal("", alternative.source, "private")
        if not self._permits(query, alternative.text):
            return Refusal("", alternative.source, "forbidden")
        if ruled:
            return 1.0
        aspects = [word for word in query.words if word not in alternative.corrects]
        documents = self._parts.documents
        kept = faithfulness(documents.vocabulary, aspects, offered) if documents else 1.0
        kept = min(kept, alternative.closeness)
        if reason := self._fault(query, alternative, offered, kept):
            return Refusal(alternative.text, alternative.source, reason)
        self._passed.add((alternative.source, *offered))
        return kept

    def vet_live(
        self, alternative: Alternative, unknown: Sequence[str], matching: frozenset[str], filtered: bool
    ) -> Refusal | None:
        """The second look, once it is known which words are `matching` documents of the caller's."""
        if filtered and not matching.issuperset(self.new_words(alternative.text)):
            return Refusal("", alternative.source, "outside the filters")
        if any(word in unknown and word in matching for word in alternative.corrects):
            return Refusal(alternative.text, alternative.source, "corrects a word that now matches")
        return None

    def admits_related(self, query: Query, text: str) -> bool:
        """For a word of the caller's own results, whose usual spelling may be another tenant's."""
        privacy = self._parts.privacy
        own = not privacy.by_tenant or privacy.shows_words(words(text), self._tenant)
        return own and self._permits(query, text)

    def _permits(self, query: Query, text: str) -> bool:
        offered = words(text)
        forbidden = any(rules.forbids(query.words, offered) for rules in self._rules)
        indexed = self._parts.documents.vocabulary.words if self._parts.documents else ()
        return not forbidden and not self._blocklist.blocks(offered, self._typed, indexed.__contains__)

    def _is_private(self, text_words: Sequence[str], learned: bool) -> bool:
        return self._parts.privacy.conceals(text_words, self._own, self._tenant, learned=learned)

    def _fault(self, query: Query, alternative: Alternative, offered: list[str], kept: float) -> str | None:
        if tuple(offered) == query.words or (alternative.source, *offered) in self._passed:
            return "duplicate"
        if changes_protected(query.text, alternative.text):
            return "changes a number or a code"
        if set(offered) <= set(query.words):
            return "adds nothing" if kept == 1 else "drops an aspect"
        if kept < LEAST_FAITHFULNESS and not alternative.attested:
            return "drifts from the query"
        return None
