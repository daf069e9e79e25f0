"""Words that no document has, yet are no mistakes: `couch` is not a slip for `pouch`."""

from collections import defaultdict

import numpy as np
import polars as pl

from altquery.bundle.documents import Documents
from altquery.bundle.keys import KeySet, keys
from altquery.parse.words import words
from altquery.spell.correct import corrections
from altquery.spell.table import SpellingTable
from altquery_trainer.shards import in_shards

FEWEST_CLICKS = 3
MOST_CLICKS = 50
CONFIRMING_SHARE = 0.25


def find_real_words(rows: pl.DataFrame, documents: Documents, table: SpellingTable) -> KeySet:
    """Those for which people click documents that lack the correction."""
    vocabulary = documents.vocabulary
    clicked: defaultdict[str, list[int]] = defaultdict(list)
    by_query = in_shards(rows.select("query", "document"), "query", _latest_clicks)
    for query, found in by_query.iter_rows():
        for word in words(query):
            if len(clicked[word]) < MOST_CLICKS:
                clicked[word] += found
    real = []
    for word, found in clicked.items():
        if len(found) >= FEWEST_CLICKS and vocabulary.term(word) is None:
            offered = [each for fix in corrections(table, word, lambda _: False) for each in words(fix.text)]
            holders = documents.matches(np.array(found), np.unique(vocabulary.content(offered)))[0]
            if len(np.unique(holders)) < CONFIRMING_SHARE * len(found):
                real.append(word)
    return KeySet.of([keys(real)])


def _latest_clicks(rows: pl.DataFrame) -> pl.DataFrame:
    by_query = rows.drop_nulls("document").group_by("query", maintain_order=True)
    return by_query.agg(pl.col("document").tail(MOST_CLICKS))
