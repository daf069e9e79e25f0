"""Preview: each keystroke's suggestions as they improve, then the hits for the best one."""

from asyncio import Queue, create_task, sleep
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from time import monotonic
from typing import TypeVar

from altquery.decode.completer import PrefixMemory
from altquery.errors import NotFound, Unavailable
from altquery.execute.results import Hit
from altquery.pipeline import Pipeline
from altquery.request import MAX_QUERY_LENGTH, Page, Request
from altquery.search import search
from altquery.suggest.complete import Completion
from altquery.suggest.load import PAUSE, Load
from altquery.suggest.pool import Suggestion
from altquery.trace import OPENSEARCH

Key = TypeVar("Key")
Out = TypeVar("Out")

FIRST_FEW = 3  # suggestions in a first reply: most of its time goes to the gate, for each of them
HITS_KEEP = 2.0  # seconds for which a stream shows the same hits for the same best suggestion


@dataclass(frozen=True)
class Reply:
    suggestions: list[Suggestion]
    left_out: Sequence[str] = ()
    hits: Sequence[Hit] = ()
    final: bool = False


class Typist:
    """What one stream carries from a keystroke to the next: the model's state, and the last hits."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._memory = PrefixMemory()
        self._searched: tuple[str, Request, Page] | None = None
        self._hits: Sequence[Hit] = ()
        self._stale_at = 0.0

    async def answer(
        self, pipeline: Pipeline, request: Request, limit: int, page: Page
    ) -> AsyncGenerator[Reply, None]:
        """A reply whenever the list changes, and a final one. A page of size 0 skips the search."""
        sent: list[Suggestion] = []
        admitted = False
        with self._load.answering():
            async with aclosing(self._work(pipeline, request, limit, page)) as drafts:
                async for draft, slow_ahead in drafts:
                    if draft.final or draft.suggestions != sent:
                        yield draft
                    sent = draft.suggestions
                    if (sent or slow_ahead) and not (admitted or draft.final or self._load.admits()):
                        if not sent:
                            yield draft  # so that the last keystroke's list does not linger
                        await sleep(PAUSE)
                    admitted |= bool(sent) or slow_ahead

    async def _work(
        self, pipeline: Pipeline, request: Request, limit: int, page: Page
    ) -> AsyncGenerator[tuple[Reply, bool], None]:
        """The answer so far before each piece of work, and whether that work is slow."""
        completion = Completion(pipeline, request, limit, self._memory)
        shown: list[Suggestion] = []
        async with aclosing(completion.steps()) as steps:
            async for slow_ahead in steps:
                shown = completion.shown(limit if shown else min(limit, FIRST_FEW))
                yield Reply(shown, completion.left_out), slow_ahead
        reply = Reply(completion.shown(limit), completion.left_out)
        best = reply.suggestions[0].text if reply.suggestions else request.query
        if page.size and best.strip() and pipeline.targets.main:
            wanted = replace(request, query=best[:MAX_QUERY_LENGTH]), page
            if (pipeline.bundle.id, *wanted) == self._searched and monotonic() < self._stale_at:
                reply = replace(reply, hits=self._hits)
            else:
                yield reply, True
                hits, missed = await self._search(pipeline, *wanted)
                reply = replace(reply, hits=hits, left_out=list(dict.fromkeys([*reply.left_out, *missed])))
        yield replace(reply, final=True), False

    async def _search(
        self, pipeline: Pipeline, request: Request, page: Page
    ) -> tuple[Sequence[Hit], list[str]]:
        try:
            results = await search(pipeline, request, page, cached=True)
        except (Unavailable, NotFound):
            return (), [OPENSEARCH]
        if not (left_out := results.rewritten.trace.left_out):
            self._searched, self._hits, self._stale_at = (
                (pipeline.bundle.id, request, page),
                results.hits,
                monotonic() + HITS_KEEP,
            )
        return results.hits, left_out


async def newest_only(
    keys: AsyncIterable[Key], answer: Callable[[int, Key], AsyncGenerator[Out, None]]
) -> AsyncGenerator[Out, None]:
    """The replies to each key, counted from 1, until the next key cancels them.

    At most one reply waits for the reader, and keys are read whether or not it keeps up.
    """
    outbox: Queue[Out | Exception | None] = Queue()

    async def reply(number: int, key: Key) -> None:
        try:
            async with aclosing(answer(number, key)) as replies:
                async for each in replies:
                    outbox.put_nowait(each)
                    await outbox.join()
        except Exception as error:
            outbox.put_nowait(error)

    async def listen() -> None:
        number, working = 0, None
        try:
            async for key in keys:
                if working:
                    working.cancel()
                while not outbox.empty():
                    outbox.get_nowait()
                    outbox.task_done()
                number += 1
                working = create_task(reply(number, key))
            if working:
                await working
            outbox.put_nowait(None)
        except Exception as error:
            outbox.put_nowait(error)
        finally:
            if working:
                working.cancel()

    listening = create_task(listen())
    try:
        while (item := await outbox.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
            outbox.task_done()
    finally:
        listening.cancel()
