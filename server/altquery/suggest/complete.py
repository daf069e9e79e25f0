"""Suggest: one list from past queries and generated text, in steps that Preview can show one by one."""

import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from itertools import islice

from altquery import allowance
from altquery.decode.completer import CHAR_LSTM, Completer, PrefixMemory
from altquery.decode.search import Generated
from altquery.errors import NotFound, NotTrained, Unavailable
from altquery.parse.query import parse
from altquery.parse.words import normalise
from altquery.pipeline import Pipeline
from altquery.request import Page, Request, at_most
from altquery.suggest.live import leading_to_results
from altquery.suggest.lookup import Candidate, completions, endings, mistyped
from altquery.suggest.pool import Pool, Suggestion
from altquery.suggest.table import Suggestions, fold
from altquery.trace import OPENSEARCH, SHED, Trace
from altquery.understand.meaning import find_meaning
from altquery.understand.thought import ENCODER
from altquery.vet.privacy import EVERYONE

DEFAULT_LIMIT = 10
MAX_LIMIT = 20
SPARES = 4  # candidates beyond the limit, for those that the gate or the index refuses
FILTERED_SPARES = 20
EARLIER_QUERIES = 2

RECENT_SHARE = 0.3
# How the chance of a query that nobody is known to have typed is shared out.
DECODED_SHARE, ENDINGS_SHARE, TYPO_SHARE, TITLE_SHARE = 0.55, 0.42, 0.02, 0.01
# Against that same chance, what the best suggestion must have for more work to be skipped.
LIKELIEST_GUESS = 0.5  # all guessing
SURE_ENOUGH = 0.06  # the decoder, which seldom improves on an ending that is this likely
DECODED = 6  # texts asked of it

_NO_TABLES = Suggestions()


@dataclass(frozen=True)
class Suggested:
    suggestions: list[Suggestion]
    left_out: list[str]


async def suggest(pipeline: Pipeline, request: Request, limit: int = DEFAULT_LIMIT) -> Suggested:
    """`request.query` is the prefix."""
    completion = Completion(pipeline, request, limit)
    async with aclosing(completion.steps()) as steps:
        async for _ in steps:
            pass
    return Suggested(completion.shown(limit), completion.left_out)


