"""Sets searches aside, to be asked again of models that never saw them."""

from dataclasses import dataclass

import polars as pl

from altquery_trainer.clean.people import QUERY, once_per_person
from altquery_trainer.shards import in_shards

SHARE = 0.25
MOST_QUERIES = 2000


@dataclass(frozen=True)
class Case:
    tenant: str
    query: str
    clicks: dict[int, float]  # by document


def hold_out(rows: pl.DataFrame, seed: int, share: float = SHARE) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows to train on, and the others: the latest, where there is time."""
    if rows["time"].count() > len(rows) / 2 and rows["time"].n_unique() > 1:
        later = (pl.col("time") > pl.col("time").quantile(1 - share, "lower")).fill_null(False)
        if rows.select(later.any()).item():
            return rows.filter(~later), rows.filter(later)
    queries = rows.select(QUERY).unique().sort(QUERY)
    chosen = queries.sample(min(round(share * len(queries)), MOST_QUERIES // 2), seed=seed)
    held = pl.struct(QUERY).is_in(chosen.to_struct().implode())
    # A log that lists each clicked pair once says nothing of how often a click comes again.
    clicks = pl.struct(*QUERY, "document").hash().filter(pl.col("document").is_not_null())
    if rows.select(clicks.is_duplicated().mean() > 0.3).item():
        held |= pl.int_range(pl.len()).shuffle(seed) < share * pl.len()
    return rows.filter(~held), rows.filter(held)


def cases(rows: pl.DataFrame, seed: int) -> list[Case]:
    clicks = in_shards(rows, "query", _clicks_by_query)
    return [
        Case(tenant, query, dict(zip(documents, weights, strict=True)))
        for tenant, query, documents, weights in clicks.sample(
            min(len(clicks), MOST_QUERIES), seed=seed
        ).iter_rows()
    ]


def _clicks_by_query(rows: pl.DataFrame) -> pl.DataFrame:
    return (
        once_per_person(rows.drop_nulls("document"), "document")
        .group_by(*QUERY, "document", maintain_order=True)
        .agg(pl.col("weight").sum())
        .filter(pl.col("weight") > 0)
        .group_by(QUERY, maintain_order=True)
        .agg("document", "weight")
    )
