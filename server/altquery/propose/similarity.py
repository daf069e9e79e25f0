"""Documents that are close to the query without sharing its words."""

from altquery.arrays import Ints, unit
from altquery.propose.context import Findings
from altquery.propose.source import NO_ROWS, Evidence, Features

NOMINEES = 50
LEAST_COSINE = 0.3


def thought(findings: Findings) -> Evidence | None:
    """By the encoder, which learned from the clicks."""
    if not (meaning := findings.meaning):
        return None

    def describe(rows: Ints) -> Features:
        cosines = findings.documents.thoughts[rows] @ meaning.thought
        return {"cosine": cosines, "cosine_in_doubt": findings.context.doubt * cosines}

    return Evidence(describe, NO_ROWS)


def topic(findings: Findings) -> Evidence | None:
    """By topic vectors, with the query moved halfway to its feedback documents, as Rocchio would."""
    if not findings.feedback:
        return None
    topics, vocabulary = findings.documents.topics, findings.documents.vocabulary
    query = unit(vocabulary.idf[findings.terms] @ vocabulary.topics[findings.terms])
    wanted = unit(query + unit(findings.feedback.centroid))
    near, cosines = topics.nearest(wanted, NOMINEES)
    return Evidence(
        lambda rows: {"cosine": findings.trust * (topics[rows] @ wanted).clip(0)},
        near[cosines > LEAST_COSINE],
    )