class Completion:
    """The work for one prefix. Whatever `shown` gives, at any step, is safe to show."""

    def __init__(
        self, pipeline: Pipeline, request: Request, limit: int, memory: PrefixMemory | None = None
    ) -> None:
        at_most("The number of suggestions", limit, MAX_LIMIT)
        tables = pipeline.bundle.parts.suggestions or _NO_TABLES
        if not (pipeline.models.completer or tables.queries.tenants or tables.titles.tenants):
            raise NotTrained("This bundle has nothing to suggest from. Train it with --log or --index.")
        self.left_out: list[str] = []
        self._pipeline, self._request, self._limit, self._memory = pipeline, request, limit, memory
        self._tables, self._target = tables, pipeline.targets.main
        self._prefix = normalise(request.query)
        if self._prefix and request.query[-1].isspace():
            self._prefix += " "
        self._recent = [text for past in request.recent if (text := normalise(past.text))]
        self._pool = Pool(pipeline.gate(request), self._prefix)
        self._restricted = bool(request.filters or (self._target and self._target.tenant_field))
        self._wanted = limit + (FILTERED_SPARES if request.filters else SPARES)
        self._leads: dict[str, bool] = {}  # the live index's verdicts

    async def steps(self) -> AsyncGenerator[bool, None]:
        """Stops whenever the list may have changed, and tells whether the work ahead is slow.

        Work that is unlikely to change first place is skipped.
        """
        pool, tables, tenant, prefix = self._pool, self._tables, self._request.tenant, self._prefix
        unknown = self._add_known()
        if self._restricted:
            await self._check()
        yield False
        if not self._has_best(unknown * LIKELIEST_GUESS if prefix else 0):
            ended = endings(tables.endings, tenant, prefix, self._limit)
            pool.add("endings", unknown * ENDINGS_SHARE, ended, learned=True)
            yield False
            pool.add("typos", unknown * TYPO_SHARE, mistyped(tables, tenant, prefix, self._limit))
            owner = tenant if self._target and self._target.tenant_field else EVERYONE
            titles, _ = completions(tables.titles, owner, prefix, self._wanted)
            pool.add("titles", unknown * TITLE_SHARE, titles)
            if (completer := self._pipeline.models.completer) and not self._has_best(unknown * SURE_ENOUGH):
                yield True
                async with aclosing(self._decode(completer, unknown * DECODED_SHARE)) as decoding:
                    async for _ in decoding:
                        yield True
        if self._unchecked():
            yield True
            await self._check()

    def shown(self, limit: int) -> list[Suggestion]:
        return list(islice(self._pool.ranked(self._leads_to_results), limit))

    def _add_known(self) -> float:
        """Adds the caller's own queries and everyone's. Returns the chance that it is neither."""
        begun = fold(self._prefix)
        own = [text for text in dict.fromkeys(reversed(self._recent)) if fold(text).startswith(begun)]
        self._pool.add("recent", RECENT_SHARE, (Candidate(text, 0.5**age) for age, text in enumerate(own, 1)))
        others = 1 - RECENT_SHARE * (1 - 0.5 ** len(own))
        share = others * self._tables.public_share
        found, spare = completions(self._tables.queries, self._request.tenant, self._prefix, self._wanted)
        self._pool.add("past_queries", share, found)
        return others - share * (1 - spare)

    def _has_best(self, least_confidence: float) -> bool:
        return any(best.confidence >= least_confidence for best in self.shown(1))

    async def _decode(self, completer: Completer, share: float) -> AsyncGenerator[None, None]:
        """Pauses once, when the likeliest text is in."""
        if allowance.is_frugal():
            self.left_out.append(SHED)
            return
        with Trace(self._pipeline.settings.source_budget) as trace:
            earlier = (await self._task(trace))[-EARLIER_QUERIES:]
            texts = completer.complete(self._prefix, earlier=earlier, limit=DECODED, memory=self._memory)
            async with aclosing(texts):
                if await trace.start(CHAR_LSTM, self._take(texts, share, first_only=True)):
                    yield
                    await trace.start(CHAR_LSTM, self._take(texts, share))
        self.left_out += trace.left_out

    async def _task(self, trace: Trace) -> tuple[str, ...]:
        """The caller's recent queries that the prefix goes on from."""
        parts, thinker = self._pipeline.bundle.parts, self._pipeline.models.thinker
        if not (self._recent and self._prefix and thinker):
            return ()
        meaning = await trace.start(ENCODER, find_meaning(parts, thinker, self._request, parse(self._prefix)))
        return meaning.task if meaning else ()

    async def _take(
        self, texts: AsyncGenerator[Generated, None], share: float, first_only: bool = False
    ) -> bool:
        """Whether more may come."""
        async for generated in texts:
            found = Candidate(generated.text, math.exp(generated.log_probability))
            self._pool.add(CHAR_LSTM, share, [found], learned=True)
            if first_only:
                return True
        return False

    def _leads_to_results(self, text: str) -> bool:
        if not self._restricted and (not self._target or self._pool.is_vouched(text)):
            return True
        return self._leads.get(text, False)

    def _unchecked(self) -> list[str]:
        """What to ask the live index about, if the list could gain by it."""
        if not (self._target or self._restricted) or OPENSEARCH in self.left_out:
            return []
        hopeful = (each.text for each in self._pool.ranked(lambda text: self._leads.get(text, True)))
        texts = list(islice(hopeful, self._limit))
        if all(map(self._leads_to_results, texts)):
            return []
        texts += islice(hopeful, self._wanted - self._limit)
        return [text for text in texts if not self._leads_to_results(text)]

    async def _check(self) -> None:
        """At most one round trip."""
        unsure = self._unchecked()
        try:
            with allowance.only(self._pipeline.settings.source_budget):
                scope = await self._pipeline.scope(self._request, None, Page())
                leading = await leading_to_results(self._pipeline, self._request, scope, unsure)
        except (Unavailable, NotFound):
            self.left_out.append(OPENSEARCH)
        else:
            self._leads |= {text: text in leading for text in unsure}
