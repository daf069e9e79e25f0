"""Trains the model of the team's own categories.

Each expert is fitted twice: without the held-out queries, which then set the experts' weights and the
abstention threshold, and again on every query.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from altquery.arrays import Floats, Ints
from altquery.bundle.report import LossPoint
from altquery.hosts.protocol import ExportedModel
from altquery.parse.words import words
from altquery.understand.intent import IntentPart
from altquery.understand.intent_grams import MAX_GRAMS
from altquery_trainer.export.torchscript import export
from altquery_trainer.intent.calibration import Calibration, calibrate
from altquery_trainer.intent.category_model import (
    Expert,
    GramExpert,
    GramModel,
    MixedModel,
    SentenceExpert,
    Whitening,
)
from altquery_trainer.intent.examples import Examples, gather, split
from altquery_trainer.intent.grams import gram_batch, gram_table, shuffled_batches
from altquery_trainer.models.loop import Batch, Schedule, fit
from altquery_trainer.models.pretrained import MAX_TOKENS, load_pretrained
from altquery_trainer.progress import say
from altquery_trainer.settings import ModelSettings

BATCH = 256
MIN_STEPS, MAX_STEPS = 80, 2000
HELD_OUT_SHARE = 0.2  # the threshold is a far quantile, so it needs more queries than early stopping does
MAX_HELD_OUT = 5000
ENOUGH_TO_JUDGE = 200  # fewer held-out queries neither stop training nor drop the sentence encoder
WORTHWHILE_GAIN = 0.03  # the share of log loss that the sentence encoder must remove to earn its time


@dataclass(frozen=True)
class _Recipe:
    name: str
    build: Callable[[Ints], Expert]  # from the rows that it will train on
    inputs: Callable[[Ints], Tensor]
    passes: int
    learning_rate: float


@dataclass(frozen=True)
class _Trial:
    recipe: _Recipe
    scores: Floats  # of the held-out queries
    curve: list[LossPoint]
    progress: float  # the share of its steps at which the held-out loss was lowest


def train_intents(
    examples: pl.DataFrame, settings: ModelSettings, folder: Path
) -> tuple[IntentPart, ExportedModel, list[LossPoint], dict[str, float]]:
    """From rows of query, intent and weight. With `pretrained` "none" it is the quick n-gram model alone."""
    data = gather(examples)
    experts = _Experts(data, settings)
    columns = len(data.labels) + 1
    table = gram_table([words(query) for query in data.queries])
    by_grams = experts.trial(
        _Recipe(
            "intent n-grams",
            lambda rows: GramExpert(table[rows], columns),
            partial(gram_batch, table),
            5,
            0.008,
        )
    )
    calibration = experts.calibrate(by_grams)
    grams = torch.zeros(1, MAX_GRAMS, dtype=torch.int32)

    if encoder := load_pretrained(settings.pretrained):
        layers = _spaced_layers(len(encoder.bert.layers))
        means = encoder.layer_means(data.queries, layers)
        whitening = Whitening(means[experts.training], torch.from_numpy(data.classes[experts.training]))
        vectors = whitening(means)
        by_sentence = experts.trial(
            _Recipe(
                "intent sentences",
                lambda _: SentenceExpert(vectors.size(1), columns),
                lambda rows: vectors[rows],
                6,
                0.0015,
            )
        )
        mixed = experts.calibrate(by_grams, by_sentence)
        if len(experts.held_out) < ENOUGH_TO_JUDGE or _is_worthwhile(mixed, calibration):
            fitted = [experts.final(by_grams), experts.final(by_sentence)]
            model: nn.Module = MixedModel(
                encoder.bert, layers, whitening, fitted, mixed.weights, *calibration.weights
            )
            exported = export(model, (grams, torch.zeros(1, MAX_TOKENS, dtype=torch.int32)), folder)
            tokenizer = np.frombuffer(encoder.tokenizer_json.encode(), np.uint8)
            part = IntentPart(data.labels, mixed.threshold, tokenizer, MAX_TOKENS)
            return part, exported, by_sentence.curve, mixed.figures
        say("The sentence encoder does not help with these intents, so the quicker n-gram model is kept.")

    model = GramModel(experts.final(by_grams), *calibration.weights)
    part = IntentPart(data.labels, calibration.threshold, np.empty(0, np.uint8), 0)
    return part, export(model, (grams,), folder), by_grams.curve, calibration.figures


def _spaced_layers(count: int) -> slice:
    """About three layers, ending at the last. Lower ones keep wording that the last has smoothed away."""
    step = max(1, count // 3)
    return slice((count - 1) % step, None, step)


def _is_worthwhile(mixed: Calibration, alone: Calibration) -> bool:
    return mixed.figures["log_loss"] < (1 - WORTHWHILE_GAIN) * alone.figures["log_loss"]


class _Experts:
    """Fits experts on one split of the examples."""

    def __init__(self, data: Examples, settings: ModelSettings) -> None:
        self._data = data
        self._settings = settings
        share = min(max(HELD_OUT_SHARE, settings.validation_share), MAX_HELD_OUT / len(data.queries))
        self.training, self.held_out = split(data, share, settings.seed)

    def trial(self, recipe: _Recipe) -> _Trial:
        checked = [self._batch(recipe, self.held_out)] if len(self.held_out) >= ENOUGH_TO_JUDGE else []
        schedule = self._schedule(recipe)
        expert, curve = self._fit(recipe, self.training, checked, schedule)
        best = min(curve, key=lambda point: point.validation or 0) if checked else curve[-1]
        with torch.no_grad():
            scores = expert(recipe.inputs(self.held_out)).double().numpy()
        return _Trial(recipe, scores, curve, best.step / schedule.steps)

    def calibrate(self, *trials: _Trial) -> Calibration:
        return calibrate(
            np.stack([trial.scores for trial in trials]), self._data.shares[self.held_out].toarray()
        )

    def final(self, trial: _Trial) -> Expert:
        schedule = self._schedule(trial.recipe)
        schedule = replace(schedule, steps=math.ceil(schedule.steps * trial.progress))
        return self._fit(trial.recipe, np.arange(len(self._data.queries)), [], schedule)[0]

    def _schedule(self, recipe: _Recipe) -> Schedule:
        steps = min(max(recipe.passes * len(self._data.queries) / BATCH, MIN_STEPS), MAX_STEPS)
        seconds = self._settings.time_budget / 4  # two experts, each fitted twice
        return Schedule(
            math.ceil(steps * self._settings.effort), recipe.learning_rate, seconds, weight_decay=0.1
        )

    def _fit(
        self, recipe: _Recipe, rows: Ints, validation: list[Batch], schedule: Schedule
    ) -> tuple[Expert, list[LossPoint]]:
        torch.manual_seed(self._settings.seed)
        expert = recipe.build(rows)
        batches = (self._batch(recipe, batch) for batch in shuffled_batches(rows, BATCH, self._settings.seed))
        return expert, fit(recipe.name, expert, batches, validation, schedule)

    def _batch(self, recipe: _Recipe, rows: Ints) -> Batch:
        shares = torch.from_numpy(self._data.shares[rows].toarray())
        return recipe.inputs(rows), shares, torch.from_numpy(self._data.weights[rows])
