"""What training measured, kept in the manifest."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class LossPoint:
    step: int
    training: float
    validation: float | None


@dataclass(frozen=True)
class TrainingReport:
    counts: dict[str, int] = field(default_factory=dict)  # documents, log rows, queries
    pairs: dict[str, int] = field(default_factory=dict)  # by strategy
    losses: dict[str, list[LossPoint]] = field(default_factory=dict)  # by model
    held_out: dict[str, float] = field(default_factory=dict)  # figures on data that was not trained on
    log_end: datetime | None = None  # the newest row's time, in UTC
    log_digest: str = ""  # tells whether a log is the one that was trained on
