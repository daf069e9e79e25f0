"""Weak labels for Broder's types: votes from the log's evidence, spread to similar queries by a teacher."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import hstack
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression

from altquery.arrays import Floats
from altquery.understand.broder_cues import (
    ADDRESS_WORDS,
    CUE_TERMS,
    MILD,
    NAVIGATIONAL,
    STRONG,
    Address,
    Broder,
    host_votes,
    path_votes,
)
from altquery_trainer.intent.broder_evidence import Evidence

MIN_CLICKS = 3  # fewer say nothing about how clicks spread
FOCUSED_PAGES = 7  # past this many different pages, people were browsing
KNOWN_TITLE = 0.5  # the BM25 share at which a query names a title
WEB_SHARE = 0.005  # where this share of queries are web addresses, people use search to reach sites
SELECTED_TERMS = 3000
MIN_TAUGHT = 20  # queries of each type that the teacher needs
TEACHER_SAY = 0.7

_CUE_WORDS = {word for term in CUE_TERMS for word in term.split()}


def weak_labels(queries: Sequence[Evidence], cue_votes: Floats) -> Floats:
    """Probabilities [queries, types]. `cue_votes` is what each query's own words say."""
    votes = cue_votes + _click_votes(queries) + _site_name_votes(queries)
    labels: Floats = softmax(votes + TEACHER_SAY * _teacher_votes(queries, votes.argmax(1)), axis=1)
    return labels


def _click_votes(queries: Sequence[Evidence]) -> Floats:
    addresses = [page for query in queries for page in query.clicks if isinstance(page, Address)]
    # Some logs cut each URL to its host, and a site's own log has one host. Neither then says anything.
    has_paths = sum(bool(address.path) for address in addresses) > len(addresses) / 10
    hosts = Counter(address.host for address in addresses)
    has_hosts = max(hosts.values(), default=0) < len(addresses) / 2
    votes = np.zeros((len(queries), len(Broder)))
    for row, query in zip(votes, queries, strict=True):
        total = query.clicks.total()
        for page, clicks in query.clicks.items():
            if isinstance(page, Address) and has_hosts:
                row += clicks / total * host_votes(query.terms, page)
            if isinstance(page, Address) and has_paths:
                row += clicks / total * path_votes(page)
        if total >= MIN_CLICKS:
            row += _spread_vote(query) * NAVIGATIONAL
    return votes


def _spread_vote(query: Evidence) -> float:
    """People with one page in mind all click it, and often type its title. A best seller is only clicked."""
    if query.focus >= 0.8:
        return MILD * (0.5 + (query.bm25 >= KNOWN_TITLE))
    return -MILD if query.pcns > FOCUSED_PAGES or query.focus < 0.5 else 0.0


def _site_name_votes(queries: Sequence[Evidence]) -> Floats:
    """On the web, `acme` is a site if someone typed `acme.com`, and the most repeated queries are sites."""
    addresses = [query.terms for query in queries if not ADDRESS_WORDS.isdisjoint(query.terms)]
    votes = np.zeros(len(queries))
    if len(addresses) >= WEB_SHARE * len(queries):
        names = {"".join(term for term in terms if term not in ADDRESS_WORDS) for terms in addresses}
        typical = float(np.median([query.searchers for query in queries]))
        for row, query in enumerate(queries):
            popularity = np.log(max(query.searchers / max(typical, 1), 1))
            votes[row] = min(STRONG, 2 * MILD * ("".join(query.terms) in names) + popularity)
    return np.outer(votes, NAVIGATIONAL)


def _teacher_votes(queries: Sequence[Evidence], types: Floats) -> Floats:
    """What a classifier of query documents makes of each query, beyond how common each type is."""
    votes = np.zeros((len(queries), len(Broder)))
    counts = np.bincount(types, minlength=len(Broder))
    taught = counts >= MIN_TAUGHT
    if taught.sum() < 2:
        return votes
    rows = np.flatnonzero(taught[types])
    terms = TfidfVectorizer(analyzer=_document, sublinear_tf=True).fit_transform(queries)
    selection = SelectKBest(chi2, k=min(SELECTED_TERMS, terms.shape[1])).fit(terms[rows], types[rows])
    features = hstack([selection.transform(terms), np.array([_numbers(query) for query in queries])]).tocsr()
    teacher = LogisticRegression(solver="newton-cg", tol=1e-4).fit(features[rows], types[rows])
    lift = teacher.predict_log_proba(features) - np.log(counts[taught] / len(rows))
    votes[:, taught] = lift.clip(-STRONG, STRONG)
    return votes


def _document(query: Evidence) -> list[str]:
    """Without the query's own cues, or the teacher would only learn those again."""
    marked = [query.terms[0] + "^", query.terms[-1] + "$"]
    own = [term for term in (*query.terms, *marked) if term.rstrip("^$") not in _CUE_WORDS]
    return [*own, *query.context] or [""]


def _numbers(query: Evidence) -> Floats:
    counts = [len(query.terms), len(query.text), query.searchers, len(query.title), query.title_queries]
    return np.log1p([*counts, query.dpcn, query.pcns, query.bm25])
