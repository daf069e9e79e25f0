"""Builds the concept table from WordNet, the index's categories, or a file in Probase's form."""

import random
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from marisa_trie import Trie
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from altquery.bundle.strings import Strings
from altquery.errors import BadInput
from altquery.parse.words import normalise, words
from altquery.tasks.concepts import ConceptTable
from altquery_trainer.progress import say
from altquery_trainer.read import cells
from altquery_trainer.read.table import open_table
from altquery_trainer.tasks.wordnet import installed_wordnet, read_wordnet

IS_A = pl.Schema({"concept": pl.String, "instance": pl.String, "count": pl.Float64})

MAX_CONCEPTS_PER_TERM = 12
MAX_FILE_PAIRS = 300_000  # the commonest; Probase itself has tens of millions
MAX_TITLES = 50_000
MIN_CATEGORY_SHARE = 0.2  # of the titles with a term; below it the term says nothing about the category


def build_concepts(source: Path | None, categories: Sequence[tuple[str, str]] = ()) -> ConceptTable:
    """From (category, title) pairs and `source`: a Probase file, a WordNet folder or the system's."""
    source = source or installed_wordnet()
    sources = [_from_categories(categories)]
    if source:
        sources.append(read_wordnet(source) if source.is_dir() else _read_probase(source))
    elif not categories:
        say("Tasks are found without concepts. To add them, install WordNet: apt install wordnet-base")
    return concept_table(*sources)


def concept_table(*sources: pl.DataFrame) -> ConceptTable:
    """Each source has the columns of IS_A, and an equal say about a term that it knows."""
    pairs = (
        pl.concat([_shares(source) for source in (pl.DataFrame(schema=IS_A), *sources)])
        .group_by("term", "concept")
        .agg(pl.col("share").sum())
        # A concept of very many terms, such as "person", says little about any of them.
        .with_columns(
            weight=pl.col("share") * (1 + pl.col("term").n_unique() / pl.len().over("concept")).log()
        )
        .sort("weight", "concept", descending=True)
        .filter(pl.int_range(pl.len()).over("term") < MAX_CONCEPTS_PER_TERM)
        .with_columns(pl.col("weight") / pl.col("weight").pow(2).sum().over("term").sqrt())
    )
    distinct = pairs["term"].unique().sort().to_list()
    terms, names = Trie(distinct), pairs["concept"].unique().sort()
    key_ids = np.array([terms[term] for term in distinct], np.int32)
    rows, columns = (
        (pairs[name].rank("dense") - 1).to_numpy().astype(np.int32) for name in ("term", "concept")
    )
    weights = pairs["weight"].to_numpy().astype(np.float32)
    return ConceptTable(
        terms, Strings.of(names), csr_array((weights, (key_ids[rows], columns)), (len(terms), len(names)))
    )


def _shares(source: pl.DataFrame) -> pl.DataFrame:
    instances = source["instance"].unique()
    terms = pl.Series([" ".join(words(normalise(instance))) for instance in instances], dtype=pl.String)
    return (
        source.join(pl.DataFrame({"instance": instances, "term": terms}), on="instance")
        # In a query "in" is no inch and "who" no organisation. Two bytes are seldom a word of any language.
        .filter(pl.col("term").str.len_bytes() > 2, ~pl.col("term").is_in(list(ENGLISH_STOP_WORDS)))
        .select("term", "concept", share=pl.col("count") / pl.col("count").sum().over("term"))
    )


def _read_probase(path: Path) -> pl.DataFrame:
    with open_table(path, "utf-8", lambda names: 0) as table:
        if len(table.names) < len(IS_A):
            raise BadInput(f"{path} must have three columns, in this order: concept, instance, count.")
        first_line = dict(zip(IS_A, table.names, strict=False))
        rows, _ = table.select(first_line)
    # Probase has no header, so the first line may be a pair. A header falls out: its count is no number.
    pairs = pl.concat([pl.DataFrame([first_line]), rows]).with_columns(count=cells.amount(pl.col("count")))
    pairs = pairs.drop_nulls().filter(pl.col("count") > 0)
    if pairs.is_empty():
        raise BadInput(f"{path} has no is-a pair. Its third column must be a count above 0.")
    return pairs.sort("count", descending=True, maintain_order=True).head(MAX_FILE_PAIRS)


def _from_categories(categories: Sequence[tuple[str, str]]) -> pl.DataFrame:
    """A title's words, and its pairs of words that recur, are instances of its category."""
    rows = []
    for category, title in random.Random(0).sample(categories, min(len(categories), MAX_TITLES)):
        parts = words(normalise(title))
        rows.append((category, [*parts, *map(" ".join, pairwise(parts))]))
    count = pl.col("count")
    return (
        pl.DataFrame(rows, {"concept": pl.String, "instance": pl.List(pl.String)}, orient="row")
        .explode("instance")
        .drop_nulls()
        .group_by("concept", "instance")
        .agg(count=pl.len().cast(pl.Float64))
        .filter(count >= MIN_CATEGORY_SHARE * count.sum().over("instance"))
        .filter((count > 1) | ~pl.col("instance").str.contains(" "))
    )
