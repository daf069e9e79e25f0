"""The top results of logged queries, which stand in for clicks where a log has none."""

import polars as pl

from altquery.compose.scope import Scope
from altquery.execute.cluster import Cluster
from altquery.execute.results import logged_id
from altquery.request import Request
from altquery_trainer.clean.people import QUERY
from altquery_trainer.index.snapshot import Snapshot

SCHEMA = pl.Schema({"tenant": pl.String, "query": pl.String, "document": pl.Int32})
RESULTS = 3
MOST_QUERIES = 5000
QUERIES_A_CALL = 50


async def top_results(cluster: Cluster, snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Those that the log recorded, else those that have all of the query's words today."""
    target = snapshot.target
    logged = rows.drop_nulls("results").unique(QUERY, keep="last", maintain_order=True)
    found = [
        (t, q, key) for t, q, keys in logged.select(*QUERY, "results").iter_rows() for key in keys[:RESULTS]
    ]
    if not found and not rows["document"].count():
        commonest = (
            rows.group_by(QUERY, maintain_order=True).len().sort("len", descending=True, maintain_order=True)
        )
        for chunk in commonest.head(MOST_QUERIES).select(QUERY).iter_slices(QUERIES_A_CALL):
            bodies = [
                {
                    "query": Scope.of(target, Request(query[:200], tenant=tenant)).around(
                        target.all_words(query[:200])
                    ),
                    "size": RESULTS,
                    "_source": target.id_field or False,
                }
                for tenant, query in chunk.iter_rows()
            ]
            for (tenant, query), answer in zip(
                chunk.iter_rows(), await cluster.search(target.index, *bodies), strict=True
            ):
                found += [(tenant, query, logged_id(hit, target.id_field)) for hit in answer["hits"]["hits"]]
    known = [(tenant, query, snapshot.ids[key]) for tenant, query, key in found if key in snapshot.ids]
    return pl.DataFrame(known, SCHEMA, orient="row")
