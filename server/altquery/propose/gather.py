"""Runs the sources of alternatives side by side, and passes what they give through the gate."""

import asyncio
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass

from altquery.parse.words import words
from altquery.propose.confidence import calibrated, clues
from altquery.propose.context import Context
from altquery.propose.registry import SOURCES
from altquery.propose.source import RULES, Alternative
from altquery.trace import Trace
from altquery.vet.gate import Gate, Refusal


@dataclass(frozen=True)
class Vetted:
    alternative: Alternative
    clues: list[float]
    confidence: float
    brevity: float  # below 1 for a text longer than the query, which would otherwise outscore it


async def gather(
    context: Context, sources: Collection[str], gate: Gate, trace: Trace
) -> AsyncIterator[Vetted]:
    """Each alternative as soon as its source has it."""
    arrivals: asyncio.Queue[Alternative | None] = asyncio.Queue()

    async def drain(alternatives: AsyncIterator[Alternative]) -> None:
        async for alternative in alternatives:
            arrivals.put_nowait(alternative)

    running = 0
    for name, source in SOURCES.items():
        idle = name == RULES and not context.rules
        if name in sources and source.alternatives and not idle and (name == RULES or not context.overridden):
            task = trace.start(name, drain(source.alternatives(context)))
            task.add_done_callback(lambda _: arrivals.put_nowait(None))
            running += 1
    while running:
        if not (alternative := await arrivals.get()):
            running -= 1
        elif isinstance(verdict := gate.vet(context.query, alternative), Refusal):
            trace.refusals.append(verdict)
        else:
            found = clues(context, alternative, verdict)
            weights = context.parts.weights.confidence.get(alternative.source)
            brevity = min((len(context.query.words) + 1) / (len(words(alternative.text)) + 1), 1.0)
            yield Vetted(alternative, found, calibrated(found, weights), brevity)
