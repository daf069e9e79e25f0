"""Where things go in the page's plots. The template draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from altquery.bundle.report import LossPoint
from altquery_trainer.evaluate.sources import Worth

MOST_STEPS = 800


@dataclass(frozen=True)
class Scale:
    """From values to pixels."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(
            self.start + (value - self.low) / (self.high - self.low or 1) * (self.end - self.start), 1
        )


@dataclass(frozen=True)
class LossPlot:
    x: Scale
    y: Scale
    training: str  # the points of a polyline
    validation: str


def gain_outline(gains: Sequence[float], x: Scale, y: Scale, sign: int) -> str:
    """The points of a polygon with a step for each query that gained, or with `sign` -1, lost."""
    edges = np.linspace(0, len(gains), min(len(gains), MOST_STEPS) + 1).astype(int).tolist()
    points: list[tuple[float, float]] = [(0, 0)]
    for left, right in pairwise(edges):
        height = sign * max(sign * gains[(left + right) // 2], 0)
        points += [(left, height), (right, height)]
    return _points([*points, (len(gains), 0.0)], x, y)


def best_first(sources: dict[str, Worth]) -> list[tuple[str, Worth]]:
    return sorted(sources.items(), key=lambda entry: -entry[1].alone.change if entry[1].alone else 0)


def worth_scale(worth: Sequence[Worth], start: float, end: float) -> Scale:
    """Spans zero, each source's gain alone, and what leaving it out costs."""
    values = [each.alone.change for each in worth if each.alone]
    values += [-each.left_out.change for each in worth if each.left_out]
    return Scale(min(0, *values), max(0.01, *values), start, end)


def loss_plot(curve: Sequence[LossPoint], left: float, right: float, top: float, bottom: float) -> LossPlot:
    training = [(point.step, point.training) for point in curve]
    validation = [(point.step, point.validation) for point in curve if point.validation is not None]
    x = Scale(0, curve[-1].step, left, right)
    y = Scale(0, max(loss for _, loss in training + validation), bottom, top)
    return LossPlot(x, y, _points(training, x, y), _points(validation, x, y))


def _points(points: Sequence[tuple[float, float]], x: Scale, y: Scale) -> str:
    return " ".join(f"{x(across)},{y(up)}" for across, up in points)
