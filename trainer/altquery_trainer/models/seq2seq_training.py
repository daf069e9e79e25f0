"""Trains the seq2seq decoder on top of a frozen encoder."""

import math
from collections.abc import Container
from pathlib import Path

import polars as pl
import torch

from altquery.bundle.report import LossPoint
from altquery.bundle.strings import Strings
from altquery.decode.layout import BeamShape
from altquery.decode.lexicon import Lexicon
from altquery.errors import BadInput
from altquery.hosts.protocol import ExportedModel
from altquery_trainer.export.torchscript import export
from altquery_trainer.models.beam import example_search
from altquery_trainer.models.beam_cell import state_sizes
from altquery_trainer.models.loop import Schedule, fit
from altquery_trainer.models.seq2seq import SIZE, Seq2Seq, Seq2SeqDecoder
from altquery_trainer.models.seq2seq_pairs import (
    BATCH_SIZE,
    TARGET_WORDS,
    Encode,
    batch,
    endless_batches,
    frequent_words,
    sample,
    with_running_weight,
)
from altquery_trainer.settings import ModelSettings

FEWEST_STEPS, MOST_STEPS = 900, 2400
STEPS_PER_TARGET = (
    0.25  # pairs are mostly variants of a source, so distinct targets measure what there is to learn
)
VALIDATION_BATCHES = 8
LEARNING_RATE_SHARE = 0.5  # attention is unstable at the rate that suits the char-LSTM
SHAPE = BeamShape(
    width=6, length=TARGET_WORDS + 1, steps=TARGET_WORDS + 1, results=8, state=sum(state_sizes(SIZE, 1))
)


def train_seq2seq(
    pairs: pl.DataFrame,
    encode: Encode,
    settings: ModelSettings,
    folder: Path,
    vocabulary_words: Container[str],
) -> tuple[Lexicon, ExportedModel, list[LossPoint]]:
    """`pairs` has source, target and weight. A word outside `vocabulary_words` can only be copied."""
    pairs = pairs.filter(pl.col("weight") > 0)
    if pairs.is_empty():
        raise BadInput("The seq2seq model has no pair to learn from. Give a log with clicks or sessions.")
    torch.manual_seed(settings.seed)
    lexicon = Lexicon(Strings.of(frequent_words(pairs, vocabulary_words)), SHAPE)
    training, held_out = map(with_running_weight, _split(pairs, settings))
    validation = [
        batch(sample(held_out, BATCH_SIZE), lexicon, encode)
        for _ in range(min(VALIDATION_BATCHES, math.ceil(len(held_out) / BATCH_SIZE)))
    ]
    source, vectors, _ = batch(training.head(1), lexicon, encode)
    network = Seq2Seq(lexicon.first_copy, vectors.size(2))
    needed = FEWEST_STEPS + STEPS_PER_TARGET * training["target"].n_unique()
    steps = math.ceil(settings.effort * min(MOST_STEPS, needed))
    schedule = Schedule(
        steps, LEARNING_RATE_SHARE * settings.learning_rate, settings.time_budget, weight_decay=0.1
    )
    curve = fit("seq2seq", network, endless_batches(training, lexicon, encode), validation, schedule)
    example = source.int(), vectors, *example_search(SHAPE)
    return lexicon, export(Seq2SeqDecoder(network, SHAPE), example, folder), curve


def _split(pairs: pl.DataFrame, settings: ModelSettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Holds out sources from the lighter half: a popular query is too valuable to leave unlearned."""
    sources = pairs.group_by("source", maintain_order=True).agg(pl.col("weight").sum())
    light = sources.sort("weight", maintain_order=True).head(len(sources) // 2)
    chosen = light.sample(int(len(sources) * settings.validation_share), seed=settings.seed)
    return (
        pairs.join(chosen, "source", "anti", maintain_order="left"),
        pairs.join(chosen, "source", "semi", maintain_order="left"),
    )
