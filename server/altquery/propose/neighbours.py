"""Past queries whose thought vectors lie near the query's, and what was clicked for them."""

from collections.abc import AsyncIterator
from itertools import islice

import numpy as np

from altquery.arrays import Ints
from altquery.bundle.ragged import values_for
from altquery.propose.context import Context, Findings
from altquery.propose.source import Alternative, Evidence, Features, strongest

ALTERNATIVES = 3
LEAST_COSINE = 0.6
NOMINEES = 30
SHARPNESS = 10.0
DOUBT = 0.1  # the vote for "none of them", which wins when all are far


async def alternatives(context: Context) -> AsyncIterator[Alternative]:
    if (past := context.parts.past) and (meaning := await context.meaning()):
        near = zip(meaning.neighbours, meaning.cosines, strict=True)
        public = (
            (past.texts[row], cosine) for row, cosine in near if row != context.past_row and past.texts[row]
        )
        for text, cosine in islice(public, ALTERNATIVES):
            if cosine > LEAST_COSINE:
                yield Alternative(text, "neighbours", float(cosine - LEAST_COSINE) / (1 - LEAST_COSINE))


def clicks(findings: Findings) -> Evidence | None:
    past, meaning = findings.context.parts.past, findings.meaning
    if not past or not meaning:
        return None
    votes = np.exp(SHARPNESS * (meaning.cosines - 1)) * np.log2(1 + past.click_counts[meaning.neighbours])
    reached, shares = past.clicks.spread(meaning.neighbours, votes / (votes.sum() + DOUBT))
    if not shares.any():
        return None

    def describe(documents: Ints) -> Features:
        share = values_for(documents, reached, shares)
        return {"log_share": np.log1p(100 * share) / 4, "share_of_best": share / shares.max()}

    return Evidence(describe, strongest(reached, shares, NOMINEES)[0])
