"""Tasks in a log too long to compare every pair of a history in: only steps to the next query are judged."""

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from altquery.arrays import Array
from altquery.tasks.concepts import concepts_of, cosine
from altquery.tasks.features import edited_text, gram_sets, pair_features
from altquery.tasks.history import compared_words
from altquery.tasks.model import TaskModel, probabilities
from altquery_trainer.pairs.sessions import WINDOW
from altquery_trainer.progress import track
from altquery_trainer.read.rows import CLICKED
from altquery_trainer.shards import in_shards
from altquery_trainer.tasks.histories import Encode

MOST_STEPS = 300_000  # different ones; those taken most often are judged
STEPS_AT_ONCE = 2000

_STEP = ("source", "target")


def link_steps(model: TaskModel, rows: pl.DataFrame, encode: Encode) -> pl.Series:
    """Task numbers for a log in order of person and time. Only possible reformulations are joined."""
    steps = _steps(rows)
    distinct = in_shards(steps, "source", _distinct)
    # By the hash, so that the rarest steps are a fair sample.
    chosen = distinct.top_k(MOST_STEPS, by=["taken", pl.struct(_STEP).hash()]).sort(_STEP)
    batches = track(list(chosen.iter_slices(STEPS_AT_ONCE)), "tasks")
    same_task = np.concatenate([np.zeros(0, bool), *(_judge(model, some, encode) for some in batches)])
    linked = steps.join(chosen.filter(same_task), _STEP, "semi")["row"]
    starts = pl.repeat(True, len(rows), eager=True).scatter(linked, False)
    return starts.cum_sum().cast(pl.Int64).alias("task")


def _steps(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row that follows, soon after, the same person's other query with no click."""
    who, tenant, query = pl.coalesce("user", "session"), pl.col("tenant"), pl.col("query")
    waited = pl.col("time").diff()
    is_step = (
        (who == who.shift())
        & (tenant == tenant.shift())
        & (query != query.shift())
        & ~CLICKED.shift()
        & (waited <= WINDOW).fill_null(True)
    )
    seconds = waited.dt.total_microseconds() / 1e6
    steps = (
        rows.lazy()
        .with_row_index("row")
        .select("row", is_step.alias("kept"), seconds=seconds, source=query.shift(), target=query)
    )
    return steps.filter("kept").drop("kept").collect(engine="streaming")


def _distinct(steps: pl.DataFrame) -> pl.DataFrame:
    return steps.group_by(_STEP).agg(pl.col("seconds").median(), taken=pl.len())


def _judge(model: TaskModel, steps: pl.DataFrame, encode: Encode) -> Array:
    """Whether `segment` would join each step's two queries, were they a whole history."""
    ends = pl.concat([steps["source"], steps["target"]])
    texts = ends.unique().sort().to_list()
    left, right = (ends.rank("dense").to_numpy() - 1).reshape(2, -1)
    pairs = list(zip(left.tolist(), right.tolist(), strict=True))
    words = list(map(compared_words, texts))
    kinds, vectors = gram_sets(words), encode(texts)
    sizes = np.array([list(map(len, sets)) for sets in kinds], np.float32).clip(1)
    spaced = np.array(list(map(edited_text, words)), object)
    concepts = [concepts_of(model.concepts, text) for text in words]
    seconds = steps["seconds"].to_numpy()
    features = pair_features(
        np.array([[len(sets[one] & sets[other]) for one, other in pairs] for sets in kinds], np.float32),
        (sizes[:, left], sizes[:, right]),
        edits=cpdist(spaced[left], spaced[right], scorer=Levenshtein.normalized_similarity),
        seconds=seconds,
        steps=np.ones(len(pairs)),
        concepts=np.array([cosine(concepts[one], concepts[other]) for one, other in pairs]),
        thoughts=(vectors[left] * vectors[right]).sum(1),
    )
    return probabilities(model, features, seconds) > model.threshold
