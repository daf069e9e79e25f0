"""Every source, and what it counts for until a log says otherwise. A new source is one more line here."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from altquery.bundle.weights import Mix
from altquery.propose import (
    aspects,
    co_clicks,
    generators,
    identifiers,
    neighbours,
    past_queries,
    popularity,
    rules,
    similarity,
    spelling,
)
from altquery.propose.context import Context, Findings
from altquery.propose.source import RULES, Alternative, Evidence


@dataclass(frozen=True)
class Source:
    alternatives: Callable[[Context], AsyncIterator[Alternative]] | None = None
    weight: float = 0.0  # of a fully confident alternative
    evidence: Callable[[Findings], Evidence | None] | None = None
    features: dict[str, float] = field(default_factory=dict)  # their weights; one that is not here has 0
    always: bool = False  # runs in Search whatever its weight
    slow: bool = False  # runs in Search only where it is measured to help enough


SOURCES = {
    RULES: Source(rules.alternatives, always=True),
    "spelling": Source(spelling.alternatives, 2.0),
    # Clicks may rank as well, but only words reach documents that are newer than the bundle.
    "past_queries": Source(past_queries.alternatives, 0.3, always=True),
    "char_lstm": Source(generators.char_lstm, slow=True),
    "seq2seq": Source(generators.seq2seq, slow=True),
    "neighbours": Source(neighbours.alternatives, 0.2, neighbours.clicks, {"log_share": 0.8}),
    "clicks": Source(evidence=past_queries.clicks, features={"log_share": 1.0}),
    "identifiers": Source(evidence=identifiers.evidence, features={"named": 4.0}),
    "co_clicks": Source(evidence=co_clicks.evidence, features={"walk": 0.1}),
    "popularity": Source(evidence=popularity.evidence, features={"lately": 0.2}),
    "thought": Source(evidence=similarity.thought, features={"cosine": 0.3}),
    "topic": Source(evidence=similarity.topic, features={"cosine": 1.5}, slow=True),
    "aspects": Source(evidence=aspects.evidence, features={"aspects": 0.35, "all_terms": 0.3, "length": 0.2}),
    "feedback": Source(weight=0.9, slow=True),  # its words come from `feedback.related`
}

ALWAYS = frozenset(name for name, source in SOURCES.items() if source.always)
SLOW = frozenset(name for name, source in SOURCES.items() if source.slow)
DEFAULT_MIX = Mix(
    {name: source.weight for name, source in SOURCES.items() if source.weight},
    {name: source.features for name, source in SOURCES.items() if source.features},
)
