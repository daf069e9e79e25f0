"""How well a document covers all of the query's aspects (Mitra, Singhal and Buckley, SIGIR 1998)."""

import numpy as np

from altquery.arrays import Floats, Ints
from altquery.bundle.documents import Documents
from altquery.parse.words import normalise, words
from altquery.propose.context import Findings
from altquery.propose.source import NO_ROWS, Evidence, Features
from altquery.request import Aspects

MOST_TERMS = 32


def aspect_scores(documents: Documents, rows: Ints, terms: Ints, aspects: Aspects) -> Floats:
    """From 0 to 1, by the caller's aspects if there are any, else by the query's terms."""
    return (
        _manual(documents, rows, aspects) if aspects.all_of else _coverage(documents, rows, terms)["aspects"]
    )


def evidence(findings: Findings) -> Evidence:
    documents = findings.documents

    def describe(rows: Ints) -> Features:
        lengths = documents.terms.offsets[rows + 1] - documents.terms.offsets[rows]
        usual = len(documents.terms.items) / len(documents.terms)
        return _coverage(documents, rows, findings.terms) | {"length": np.log1p(lengths) / np.log1p(usual)}

    return Evidence(describe, NO_ROWS)


def _coverage(documents: Documents, rows: Ints, terms: Ints) -> Features:
    idf_of = documents.vocabulary.idf
    rarest_first = sorted(set(terms.tolist()), key=lambda term: (-idf_of[term], term))[:MOST_TERMS]
    if not rarest_first or not len(rows):
        return dict.fromkeys(("aspects", "terms", "all_terms", "phrases"), np.zeros(len(rows)))
    idf = idf_of[rarest_first]
    which, slot, at = documents.matches(rows, np.array(rarest_first))
    has = np.zeros((len(rows), len(idf)), np.float32)
    has[which, slot] = 1

    # A term adds little beside a rarer one that it nearly always comes with: the two are one aspect.
    together = has.T @ has
    follows = np.triu(together / np.maximum(together.diagonal(), 1)[:, None], 1)  # P(term | rarer term)
    independent = (has * (1 - (has[:, :, None] * follows).max(1))) @ idf

    slots = [rarest_first.index(term) for term in terms.tolist() if term in rarest_first]
    adjacent = np.zeros((len(idf), len(idf)), bool)
    adjacent[slots[:-1], slots[1:]] = True
    pairs = (at[1:] - at[:-1] == 1) & adjacent[slot[:-1], slot[1:]]
    in_phrase = np.zeros_like(has)
    in_phrase[which[1:][pairs], slot[1:][pairs]] = 1
    return {
        "aspects": independent / (independent.max() + 1e-9),
        "terms": has @ idf / idf.sum(),
        "all_terms": has.min(1),
        "phrases": in_phrase.sum(1) / max(len(idf) - 1, 1),
    }


def _manual(documents: Documents, rows: Ints, aspects: Aspects) -> Floats:
    """The sum of each aspect's highest matched idf, in the document's best window."""
    which, at = documents.terms.positions(rows)
    stream = documents.terms.items[at]
    vocabulary = documents.vocabulary
    total, scores = np.zeros(len(stream)), np.zeros(len(rows))
    for any_of in aspects.all_of:
        best = np.zeros(len(stream))
        for phrase in any_of:
            terms = [vocabulary.term(word) for word in words(normalise(phrase))]
            content = vocabulary.content(words(normalise(phrase)))
            if None in terms or not len(content):
                continue
            starts = np.arange(len(stream) - len(terms) + 1)
            for offset, term in enumerate(terms):
                starts = starts[stream[starts + offset] == term]
            reached = _within_reach(starts, which, aspects.window)
            best[reached] = np.maximum(best[reached], vocabulary.idf[content].max())
        total += best
    np.maximum.at(scores, which, total)
    shares: Floats = scores / (scores.max(initial=0) + 1e-9)
    return shares


def _within_reach(starts: Ints, which: Ints, window: int) -> Ints:
    """The places at which a window opens that holds one of `starts`. No window is the whole document."""
    if not len(starts):
        return starts
    places = np.arange(starts[-1] + 1)
    following = starts[starts.searchsorted(places)]
    return np.flatnonzero((which[following] == which[places]) & (following - places < (window or len(which))))
