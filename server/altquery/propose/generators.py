"""Alternatives that a model writes."""

import math
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import replace

from altquery.decode.search import Generated
from altquery.parse.words import words
from altquery.propose.context import Context
from altquery.propose.source import Alternative

ALTERNATIVES = 4


async def char_lstm(context: Context) -> AsyncIterator[Alternative]:
    """What people go on to type: the rest of this query, or the next one."""
    completer, request, text = context.models.completer, context.request, context.query.text
    thinker = context.models.thinker
    if not completer or not thinker or not (meaning := await context.meaning()):
        return
    for write in (completer.complete, completer.follow):
        texts = write(
            text, earlier=meaning.task, limit=ALTERNATIVES, seed=request.seed, temperature=request.temperature
        )
        if written := [alternative async for alternative in _as_alternatives(texts, "char_lstm")]:
            # The next query is as often about something else.
            thoughts = await thinker.thoughts([words(alternative.text) for alternative in written])
            for alternative, cosine in zip(written, (thoughts @ meaning.thought).tolist(), strict=True):
                yield replace(alternative, closeness=max(cosine, 0.0))


async def seq2seq(context: Context) -> AsyncIterator[Alternative]:
    rewriter, request = context.models.rewriter, context.request
    if not rewriter or not (meaning := await context.meaning()):
        return
    texts = rewriter.rewrite(
        context.query.words,
        meaning.thought,
        meaning.word_vectors,
        ALTERNATIVES,
        seed=request.seed,
        temperature=request.temperature,
    )
    async for alternative in _as_alternatives(texts, "seq2seq"):
        yield alternative


async def _as_alternatives(texts: AsyncGenerator[Generated, None], source: str) -> AsyncIterator[Alternative]:
    async with aclosing(texts):
        async for generated in texts:
            yield Alternative(generated.text, source, math.exp(generated.log_probability), learned=True)
