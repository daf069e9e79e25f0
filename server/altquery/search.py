"""Search: a plan, executed."""

from dataclasses import dataclass, replace
from uuid import uuid4

from altquery.bundle.weights import Mixes
from altquery.compose.page import Bookmark, fingerprint, page_body, read_token, write_token
from altquery.compose.plan import Plan
from altquery.compose.query import compose
from altquery.errors import BadInput, Unavailable
from altquery.execute.cluster import Json, is_partial
from altquery.execute.results import Facet, Hit, facets, hits
from altquery.observe import metrics
from altquery.pipeline import Pipeline, Planned
from altquery.planning import first_plan, late_check, only_admitted, resumed_plan, still_holds, to_keep
from altquery.recorder import Visitor
from altquery.request import MAX_DEPTH, Mode, Page, Request
from altquery.rewrite import Rewritten, for_the_caller
from altquery.trace import Trace
from altquery.vet.admission import AdmissionCheck, Admitted


@dataclass(frozen=True)
class Results:
    rewritten: Rewritten
    hits: list[Hit]
    total: int
    facets: list[Facet]
    next_page_token: str
    query_id: str


async def search(
    pipeline: Pipeline, request: Request, page: Page, mixes: Mixes | None = None, cached: bool = False
) -> Results:
    """Two round trips to OpenSearch, or one for a later page or a `cached` plan that still holds."""
    request = replace(request, narrow=page.narrows)
    name = fingerprint(request, page)
    key = pipeline.cache_key(request) if cached and not page.token and request.mode is not Mode.OFF else None
    kept = pipeline.plans.get(key)
    with Trace(pipeline.settings.source_budget) as trace:
        if page.token:
            bookmark = read_token(page.token, name)
            planned = await resumed_plan(pipeline, request, page, bookmark, trace)
        else:
            planned = await first_plan(pipeline, request, page, trace, mixes, kept)
            bookmark = Bookmark(
                name, planned.scope.target.basis, pipeline.bundle.id, planned.plan, str(uuid4())
            )
    late = AdmissionCheck(planned.scope) if page.token else late_check(planned, kept)
    try:
        answer, admitted = await _execute(pipeline, request, page, planned, bookmark, late)
        planned = planned if page.token else only_admitted(planned, admitted)
    except BadInput:
        if page.token or planned.plan == Plan():
            raise
        trace.leave_out("alternatives")  # the cluster may have refused what was added
        planned, late = replace(planned, plan=Plan()), AdmissionCheck(planned.scope)
        answer, admitted = await _execute(pipeline, request, page, planned, bookmark, late)
    trace.lap("execute")
    if is_partial(answer):
        trace.leave_out("shards")

    found, total = hits(answer), answer["hits"]["total"]["value"]
    if kept and not trace.left_out and (kept.total != total or not still_holds(kept, admitted)):
        pipeline.plans.forget(key)  # the index has changed where this query looks
        return await search(pipeline, request, page, cached=True)
    if not kept and not trace.left_out:
        pipeline.plans.put(key, to_keep(planned, total))
    if planned.plainly_empty:
        metrics.labelled(metrics.EMPTY, "rescued" if total else "still_empty").inc()
    offset = bookmark.offset + len(found)
    more = found and offset < min(total, MAX_DEPTH)
    return Results(
        for_the_caller(request, planned, trace, bookmark.bundle_id),
        found,
        total,
        facets(answer, [field for field, _ in page.facets]),
        write_token(replace(bookmark, plan=planned.plan, offset=offset)) if more else "",
        bookmark.query_id,
    )


def record(pipeline: Pipeline, results: Results, request: Request, visitor: Visitor) -> None:
    """A search is answered even when it cannot be recorded."""
    if pipeline.recorder:
        ids = [] if results.rewritten.planned.scope.target.id_field else [hit.id for hit in results.hits]
        try:
            pipeline.recorder.search(
                results.query_id, results.rewritten.planned.query.typed, request.tenant, visitor, ids
            )
        except Unavailable:
            results.rewritten.trace.leave_out("recording")


async def _execute(
    pipeline: Pipeline,
    request: Request,
    page: Page,
    planned: Planned,
    bookmark: Bookmark,
    late: AdmissionCheck,
) -> tuple[Json, Admitted]:
    target = planned.scope.target
    body = page_body(
        target, compose(request, planned.query, planned.scope, planned.plan), page, bookmark.offset
    )
    # The same copies of the shards answer every page, so that ties fall the same way.
    answer, *checked = await pipeline.cluster.search(
        target.index, body, *late.bodies(), preference=bookmark.search
    )
    return answer, late.read(checked)
