"""How much each source counts."""

from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Mix:
    """In units of the best first result's score. A source that is not here does not run."""

    clauses: dict[str, float]  # by source of text
    features: dict[str, dict[str, float]]  # by source of evidence about documents, then by feature
    reach: float = 4.0  # a document further behind the best than this is not added to the matches

    @property
    def sources(self) -> set[str]:
        return self.clauses.keys() | self.features.keys()

    @property
    def needs_feedback_set(self) -> bool:
        return "feedback" in self.clauses or "topic" in self.features

    def without(self, sources: Collection[str]) -> "Mix":
        return Mix(
            {source: weight for source, weight in self.clauses.items() if source not in sources},
            {source: weights for source, weights in self.features.items() if source not in sources},
            self.reach,
        )


@dataclass(frozen=True)
class Mixes:
    seen: Mix  # for a query that was clicked in the log
    unseen: Mix

    def without(self, sources: Collection[str]) -> "Mixes":
        return Mixes(self.seen.without(sources), self.unseen.without(sources))


@dataclass(frozen=True)
class Weights:
    serving: Mixes
    alone: dict[str, Mixes] = field(default_factory=dict)  # each source fitted by itself, for `altquery eval`
    confidence: dict[str, list[float]] = field(default_factory=dict)  # by source: logistic weights
    least_scale: float = 0.0  # a best score below this is a weak match, and counts as less than 1
    guesses: bool = False  # whether people click what is offered for a query that is like nothing known
