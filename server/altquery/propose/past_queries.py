"""What the log holds for this very query."""

from collections.abc import AsyncIterator

import numpy as np

from altquery.arrays import Ints
from altquery.bundle.ragged import values_for
from altquery.propose.context import Context, Findings
from altquery.propose.source import Alternative, Evidence, Features, strongest

NOMINEES = 30
HALF_SURE = 1.0  # clicks at which the shares are half believed


async def alternatives(context: Context) -> AsyncIterator[Alternative]:
    """Public queries that people used for the same need."""
    if (past := context.parts.past) and context.past_row is not None:
        _, edges = past.rewrites.positions(np.array([context.past_row]))
        for row, strength in zip(past.rewrites.items[edges], past.rewrites.strengths[edges], strict=True):
            yield Alternative(past.texts[row], "past_queries", float(strength), attested=True)


def clicks(findings: Findings) -> Evidence | None:
    past, row = findings.context.parts.past, findings.context.past_row
    if not past or row is None:
        return None
    rows, count = np.array([row]), past.click_counts[row : row + 1]
    lasting = past.clicks.spread(rows, count / (count + HALF_SURE))
    recent = past.recent_clicks.spread(rows, np.ones(1))

    def describe(documents: Ints) -> Features:
        share = values_for(documents, *lasting)
        recent_share = np.log1p(100 * values_for(documents, *recent)) / 4
        return {
            "log_share": np.log1p(100 * share) / 4,
            "recent_share": (1 - findings.context.doubt) * recent_share,
        }

    return Evidence(describe, strongest(*lasting, NOMINEES)[0])
