"""Suggest: one list from past queries and generated text, in steps that Preview can show one by one."""

import asyncio
import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from itertools import islice

from altquery.compose.scope import Scope
from altquery.decode.completer import CHAR_LSTM, PrefixMemory
from altquery.decode.search import Generated
from altquery.errors import NotFound, NotTrained, Unavailable
from altquery.parse.words import normalise
from altquery.pipeline import Pipeline
from altquery.request import Page, Request, at_most
from altquery.suggest.live import leading_to_results
from altquery.suggest.lookup import Candidate, completions, endings, mistyped
from altquery.suggest.pool import Pool, Suggestion
from altquery.suggest.table import Suggestions, fold
from altquery.trace import Trace
from altquery.vet.privacy import EVERYONE

DEFAULT_LIMIT = 10
MAX_LIMIT = 20
SPARES = 4  # candidates beyond the limit, for those that the gate or the index refuses
FILTERED_SPARES = 20
EARLIER_QUERIES = 2

RECENT_SHARE = 0.3
# How the chance of a query that nobody is known to have typed is shared out.
DECODED_SHARE, ENDINGS_SHARE, TYPO_SHARE, TITLE_SHARE = 0.7, 0.2, 0.09, 0.01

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
    return Suggested(completion.shown(), completion.left_out)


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

    async def steps(
        self, make_way: Callable[[], Awaitable[None]] | None = None
    ) -> AsyncGenerator[None, None]:
        """Pauses whenever the list may have changed. `make_way` is awaited before the costly work."""
        pool, tables, tenant, prefix = self._pool, self._tables, self._request.tenant, self._prefix
        unknown = self._add_known()
        yield
        if self._restricted:
            await self._check()
            yield
        if not self._is_settled(unknown):
            ended = endings(tables.endings, tenant, prefix, self._limit)
            pool.add("endings", unknown * ENDINGS_SHARE, ended, learned=True)
            yield
            pool.add("typos", unknown * TYPO_SHARE, mistyped(tables, tenant, prefix, self._limit))
            owner = tenant if self._target and self._target.tenant_field else EVERYONE
            pool.add(
                "titles", unknown * TITLE_SHARE, completions(tables.titles, owner, prefix, self._wanted)[0]
            )
            yield
            if make_way:
                await make_way()
            async with aclosing(self._decode(unknown * DECODED_SHARE)) as decoding:
                async for _ in decoding:
                    yield
        await self._check()

    def shown(self) -> list[Suggestion]:
        unsure = [text for text in self._pool.texts() if not self._leads_to_results(text)]
        return list(islice(self._pool.ranked(without=unsure), self._limit))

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

    def _is_settled(self, unknown: float) -> bool:
        """Whether no guess could take the first place."""
        unsure = [text for text in self._pool.texts() if not self._leads_to_results(text)]
        best = next(self._pool.ranked(without=unsure), None)
        if not best or not self._prefix:
            return bool(best)
        return best.confidence >= unknown * SETTLED

    async def _decode(self, share: float) -> AsyncGenerator[None, None]:
        if not (completer := self._pipeline.models.completer):
            return
        earlier = self._recent[-EARLIER_QUERIES:]
        texts = completer.complete(self._prefix, earlier=earlier, limit=self._limit, memory=self._memory)
        with Trace(self._pipeline.settings.source_budget) as trace:
            async with aclosing(texts):
                if await trace.start(CHAR_LSTM, self._take(texts, share, first_only=True)):
                    yield
                    await trace.start(CHAR_LSTM, self._take(texts, share))
        self.left_out += trace.left_out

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

    def _leads_to_results(self, text: str) -> bool | None:
        """None until the live index has been asked."""
        if not self._restricted and (not self._target or self._pool.is_vouched(text)):
            return True
        return self._leads.get(text)

    async def _check(self) -> None:
        """One round trip, if the list could gain by it."""
        if not (self._target or self._restricted) or "opensearch" in self.left_out:
            return
        refused = [text for text, leads in self._leads.items() if not leads]
        texts = [each.text for each in islice(self._pool.ranked(without=refused), self._wanted)]
        if not self._restricted and all(map(self._leads_to_results, texts[: self._limit])):
            return
        unsure = [text for text in texts if self._leads_to_results(text) is None]
        try:
            async with asyncio.timeout(self._pipeline.settings.source_budget):
                scope: Scope = await self._pipeline.scope(self._request, None, Page())
                leading = await leading_to_results(self._pipeline, self._request, scope, unsure)
        except (Unavailable, NotFound, TimeoutError):
            self.left_out.append("opensearch")
        else:
            self._leads |= {text: text in leading for text in unsure}


SETTLED = 0.5
