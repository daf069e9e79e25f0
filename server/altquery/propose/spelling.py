"""Spelling, joining and splitting."""

from collections.abc import AsyncIterator

from altquery.propose.context import Context
from altquery.propose.source import Alternative
from altquery.spell.correct import corrections


async def alternatives(context: Context) -> AsyncIterator[Alternative]:
    if table := context.parts.spelling:
        for found in corrections(table, context.query.text, lambda word: word not in context.unknown_words):
            yield Alternative(found.text, "spelling", found.probability, corrects=found.replaced)
