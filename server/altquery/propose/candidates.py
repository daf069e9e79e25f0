"""From the first results to the documents worth lifting, and the evidence about each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from altquery.arrays import Array, Floats, Ints
from altquery.bundle.documents import Documents
from altquery.parse.words import numbers, words
from altquery.propose.aspects import aspect_scores
from altquery.propose.context import Context, FeedbackSet, Findings
from altquery.propose.feedback import Recipe, feedback_set
from altquery.propose.gather import Vetted
from altquery.propose.neighbours import LEAST_COSINE
from altquery.propose.registry import SOURCES
from altquery.propose.source import RULES, Alternative, Features
from altquery.understand.meaning import Meaning
from altquery.vet.drift import trust_in_first_results


@dataclass(frozen=True)
class Candidates:
    ids: list[str]  # the first results that training saw, in order, then the nominees
    scores: Floats  # of those first results, as shares of the best
    features: dict[str, Features]  # by source
    aspects: Floats | float  # by the caller's own
    other_numbers: Array  # marks those that lack a number which the query and its best result share
    newcomers: dict[str, float]  # first results that were added after training, with their scores
    guess: bool = False  # nothing matched, and no past query is near


def study(
    context: Context,
    documents: Documents,
    meaning: Meaning | None,
    vetted: Sequence[Vetted],
    first: dict[str, float],
    recipe: Recipe,
) -> Findings:
    """`first` maps the first results' ids to their shares of the best score."""
    known = {row: score for key, score in first.items() if (row := documents.ids.get(key)) is not None}
    rows, scores = np.fromiter(known, np.int64), np.fromiter(known.values(), np.float64)
    mended = (v.alternative.text for v in vetted if _mends(context, v.alternative))
    terms = documents.vocabulary.content(words(next(mended, context.query.text)))
    findings = Findings(context, documents, meaning, terms, rows, scores)
    if not recipe.documents or not len(rows):
        return findings
    coverage = aspect_scores(documents, rows[: recipe.reranked], terms, context.request.aspects)
    feedback, weights = feedback_set(rows, scores, coverage, recipe)
    centroid = weights @ documents.topics[feedback]
    trust = trust_in_first_results(centroid) if recipe.guarded else 1.0
    return replace(findings, feedback=FeedbackSet(feedback, weights, centroid), trust=trust)


def find_candidates(findings: Findings, first: dict[str, float], sources: Collection[str]) -> Candidates:
    documents, context = findings.documents, findings.context
    evidence = {
        name: found
        for name, source in SOURCES.items()
        if name in sources and source.evidence and (found := source.evidence(findings))
    }
    meaning = findings.meaning
    near = meaning is not None and meaning.cosines.max(initial=0) > LEAST_COSINE
    guess = not (first or near or context.past_row is not None or "identifiers" in evidence)
    nominees = {row for found in evidence.values() for row in found.nominees.tolist()}
    if guess and not context.parts.weights.guesses:
        nominees.clear()
    rows = np.array([*findings.first.tolist(), *sorted(nominees - set(findings.first.tolist()))], np.int64)
    aspects = context.request.aspects
    ids = [documents.ids.restore_key(row) for row in rows.tolist()]
    known = set(ids)
    return Candidates(
        ids,
        findings.scores,
        {name: found.describe(rows) for name, found in evidence.items()},
        aspect_scores(documents, rows, findings.terms, aspects) if aspects.all_of else 0.0,
        _other_numbers(findings, rows),
        {key: score for key, score in first.items() if key not in known},
        guess,
    )


def _mends(context: Context, alternative: Alternative) -> bool:
    ruled = alternative.source == RULES and context.unknown_words
    return bool(ruled or alternative.corrects) and alternative.confidence > 0.5


def _other_numbers(findings: Findings, rows: Ints) -> Array:
    """Neighbours' clicks must not do what no alternative may: put XYZ-223 above XYZ-123."""
    documents, context = findings.documents, findings.context
    terms = np.unique(documents.vocabulary.content(word for word in context.query.words if numbers(word)))
    if not len(terms) or not len(findings.first) or context.past_row is not None:
        return np.zeros(len(rows), bool)
    which, slot, _ = documents.matches(rows, terms)
    has = np.zeros((len(rows), len(terms)), bool)
    has[which, slot] = True
    lacking: Array = ~has.all(1) & has[0].all()
    return lacking
