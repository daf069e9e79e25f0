"""Which past queries lead to results. It is settled here so that a first reply never waits for the index."""

import polars as pl

from altquery.compose.scope import Scope
from altquery.execute.cluster import Cluster
from altquery.parse.words import words
from altquery.request import Request
from altquery.settings import ClusterSettings
from altquery_trainer.clean.people import QUERY
from altquery_trainer.index.snapshot import Snapshot

QUERIES_A_CALL = 100


async def with_results(queries: pl.DataFrame, snapshot: Snapshot, settings: ClusterSettings) -> pl.DataFrame:
    """Those that were `clicked` through to a document of the index, or that the base query finds one for."""
    target = snapshot.target
    one_word_suffices = not target.template and not target.tenant_field
    leads = [
        clicked or (one_word_suffices and any(word in snapshot.terms for word in words(query)))
        for query, clicked in queries.select("query", "clicked").iter_rows()
    ]
    doubtful = queries.select(QUERY).with_row_index().filter(~pl.Series(leads, dtype=pl.Boolean))
    async with Cluster(settings) as cluster:
        for chunk in doubtful.iter_slices(QUERIES_A_CALL):
            bodies = [
                {
                    "query": Scope.of(target, Request(query, tenant=tenant)).around(target.base_query(query)),
                    "size": 0,
                    "terminate_after": 1,
                }
                for _, tenant, query in chunk.iter_rows()
            ]
            for row, answer in zip(chunk["index"], await cluster.search(target.index, *bodies), strict=True):
                leads[row] = answer["hits"]["total"]["value"] > 0
    return queries.filter(pl.Series(leads, dtype=pl.Boolean))
