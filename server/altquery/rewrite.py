"""Rewrite: a plan, handed back as a query."""

from dataclasses import dataclass, replace

from altquery.compose.query import compose
from altquery.execute.cluster import Json
from altquery.pipeline import Pipeline, Planned
from altquery.planning import first_plan, late_check, only_admitted, still_holds, to_keep
from altquery.request import Page, Request
from altquery.trace import Trace
from altquery.vet.admission import Admitted


@dataclass(frozen=True)
class Rewritten:
    planned: Planned  # holds only what the caller may see
    request: Request
    trace: Trace
    bundle_id: str

    @property
    def query(self) -> Json:
        return compose(self.request, self.planned.query, self.planned.scope, self.planned.plan)


async def rewrite(pipeline: Pipeline, request: Request, cached: bool = False) -> Rewritten:
    # Apart from Search's plans, which have a count of matches.
    key = b"rewrite" + pipeline.cache_key(request) if cached else None
    kept = pipeline.plans.get(key)
    with Trace(pipeline.settings.source_budget) as trace:
        planned = await first_plan(pipeline, request, Page(), trace, None, kept)
    late, admitted = late_check(planned, kept), Admitted()
    if bodies := late.bodies():
        admitted = late.read(await pipeline.cluster.search(planned.scope.target.index, *bodies))
    planned = only_admitted(planned, admitted)
    if kept and not still_holds(kept, admitted):
        pipeline.plans.forget(key)
        return await rewrite(pipeline, request, cached=True)
    if not kept and not trace.left_out:
        pipeline.plans.put(key, to_keep(planned, 0))
    return for_the_caller(request, planned, trace, pipeline.bundle.id)


def for_the_caller(request: Request, planned: Planned, trace: Trace, bundle_id: str) -> Rewritten:
    # Even that a text was withheld would tell the caller that somebody typed it.
    trace.refusals = [refusal for refusal in trace.refusals if refusal.reason != "private"]
    if planned.scope.restricts:  # a refused text was never checked against the filters
        trace.refusals = [replace(refusal, text="") for refusal in trace.refusals]
    return Rewritten(planned, request, trace, bundle_id)
