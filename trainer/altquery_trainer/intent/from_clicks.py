"""Examples for the intent model, from the categories of clicked documents."""

from collections.abc import Sequence

import polars as pl

from altquery_trainer.clean.people import once_per_person
from altquery_trainer.index.snapshot import Document
from altquery_trainer.shards import in_shards

MOST_CATEGORIES = 1000


def clicked_categories(rows: pl.DataFrame, documents: Sequence[Document]) -> pl.DataFrame:
    """Query, intent and weight."""
    categories = pl.DataFrame(
        [
            (row, category)
            for row, document in enumerate(documents)
            for category in document.categories
            if category
        ],
        {"document": pl.Int32, "intent": pl.String},
        orient="row",
    )

    def by_category(shard: pl.DataFrame) -> pl.DataFrame:
        return (
            once_per_person(shard, "document")
            .join(categories, "document", maintain_order="left")
            .group_by("query", "intent", maintain_order=True)
            .agg(pl.col("weight").sum())
        )

    examples = in_shards(rows, "query", by_category)
    return examples.filter((-pl.col("weight").sum().over("intent")).rank("dense") <= MOST_CATEGORIES)
