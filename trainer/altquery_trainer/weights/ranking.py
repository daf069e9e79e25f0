"""Fits a mix: the weights under which the clicked documents are likeliest among their candidates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from altquery.arrays import Floats
from altquery.bundle.weights import Mix
from altquery.propose.confidence import calibrated
from altquery.propose.registry import DEFAULT_MIX
from altquery_trainer.weights.measure import ndcg
from altquery_trainer.weights.trials import Trial

Column = tuple[str, str]  # a source, and one of its features or TEXT
TEXT = ""

USUAL_SHARPNESS = 4.0  # log-odds of a click for each unit of score
LEAST_SHARPNESS = 0.5
PULL = 0.5  # toward the default mix, in held-out queries: it matters when they are few
SIGNED = {"length"}  # every other feature is evidence for a document, never against
REACH = 7.0  # log-odds behind the best document
LEAST_WEIGHT = 0.01
FEWEST_GUESSES, PAYING_SHARE = 5, 0.25  # that had the click in their top ten
_RARE = [("identifiers", "named"), ("spelling", TEXT)]  # they keep their defaults when no trial has them


@dataclass(frozen=True)
class Fitted:
    mix: Mix
    loss: float
    scores: Floats


class Ranking:
    def __init__(self, trials: Sequence[Trial], confidence: dict[str, list[float]]) -> None:
        self._trials = [trial for trial in trials if trial.clicks.any()]
        self._missed = [trial for trial in trials if not trial.clicks.any()]
        tables = [_columns(trial, confidence) for trial in self._trials]
        self.columns = sorted({*_RARE, *(column for table in tables for column in table)})
        sizes = [len(trial.clicks) for trial in self._trials]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._which = np.arange(len(sizes)).repeat(sizes)
        self._values = np.zeros((len(self.columns) + 1, sum(sizes)), np.float32)
        for start, trial, table in zip(self._starts, self._trials, tables, strict=True):
            for column, values in table.items():
                self._values[self.columns.index(column) + 1, start : start + len(values)] = values
            self._values[0, start : start + len(trial.original)] = trial.original
        self._importance = np.array([_importance(trial) for trial in self._trials])
        self._importance /= self._importance.mean()
        shares = np.concatenate([trial.clicks / trial.clicks.sum() for trial in self._trials])
        self._wanted = (shares * self._importance[self._which]).astype(np.float32)

    def fit(self, sources: Collection[str], silent: Collection[str] = ()) -> Fitted:
        """The `silent` sources give evidence, but no text."""
        columns = [(s, name) for s, name in self.columns if s in sources and (name or s not in silent)]
        values = self._values[[0, *(self.columns.index(column) + 1 for column in columns)]]
        usual = USUAL_SHARPNESS * np.array([1.0, *map(_default, columns)])

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits = weights.astype(np.float32) @ values
            logits -= np.maximum.reduceat(logits, self._starts)[self._which]
            odds = np.exp(logits)
            totals = np.add.reduceat(odds, self._starts, dtype=np.float64)
            expected = odds * (self._importance / totals).astype(np.float32)[self._which]
            misfit = self._importance @ np.log(totals) - (self._wanted * logits).sum(dtype=np.float64)
            pull = PULL * (weights - usual)
            return misfit + pull @ (weights - usual) / 2, values @ (expected - self._wanted) + pull

        bounds = [(LEAST_SHARPNESS, None), *((None if name in SIGNED else 0, None) for _, name in columns)]
        best = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
        sharpness, *weights = best.x.tolist()
        mix = _mix(
            dict(zip(columns, (weight / sharpness for weight in weights), strict=True)), REACH / sharpness
        )
        return Fitted(mix, best.fun / len(self._trials), best.x @ values)

    def quality(self, fitted: Fitted | None) -> float:
        """Mean nDCG@10 of a fit, or of the original queries alone."""
        scores = np.split(fitted.scores if fitted else self._values[0], self._starts[1:])
        found = (
            _importance(trial) * ndcg(trial, each, None if fitted else each > 0)
            for trial, each in zip(self._trials, scores, strict=True)
        )
        return sum(found) / sum(map(_importance, (*self._trials, *self._missed)))

    def guesses_pay(self, fitted: Fitted) -> bool:
        """Whether what is offered for queries that are like nothing known is often what people click."""
        scores = np.split(fitted.scores, self._starts[1:])
        right = sum(
            _is_guess(trial) and ndcg(trial, each) > 0
            for trial, each in zip(self._trials, scores, strict=True)
        )
        return right >= max(
            FEWEST_GUESSES, PAYING_SHARE * sum(map(_is_guess, (*self._trials, *self._missed)))
        )


def _is_guess(trial: Trial) -> bool:
    return trial.draft.candidates is not None and trial.draft.candidates.guess


def _importance(trial: Trial) -> float:
    """A query that comes often matters more, but one with many right answers does not."""
    return float(max(trial.case.clicks.values()) ** 0.5)


def _columns(trial: Trial, confidence: dict[str, list[float]]) -> dict[Column, Floats]:
    draft = trial.draft
    features = draft.candidates.features if draft.candidates else {}
    table = {
        (source, name): draft.currency * values
        for source in features
        for name, values in features[source].items()
    }
    if draft.related:
        table["feedback", TEXT] = draft.currency * draft.caution * trial.feedback
    for vetted, scores in zip(draft.alternatives, trial.alternatives, strict=True):
        source = vetted.alternative.source
        strength = draft.strength(
            replace(vetted, confidence=calibrated(vetted.clues, confidence.get(source)))
        )
        table[source, TEXT] = table.get((source, TEXT), 0.0) + strength * scores
    return table


def _default(column: Column) -> float:
    source, name = column
    return (
        DEFAULT_MIX.features.get(source, {}).get(name, 0.0) if name else DEFAULT_MIX.clauses.get(source, 0.0)
    )


def _mix(weights: dict[Column, float], reach: float) -> Mix:
    mix = Mix({}, {}, round(reach, 3))
    for (source, name), weight in weights.items():
        if abs(weight) >= LEAST_WEIGHT:
            (mix.features.setdefault(source, {}) if name else mix.clauses)[name or source] = round(weight, 3)
    return mix
