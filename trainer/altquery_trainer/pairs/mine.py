"""Every strategy's pairs, weighted and put together."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from altquery_trainer.clean.people import QUERY, once_per_person
from altquery_trainer.index.snapshot import Document
from altquery_trainer.pairs.noise import mistype
from altquery_trainer.pairs.sessions import reformulations
from altquery_trainer.pairs.shared import sharing, sharing_terms, with_synonyms
from altquery_trainer.shards import in_shards

# How much of the training each strategy gets, unless it has too few pairs to fill it.
SHARES = {
    "clicked titles": 1.0,
    "top titles": 0.5,
    "shared clicks": 0.25,
    "shared results": 0.1,
    "reformulations": 0.15,
    "shared terms": 0.03,
    "synonyms": 0.1,
    "documents": 0.3,
    "repeats": 0.03,
}
ENOUGH_PAIRS = 300
MOST_PAIRS = 250_000  # of a strategy: more than the models draw from it
TYPO_SHARE = 0.5
MOST_TYPOS = 150_000


@dataclass(frozen=True)
class PairMiner:
    """What stays the same whichever rows of the log are mined."""

    documents: Sequence[Document]
    made_up: pl.DataFrame  # source, document
    top_results: pl.DataFrame  # tenant, query, document: for queries with no click
    synonyms: Mapping[str, Sequence[str]]
    seed: int

    def mine(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Strategy, source, target, weight, origin (the source without typos) and text (the whole target)."""
        rows = rows.with_columns(pl.col("weight") * pl.col("recency"))
        queries = self._thinned(in_shards(rows, "query", _query_weights))
        clicks = in_shards(rows, "query", _click_weights)
        results = self.top_results.join(queries, QUERY, maintain_order="left")
        # Functions, so that one strategy's pairs are thinned before the next one's are found.
        strategies: dict[str, Callable[[], pl.DataFrame]] = {
            "clicked titles": lambda: self._to_documents(clicks.rename({"query": "source"})),
            "top titles": lambda: self._to_documents(results.rename({"query": "source"})),
            "shared clicks": lambda: sharing(clicks, self.seed),
            "shared results": lambda: sharing(results.rename({"document": "group"}), self.seed),
            "reformulations": lambda: reformulations(rows).with_columns(weight=_damped(pl.col("people"))),
            "shared terms": lambda: sharing_terms(queries, self.synonyms, self.seed),
            "synonyms": lambda: with_synonyms(queries, self.synonyms),
            "documents": lambda: self._to_documents(self.made_up.with_columns(weight=1.0)),
            "repeats": lambda: queries.select("weight", source="query", target="query"),
        }
        pairs = pl.concat(_weighted(name, self._thinned(find())) for name, find in strategies.items())
        return pl.concat([pairs, self._with_typos(pairs)])

    def _thinned(self, table: pl.DataFrame) -> pl.DataFrame:
        """Priority sampling: heavy rows all stay, and a light one that stays weighs for those left out."""
        if len(table) <= MOST_PAIRS:
            return table
        priority = table["weight"].to_numpy() / (1 - np.random.default_rng(self.seed).random(len(table)))
        bar = np.partition(priority, -MOST_PAIRS - 1)[-MOST_PAIRS - 1]
        return table.filter(priority > bar).with_columns(pl.col("weight").clip(bar))

    def _to_documents(self, pairs: pl.DataFrame) -> pl.DataFrame:
        pairs = self._thinned(pairs.drop_nulls("document"))
        rows = pairs["document"].unique()
        texts = pl.DataFrame(
            [(row, self.documents[row].heading, self.documents[row].summary) for row in rows],
            {"document": rows.dtype, "target": pl.String, "text": pl.String},
            orient="row",
        )
        return pairs.join(texts, "document", maintain_order="left").filter(pl.col("target") != "")

    def _with_typos(self, pairs: pl.DataFrame) -> pl.DataFrame:
        rng = random.Random(self.seed)
        copies = max(1, min(3, MOST_TYPOS // max(len(pairs), 1)))
        chosen = pl.concat([pairs] * copies).sample(min(copies * len(pairs), MOST_TYPOS), seed=self.seed)
        return chosen.with_columns(
            strategy=pl.lit("typos"),
            source=pl.Series([mistype(source, rng) for source in chosen["source"]], dtype=pl.String),
            weight=pl.col("weight") * TYPO_SHARE * len(pairs) / max(len(chosen), 1),
        )


def _query_weights(rows: pl.DataFrame) -> pl.DataFrame:
    return once_per_person(rows).group_by(QUERY, maintain_order=True).agg(_damped(pl.col("weight").sum()))


def _click_weights(rows: pl.DataFrame) -> pl.DataFrame:
    total = pl.col("weight").sum().over(QUERY)
    return (
        once_per_person(rows, "doc_id", "url")
        .group_by(*QUERY, "document", group=pl.coalesce("doc_id", "url"), maintain_order=True)
        .agg(pl.col("weight").sum())
        .drop_nulls("group")
        .with_columns(pl.col("weight") / total * _damped(total))
    )


def _damped(amount: pl.Expr) -> pl.Expr:
    """A popular query counts for more, but does not drown the rare ones."""
    return (amount + 1.5).log(2)


def _weighted(strategy: str, pairs: pl.DataFrame) -> pl.DataFrame:
    share = SHARES[strategy] * min(len(pairs) / ENOUGH_PAIRS, 1)
    return pairs.filter(pl.col("weight") > 0).select(
        "source",
        "target",
        weight=share * pl.col("weight") / pl.col("weight").sum(),
        strategy=pl.lit(strategy),
        origin="source",
        text="text" if "text" in pairs.columns else "target",
    )
