"""The top results of logged queries, which stand in for clicks where a log has none."""

import polars as pl

from altquery.compose.scope import Scope
from altquery.execute.cluster import Cluster
from altquery.execute.results import logged_id
from altquery.request import Request
from altquery_trainer.clean.people import QUERY
from altquery_trainer.index.snapshot import Snapshot
from altquery_trainer.shards import in_shards

SCHEMA = pl.Schema({"tenant": pl.String, "query": pl.String, "document": pl.Int32})
RESULTS = 3
MOST_QUERIES = 5000
QUERIES_A_CALL = 50


async def top_results(cluster: Cluster, snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Those that the log recorded, else those that have all of the query's words today."""
    target = snapshot.target
    logged = in_shards(rows.select(*QUERY, "results"), "query", _latest_results).drop_nulls("results")
    found: list[tuple[str, str, str | None]] = []
    if logged.is_empty() and not rows["document"].count():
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
    results = pl.concat([logged, pl.DataFrame(found, logged.schema, orient="row")])
    documents = pl.Series((snapshot.ids.get(key or "") for key in results["results"]), dtype=pl.Int32)
    return results.select(*QUERY, document=documents).drop_nulls("document")


def _latest_results(rows: pl.DataFrame) -> pl.DataFrame:
    latest = rows.drop_nulls("results").unique(QUERY, keep="last", maintain_order=True)
    return latest.with_columns(pl.col("results").list.head(RESULTS)).explode("results", empty_as_null=True)
