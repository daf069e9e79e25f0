"""How often a document is clicked, whatever the query."""

from altquery.arrays import Ints
from altquery.propose.context import Findings
from altquery.propose.source import NO_ROWS, Evidence, Features


def evidence(findings: Findings) -> Evidence | None:
    past = findings.context.parts.past
    if not past or not len(past.clicked.keys):
        return None

    def describe(documents: Ints) -> Features:
        rows, clicked = past.clicked_rows(findings.context.request.tenant, documents)
        return {
            "lasting": past.clicked.lasting[rows] * clicked,
            "lately": past.clicked.lately[rows] * clicked,
        }

    # Where nothing at all speaks for the query, best sellers are no answer to it.
    has_answer = len(findings.first) or findings.meaning
    return Evidence(describe, past.favourites(findings.context.request.tenant) if has_answer else NO_ROWS)
