"""Queries that share clicks, results or terms. Each is paired with a few of its group, never with all."""

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from altquery.parse.words import join, words
from altquery_trainer.shards import in_shards

LEAST_OVERLAP = 0.5


def sharing(members: pl.DataFrame, seed: int) -> pl.DataFrame:
    """From tenant, group, query and weight: each query with its group's strongest, and with one at random."""
    return in_shards(members, "group", lambda shard: _partners(shard, seed))


def _partners(members: pl.DataFrame, seed: int) -> pl.DataFrame:
    group, query = ("tenant", "group"), pl.col("query")
    shuffled = members.sort(*group, "query").sample(fraction=1, shuffle=True, seed=seed)
    partners = (query.get(pl.col("weight").arg_max()).over(group), query.shift().over(group))
    pairs = pl.concat(shuffled.select("weight", source=query, target=partner) for partner in partners)
    return pairs.filter(pl.col("source") != pl.col("target"))


def sharing_terms(queries: pl.DataFrame, synonyms: Mapping[str, Sequence[str]], seed: int) -> pl.DataFrame:
    """From tenant, query and weight: queries with the same rarest term and most of their others."""
    terms = {query: {min([w, *synonyms.get(w, ())]) for w in words(query)} for query in queries["query"]}
    counts = Counter(term for each in terms.values() for term in each)
    rarest = [
        min(((counts[term], term) for term in terms[query] if counts[term] > 1), default=(0, None))[1]
        for query in queries["query"]
    ]
    pairs = sharing(queries.with_columns(group=pl.Series(rarest, dtype=pl.String)).drop_nulls("group"), seed)
    close = [
        len(terms[source] & terms[target]) >= LEAST_OVERLAP * len(terms[source] | terms[target])
        for source, target in pairs.select("source", "target").iter_rows()
    ]
    return pairs.filter(pl.Series(close, dtype=pl.Boolean))


def with_synonyms(queries: pl.DataFrame, synonyms: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Each phrase with its synonyms, and each query with one phrase replaced: more would stray."""
    pairs = [(1.0, phrase, other) for phrase, others in synonyms.items() for other in others]
    for query, weight in queries.select("query", "weight").iter_rows() if synonyms else ():
        found = words(query)
        for start in range(len(found)):
            for end in range(start + 1, min(start + 3, len(found)) + 1):
                others = synonyms.get(join(found[start:end]), ())
                pairs += [
                    (weight / len(others), query, join([*found[:start], o, *found[end:]])) for o in others
                ]
    return pl.DataFrame(pairs, {"weight": pl.Float64, "source": pl.String, "target": pl.String}, orient="row")
