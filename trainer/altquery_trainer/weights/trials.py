"""Runs held-out queries through the serving pipeline, and notes what each source gave each document."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from altquery.arrays import Floats
from altquery.bundle.weights import Mixes
from altquery.compose.plan import Clause
from altquery.compose.query import related_clauses, text_clause
from altquery.compose.scope import any_of
from altquery.compose.weigh import Draft
from altquery.errors import BadInput
from altquery.execute.results import logged_id
from altquery.pipeline import Pipeline, Planned
from altquery.request import Page, Request
from altquery.trace import Trace
from altquery_trainer.progress import track
from altquery_trainer.weights.held_out import Case

AT_ONCE = 4
PATIENCE = 120.0  # seconds: a busy machine must not change the weights


@dataclass(frozen=True)
class Trial:
    """Every array has a value for each of the draft's candidates. Scores are shares of the draft's scale."""

    case: Case
    seen: bool
    draft: Draft
    clicks: Floats
    original: Floats
    alternatives: Floats  # [alternatives, candidates], each at weight 1
    feedback: Floats

    def rescaled(self, least_scale: float) -> "Trial":
        factor = min(self.draft.scale / least_scale, 1.0) if least_scale else 1.0
        scores = (factor * each for each in (self.original, self.alternatives, self.feedback))
        return Trial(self.case, self.seen, self.draft, self.clicks, *scores)


async def run_trials(
    pipeline: Pipeline, cases: Sequence[Case], mixes: Mixes, description: str
) -> list[Trial]:
    trials: list[Trial | None] = []
    for start in track(range(0, len(cases), AT_ONCE), description):
        trials += await asyncio.gather(
            *(_trial(pipeline, case, mixes) for case in cases[start : start + AT_ONCE])
        )
    return [trial for trial in trials if trial]


async def _trial(pipeline: Pipeline, case: Case, mixes: Mixes) -> Trial | None:
    parts = pipeline.bundle.parts
    try:
        with Trace(PATIENCE) as trace:
            planned = await pipeline.plan(Request(case.query, tenant=case.tenant), Page(), trace, mixes)
        candidates = planned.draft.candidates
        if not parts.documents or not candidates or not candidates.ids:
            return None
        original, feedback, *alternatives = await _clause_scores(pipeline, planned, candidates.ids)
    except BadInput:  # a query that the server would refuse too
        return None
    clicks = np.array([case.clicks.get(parts.documents.ids[key], 0.0) for key in candidates.ids])
    seen = parts.past is not None and parts.past.row(case.tenant, case.query) is not None
    return Trial(
        case, seen, planned.draft, clicks, original, np.reshape(alternatives, (-1, len(clicks))), feedback
    )


async def _clause_scores(pipeline: Pipeline, planned: Planned, ids: list[str]) -> Floats:
    """As OpenSearch scores them, so that the weights fit the team's own fields and base query."""
    target, draft = planned.scope.target, planned.draft
    clauses = [
        target.base_query(planned.query.typed),
        any_of(related_clauses(target, draft.related) or [{"match_none": {}}]),
        *(text_clause(target, Clause(vetted.alternative.text, "", 1, 1)) for vetted in draft.alternatives),
    ]
    named = [{"bool": {"must": clause, "_name": str(number)}} for number, clause in enumerate(clauses)]
    body = {
        "query": {"bool": {"filter": target.having_ids(ids), "should": named}},
        **target.one_hit_each(len(ids)),
    }
    (answer,) = await pipeline.cluster.search(target.index, body, include_named_queries_score="true")
    places = {key: place for place, key in enumerate(ids)}
    scores = np.zeros((len(clauses), len(ids)), np.float32)
    for hit in answer["hits"]["hits"]:
        for number, score in hit.get("matched_queries", {}).items():
            scores[int(number), places.get(logged_id(hit, target.id_field), 0)] = score
    return scores / draft.scale
