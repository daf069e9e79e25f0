"""Spelling, joining and splitting."""

from collections.abc import AsyncIterator

from altquery.propose.context import Context
from altquery.propose.source import Alternative
from altquery.spell.correct import corrections


async def alternatives(context: Context) -> AsyncIterator[Alternative]:
    table, documents = context.parts.spelling, context.parts.documents
    if not table or not documents:
        return

    def is_known(word: str) -> bool:
        return word not in context.unknown_words or documents.real_words.has(word)

    for found in corrections(table, context.query.text, is_known):
        yield Alternative(found.text, "spelling", found.probability, corrects=found.replaced)
