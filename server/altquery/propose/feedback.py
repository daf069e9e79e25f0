"""Blind feedback: words and phrases of the first results, weighted as Rocchio did."""

from dataclasses import dataclass

import numpy as np

from altquery.arrays import Floats, Ints
from altquery.bundle.documents import STOP, Documents
from altquery.bundle.ragged import sum_by_key, values_for
from altquery.compose.plan import Clause
from altquery.parse.words import join
from altquery.propose.context import Findings
from altquery.propose.source import strongest

LEVELS = 3  # weights are rounded to this many values for each doubling, so that words can share a clause


@dataclass(frozen=True)
class Recipe:
    depth: int = 100  # first results fetched
    reranked: int = 100  # T: those that may become feedback
    aspect_weight: float = 0.75  # of covering the aspects, where the first score's is 1
    documents: int = 10  # K: those taken to be relevant
    sharpness: float = 4.0  # the power of its score by which each counts
    words: int = 25
    phrases: int = 2
    irrelevant_from: int | None = None  # the rank from which results count against a word
    guarded: bool = True  # listen less to documents that miss an aspect, and to a set that agrees little


# Each hit costs OpenSearch a look into its stored fields, so fewer are fetched when none is for feedback.
NO_FEEDBACK = Recipe(depth=60, reranked=0, documents=0, words=0)

RECIPES = {
    "guarded": Recipe(),
    "plain": Recipe(aspect_weight=0, sharpness=0, guarded=False),
    "paper": Recipe(1000, 50, 1e6, 20, 0, 25, 5, 500, guarded=False),
    "off": Recipe(words=0),
}


def feedback_set(first: Ints, scores: Floats, coverage: Floats, recipe: Recipe) -> tuple[Ints, Floats]:
    """The best of the first results once they are reranked, and how much each counts."""
    reranked = scores[: len(coverage)] + recipe.aspect_weight * coverage
    best = np.argsort(-reranked, kind="stable")[: recipe.documents]
    weights = reranked[best] ** recipe.sharpness
    if recipe.guarded:  # a document that misses an aspect is what pulls a query away from it
        weights *= 0.01 + coverage[best] ** 2
    return first[best], weights / (weights.sum() + 1e-30)


def related(findings: Findings, recipe: Recipe) -> list[Clause]:
    """Weighted so that together they score the best feedback document about as the query does."""
    documents, vocabulary = findings.documents, findings.documents.vocabulary
    feedback = findings.feedback
    if not recipe.words or not feedback or not len(findings.terms):
        return []
    terms, strengths, uses = _centroid(documents, feedback.rows, feedback.weights)
    if recipe.irrelevant_from and len(irrelevant := findings.first[recipe.irrelevant_from :]):
        against = _centroid(documents, irrelevant, np.full(len(irrelevant), 1 / len(irrelevant)))
        strengths = strengths - values_for(terms, *against[:2])
    # One document's own words are its topic, not the query's.
    shared = (uses > 1) & (strengths > 0)
    terms, strengths = strongest(terms[shared], strengths[shared], recipe.words)
    if not len(terms):
        return []
    weights = strengths / np.sqrt(vocabulary.idf[terms])
    confidences = weights / weights.max()
    scale = _best_score(documents, feedback.rows, np.unique(findings.terms), 1.0) / _best_score(
        documents, feedback.rows, terms, confidences
    )
    rounded = 2 ** (np.round(LEVELS * np.log2(confidences)) / LEVELS)
    clauses = [
        Clause(vocabulary.word(term), "feedback", confidence, scale * confidence, "related")
        for term, confidence in zip(terms.tolist(), rounded.tolist(), strict=True)
    ]
    return clauses + [
        Clause(
            join(map(vocabulary.word, pair)),
            "feedback",
            share,
            scale * share * float(rounded.min()),
            "phrase",
        )
        for pair, share in _phrases(documents, feedback.rows, terms, recipe.phrases)
    ]


def _centroid(documents: Documents, rows: Ints, weights: Floats) -> tuple[Ints, Floats, Floats]:
    """Terms, their weighted mean over unit tf-idf vectors, and how many of the documents have each."""
    which, at = documents.terms.positions(rows)
    stream = documents.terms.items[at]
    uses, counts = np.unique(
        (stream.astype(np.int64) * len(rows) + which)[stream != STOP], return_counts=True
    )
    terms, which = np.divmod(uses, len(rows))
    values = np.log1p(counts) * documents.vocabulary.idf[terms]
    values *= (weights / np.sqrt(np.bincount(which, values**2, len(rows)) + 1e-9))[which]
    distinct, strengths = sum_by_key(terms, values)
    return (
        distinct,
        strengths,
        np.bincount(distinct.searchsorted(terms), minlength=len(distinct)).astype(float),
    )


def _best_score(documents: Documents, rows: Ints, terms: Ints, weights: Floats | float) -> float:
    """Roughly BM25's, for comparing two sets of terms."""
    which, slot, _ = documents.matches(rows, terms)
    counts = np.bincount(which * len(terms) + slot, minlength=len(rows) * len(terms)).reshape(len(rows), -1)
    return float((counts / (counts + 1.2) @ (weights * documents.vocabulary.idf[terms])).max()) + 1e-9


def _phrases(
    documents: Documents, feedback: Ints, terms: Ints, count: int
) -> list[tuple[tuple[int, int], float]]:
    """Pairs of the chosen terms that stand side by side in several feedback documents, with their share."""
    which, slot, at = documents.matches(feedback, terms)
    beside = ((at[1:] - at[:-1] == 1) & (slot[1:] != slot[:-1])).nonzero()[0]
    holders: dict[tuple[int, int], set[int]] = {}
    for left, right, row in zip(
        *(x.tolist() for x in (terms[slot[beside]], terms[slot[beside + 1]], which[beside])), strict=True
    ):
        holders.setdefault((left, right), set()).add(row)
    shares = [(pair, len(rows) / len(feedback)) for pair, rows in holders.items() if len(rows) > 1]
    return sorted(shares, key=lambda entry: -entry[1])[:count]
