"""From everything that was found, and a mix of weights, to a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from altquery.arrays import Floats
from altquery.bundle.weights import Mix
from altquery.compose.plan import CONFIDENT, Boost, Category, Clause, Plan
from altquery.propose.candidates import Candidates
from altquery.propose.gather import Vetted
from altquery.propose.source import RULES
from altquery.understand.intent import Intent

TASK_WEIGHT = 0.1
CATEGORY_WEIGHT = 0.2
ASPECTS_WEIGHT = 4.0  # the caller's own word outweighs every guess
LEAST_WEIGHT = 0.01
EXACT_BOOSTS = 16  # the best documents get a clause each
BOOST_LEVELS = 8  # the others share this many


@dataclass(frozen=True)
class Draft:
    alternatives: Sequence[Vetted] = ()
    related: Sequence[Clause] = ()
    task: Sequence[str] = ()
    candidates: Candidates | None = None
    intent: Intent | None = None
    scale: float = 1.0  # the best first result's score
    caution: float = 1.0  # on all added text but corrections
    currency: float = 1.0  # on everything: low when the query is about something newer than the bundle

    def strength(self, vetted: Vetted) -> float:
        """An alternative's weight, before its source's."""
        damping = 1.0 if vetted.alternative.corrects else self.caution * vetted.brevity
        return vetted.confidence * self.currency * damping


def weigh(draft: Draft, mix: Mix) -> Plan:
    feedback = mix.clauses.get("feedback", 0.0) * draft.caution * draft.currency
    clauses = [
        *_alternatives(draft, mix),
        *(replace(clause, weight=round(clause.weight * feedback, 4)) for clause in draft.related),
        *(Clause(text, "task", 1.0, TASK_WEIGHT, "related") for text in draft.task),
    ]
    intent = draft.intent
    return Plan(
        tuple(clause for clause in clauses if clause.weight > 0),
        _boosts(draft, draft.candidates, mix) if draft.candidates and draft.candidates.ids else (),
        Category(intent.label, CATEGORY_WEIGHT * intent.confidence * draft.scale) if intent else None,
    )


def _alternatives(draft: Draft, mix: Mix) -> list[Clause]:
    """A text that several sources gave is one clause, under the name of the one that counts most."""
    clauses = [
        Clause(v.alternative.text, source, v.confidence, weight)
        for v in draft.alternatives
        for source in [v.alternative.source]
        for weight in [v.confidence if source == RULES else draft.strength(v) * mix.clauses.get(source, 0.0)]
    ]
    clauses = [clause for clause in clauses if clause.weight or clause.confidence >= CONFIDENT]
    merged: dict[str, Clause] = {}
    for clause in sorted(clauses, key=lambda clause: (-clause.weight, clause.text, clause.source)):
        if kept := merged.get(clause.text):
            clause = Clause(
                kept.text, kept.source, max(kept.confidence, clause.confidence), kept.weight + clause.weight
            )
        merged[clause.text] = clause
    return [replace(clause, weight=round(max(clause.weight, LEAST_WEIGHT), 4)) for clause in merged.values()]


def _boosts(draft: Draft, candidates: Candidates, mix: Mix) -> tuple[Boost, ...]:
    lifts = np.zeros(len(candidates.ids))
    for source, features in candidates.features.items():
        for name, weight in mix.features.get(source, {}).items():
            lifts += weight * features[name]
    lifts = draft.currency * lifts + ASPECTS_WEIGHT * candidates.aspects
    lifts[candidates.other_numbers] = lifts[candidates.other_numbers].clip(max=lifts[0])

    first = len(candidates.scores)
    totals = lifts + np.append(candidates.scores, np.zeros(len(lifts) - first))
    kept = (totals >= totals.max() - mix.reach) | (np.arange(len(lifts)) < first)
    # With no first results, even the weakest nominee needs a score above zero to be a match.
    lifts -= lifts[kept].min() - (0 if first else LEAST_WEIGHT)
    order = [row for row in np.argsort(-totals, kind="stable").tolist() if kept[row]]
    ids, lifted = [candidates.ids[row] for row in order], lifts[order]
    if candidates.newcomers and first:
        # No click can speak for a new document, so it is lifted as its peers in the first results are.
        peers = np.interp(list(candidates.newcomers.values()), candidates.scores[::-1], lifts[:first][::-1])
        ids, lifted = [*ids, *candidates.newcomers], np.append(lifted, peers)
    return _grouped(ids, draft.scale * lifted)


def _grouped(ids: list[str], weights: Floats) -> tuple[Boost, ...]:
    if len(weights) > EXACT_BOOSTS and (step := weights[EXACT_BOOSTS:].max() / BOOST_LEVELS):
        weights[EXACT_BOOSTS:] = (weights[EXACT_BOOSTS:] / step).round() * step
    groups: dict[float, list[str]] = {}
    for key, weight in zip(ids, weights.tolist(), strict=True):
        if weight > 0:
            groups.setdefault(weight, []).append(key)
    return tuple(
        Boost(tuple(groups[weight]), float(f"{weight:.4g}")) for weight in sorted(groups, reverse=True)
    )
