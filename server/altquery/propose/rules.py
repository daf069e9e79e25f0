"""The team's pins and synonyms."""

from collections.abc import AsyncIterator
from itertools import islice

from altquery.propose.context import Context
from altquery.propose.source import RULES, Alternative

MOST = 16


async def alternatives(context: Context) -> AsyncIterator[Alternative]:
    if any(context.query.words in rules.never_expand for rules in context.rules):
        return
    for text, weight in islice(
        (found for rules in context.rules for found in rules.alternatives(context.query)), MOST
    ):
        yield Alternative(text, RULES, min(weight, 1.0))
