"""Labelled queries, one row for each distinct query, and their split."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from altquery.arrays import Floats, Ints
from altquery.errors import BadInput
from altquery.parse.words import normalise, words
from altquery.understand.intent_grams import MAX_CHARACTERS

MAX_QUERIES = 100_000  # the heaviest are kept


@dataclass(frozen=True)
class Examples:
    queries: list[str]
    labels: list[str]
    shares: csr_array  # [queries, labels + 1]; a row sums to 1, and the last column is "out of scope"
    weights: Floats  # [queries], with a mean of 1

    @property
    def classes(self) -> Ints:
        """Each query's heaviest column."""
        return np.ravel(self.shares.argmax(axis=1))


def gather(examples: pl.DataFrame) -> Examples:
    """From rows of query, intent (null when out of scope) and weight."""
    texts = [normalise((query or "")[:MAX_CHARACTERS]) for query in examples["query"]]
    rows = (
        examples.select(
            pl.col("intent").cast(pl.String),
            pl.col("weight").cast(pl.Float64),
            query=pl.Series(texts, dtype=pl.String),
        )
        .filter(pl.Series([bool(words(text)) for text in texts], dtype=pl.Boolean), pl.col("weight") > 0)
        .with_columns(total=pl.col("weight").sum().over("query"))
    )
    queries = rows.select("query", "total").unique("query").sort("total", "query", descending=True)
    queries = queries.head(MAX_QUERIES).with_row_index("row")
    rows = rows.join(queries.drop("total"), on="query", maintain_order="left")
    labels = rows["intent"].drop_nulls().unique().sort().to_list()
    if not labels:
        raise BadInput(
            "No query has an intent to learn from. Give --intents rows with a query and an intent."
        )
    columns = rows["intent"].cast(pl.Enum(labels)).to_physical().cast(pl.Int32).fill_null(len(labels))
    shares = csr_array(
        ((rows["weight"] / rows["total"]).to_numpy(), (rows["row"].to_numpy(), columns.to_numpy())),
        shape=(len(queries), len(labels) + 1),
        dtype=np.float32,
    )
    # A popular query counts for more, but cannot drown the rest.
    weights = np.log1p(queries["total"].to_numpy()).astype(np.float32)
    return Examples(queries["query"].to_list(), labels, shares, weights / weights.mean())


def split(examples: Examples, share: float, seed: int) -> tuple[Ints, Ints]:
    """Rows to train on and rows to hold out. Each class gives up its share, but never its last query."""
    rows = np.random.default_rng(seed).permutation(len(examples.queries))
    place = pl.int_range(1, pl.len() + 1)
    held = pl.DataFrame({"class": examples.classes[rows]}).select(
        (place < share * pl.len() + 0.5).over("class")
    )
    mask = held.to_series().to_numpy()
    return rows[~mask], rows[mask]
