"""The log's queries, their thought vectors and the click graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from altquery.arrays import Floats, Ints
from altquery.bundle.keys import keys
from altquery.bundle.past_queries import Clicked, PastQueries
from altquery.bundle.ragged import Links, Ragged, values_for
from altquery.bundle.strings import Strings
from altquery.bundle.vectors import VectorIndex
from altquery_trainer.clean.people import QUERY, once_per_person
from altquery_trainer.clean.recency import recency
from altquery_trainer.pairs.sessions import reformulations
from altquery_trainer.shards import in_shards

MOST_LINKS = 200
REWRITES = 3
FAVOURITES = 12
LEAST_LIKENESS = 0.5
PAIRS_AT_ONCE = 200_000
LATELY = 1 / 5  # of the half-life


def build_past_queries(
    rows: pl.DataFrame, thoughts: Callable[[Sequence[str]], Floats], half_life: float
) -> PastQueries | None:
    """A private query is here only for its clicks, and without its text."""
    useful = pl.col("public") | pl.col("document").is_not_null()
    queries = in_shards(rows, "query", lambda shard: shard.filter(useful).select(*QUERY, "public").unique())
    if queries.is_empty():
        return None
    queries = (
        queries.with_columns(key=pl.Series(keys(queries["query"])), number=pl.col("tenant").rank("dense") - 1)
        .sort("tenant", "key")
        .with_row_index("row")
    )
    worth = {
        name: pl.col("weight") * recency(rows, days)
        for name, days in (("lasting", half_life), ("lately", LATELY * half_life))
    }

    def clicks_of(shard: pl.DataFrame) -> pl.DataFrame:
        return once_per_person(shard.drop_nulls("document"), "document").select(*QUERY, "document", **worth)

    clicks = (
        in_shards(rows, "query", clicks_of)
        .join(queries.select(*QUERY, "row", "number"), QUERY, maintain_order="left")
        .drop(QUERY)
        .with_columns(clicked=pl.col("number").cast(pl.Int64) * 2**32 + pl.col("document"))
    )
    lasting, lately = (
        _matrix(clicks, len(queries), clicks["document"], name) for name in ("lasting", "lately")
    )
    spans = queries.group_by("tenant").agg(
        pl.col("number").first(), start=pl.col("row").min(), end=pl.col("row").max() + 1
    )
    return PastQueries(
        {tenant: (number, start, end) for tenant, number, start, end in spans.sort("tenant").iter_rows()},
        queries["key"].to_numpy(),
        Strings.of(text if public else "" for text, public in queries.select("query", "public").iter_rows()),
        VectorIndex.of(thoughts(queries["query"].to_list())),
        _rewrites(
            rows, queries, _matrix(clicks, len(queries), clicks["clicked"].rank("dense") - 1, "lasting")
        ),
        Links.of(normalize(lasting, "l1"), MOST_LINKS),
        Links.of(normalize(lately, "l1"), MOST_LINKS),
        lasting.sum(1).astype(np.float32),
        _clicked(clicks, len(queries), len(spans)),
    )


def _matrix(clicks: pl.DataFrame, queries: int, columns: pl.Series, amount: str) -> Any:
    places = (clicks["row"].to_numpy(), columns.to_numpy())
    width = int(places[1].max(initial=0)) + 1
    return sparse.csr_array((clicks[amount].to_numpy().clip(1e-30), places), shape=(queries, width))


def _clicked(clicks: pl.DataFrame, queries: int, tenants: int) -> Clicked:
    totals = (
        clicks.group_by("clicked", "number")
        .agg(pl.col("lasting", "lately").sum().log1p())
        .with_columns(pl.col("lasting", "lately") / pl.col("lasting").max().over("number").clip(1))
        .sort("clicked")
    )
    by_query = normalize(_matrix(clicks, queries, clicks["clicked"].rank("dense") - 1, "lasting"))
    return Clicked(
        totals["clicked"].to_numpy(),
        Links.of(by_query.T.tocsr(), MOST_LINKS),
        totals["lasting"].to_numpy().astype(np.float32),
        totals["lately"].to_numpy().astype(np.float32),
        favourites=Links.of(
            _matrix(clicks.with_columns(row="number"), tenants, clicks["document"], "lately"), FAVOURITES
        ),
    )


def _rewrites(rows: pl.DataFrame, queries: pl.DataFrame, clicks: Any) -> Links:
    """To public queries with much the same clicks and more of them, and to what people typed next."""
    totals, directions = clicks.sum(1), normalize(clicks)
    # Only a document's strongest queries are compared, so that a popular one costs no more than another.
    leading = Links.of(clicks.multiply(queries["public"].to_numpy()[:, None]).T.tocsr(), 2 * REWRITES)
    favourites = Links.of(clicks, 2)
    sources, at = favourites.positions(np.arange(len(queries)))
    which, at = leading.positions(favourites.items[at])
    sources, targets = sources[which], leading.items[at]
    better = (totals[targets] > totals[sources]) & queries["public"].to_numpy()[targets]
    sources, targets = np.divmod(np.unique(sources[better] * len(queries) + targets[better]), len(queries))
    likeness = _products(directions, sources, targets) * totals[targets] / (totals[targets] + 1)
    alike = pl.DataFrame({"row": sources, "target": targets, "strength": likeness})
    alike = alike.filter(likeness > LEAST_LIKENESS)
    places = queries.select(*QUERY, "public", row=pl.col("row").cast(pl.Int64))
    retyped = (
        reformulations(rows)
        .filter(pl.col("people") > 1)
        .join(places, left_on=("tenant", "source"), right_on=QUERY)
        .join(places.filter("public"), left_on=("tenant", "target"), right_on=QUERY, suffix="_target")
        .select(
            "row", target="row_target", strength=pl.col("people") / (pl.col("people").sum().over("row") + 1)
        )
    )
    edges = (
        pl.concat([alike, retyped], how="vertical_relaxed")
        .group_by("row", "target")
        .agg(pl.col("strength").max())
    )
    matrix = (edges["strength"].to_numpy(), (edges["row"].to_numpy(), edges["target"].to_numpy()))
    return Links.of(sparse.csr_array(matrix, shape=(len(queries), len(queries))), REWRITES)


def _products(matrix: Any, sources: Ints, targets: Ints) -> Floats:
    """Dot products of pairs of rows. Only the source's entries are walked: a popular target has many."""
    matrix = matrix.sorted_indices()
    entries, width = Ragged(matrix.indptr, matrix.indices), matrix.shape[1]
    cells = np.arange(len(entries)).repeat(np.diff(matrix.indptr)) * width + matrix.indices
    products = np.zeros(len(sources))
    for start in range(0, len(sources), PAIRS_AT_ONCE):
        some = slice(start, start + PAIRS_AT_ONCE)
        pair, at = entries.positions(sources[some])
        theirs = values_for(targets[some][pair] * width + entries.items[at], cells, matrix.data)
        products[some] = np.bincount(pair, matrix.data[at] * theirs, len(sources[some]))
    return products
