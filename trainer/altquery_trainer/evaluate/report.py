"""Everything that an evaluation found. Its JSON form is these fields."""

from dataclasses import dataclass, field

from altquery.bundle.report import LossPoint
from altquery_trainer.evaluate.compare import Comparison
from altquery_trainer.evaluate.drift import DriftRow
from altquery_trainer.evaluate.examples import Example
from altquery_trainer.evaluate.sources import Worth
from altquery_trainer.evaluate.suggestions import SuggestionFigures


@dataclass(frozen=True)
class Slice:
    searches: int
    judged: int  # those with a relevant document
    measures: dict[str, Comparison]  # from plain search to altquery


@dataclass(frozen=True)
class Report:
    bundle: str
    index: str
    method: list[str]  # what was scored, in sentences
    training_losses: dict[str, list[LossPoint]]  # of the bundle that was named, by model
    search: dict[str, Slice] = field(default_factory=dict)
    gains: list[float] = field(default_factory=list)  # each query's change in nDCG@10, best first
    biggest_wins: list[Example] = field(default_factory=list)
    biggest_losses: list[Example] = field(default_factory=list)
    sources: dict[str, dict[str, Worth]] = field(default_factory=dict)  # by slice, then by source
    context: dict[str, Comparison] = field(default_factory=dict)  # nDCG@10, from without it to with it
    drift: list[DriftRow] = field(default_factory=list)
    suggestions: dict[str, SuggestionFigures] = field(default_factory=dict)  # by slice
    degraded: dict[str, int] = field(default_factory=dict)  # answers, by cause
