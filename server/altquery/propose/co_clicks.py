"""The click graph walked backwards: from the first results, through past queries, to their other clicks."""

from altquery.bundle.ragged import values_for
from altquery.propose.context import Findings
from altquery.propose.source import Evidence, strongest

STARTS = 20
QUERIES = 30
NOMINEES = 30


def evidence(findings: Findings) -> Evidence | None:
    past = findings.context.parts.past
    if not past or not len(past.clicked.keys):
        return None
    rows, clicked = past.clicked_rows(findings.context.request.tenant, findings.first[:STARTS])
    if not clicked.any():
        return None
    queries, amounts = past.clicked.queries.spread(rows[clicked], findings.scores[:STARTS][clicked] ** 4)
    queries, amounts = strongest(queries, amounts, QUERIES)
    reached, amounts = past.clicks.spread(queries, amounts**2)
    amounts /= amounts.max() + 1e-30
    return Evidence(
        lambda documents: {"walk": values_for(documents, reached, amounts)},
        strongest(reached, amounts, NOMINEES)[0],
    )
