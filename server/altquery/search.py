"""Search and Rewrite: a plan, executed or handed back."""

from dataclasses import dataclass, replace
from uuid import uuid4

from altquery import allowance
from altquery.bundle.weights import Mixes
from altquery.compose.page import Bookmark, fingerprint, page_body, read_token, write_token
from altquery.compose.plan import Boost, Category, Plan
from altquery.compose.query import compose, within_budget
from altquery.compose.scope import Scope
from altquery.errors import BadInput, NotTrained, Unavailable
from altquery.execute.cluster import Json, is_partial
from altquery.execute.results import Facet, Hit, facets, hits
from altquery.observe import metrics
from altquery.parse.query import parse
from altquery.pipeline import KeptPlan, Pipeline, Planned
from altquery.recorder import Visitor
from altquery.request import MAX_DEPTH, Mode, Page, Request
from altquery.trace import SHED, Trace
from altquery.vet.admission import AdmissionCheck, Admitted

PLANNING_SHARE = 0.6  # of the time that a call has left, so that the plain query can still run


@dataclass(frozen=True)
class Rewritten:
    planned: Planned  # holds only what the caller may see
    request: Request
    trace: Trace
    bundle_id: str

    @property
    def query(self) -> Json:
        return compose(self.request, self.planned.query, self.planned.scope, self.planned.plan)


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
            planned = await _resume(pipeline, request, page, bookmark, trace)
        else:
            planned = await _plan(pipeline, request, page, trace, mixes, kept)
            bookmark = Bookmark(
                name, planned.scope.target.basis, pipeline.bundle.id, planned.plan, str(uuid4())
            )
    late = AdmissionCheck(planned.scope) if page.token else _late_check(planned, kept)
    try:
        answer, admitted = await _execute(pipeline, request, page, planned, bookmark, late)
        planned = planned if page.token else _admitted(planned, admitted)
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
    if kept and not trace.left_out and (kept.total != total or not _holds(kept, admitted)):
        pipeline.plans.forget(key)  # the index has changed where this query looks
        return await search(pipeline, request, page, cached=True)
    if not kept and not trace.left_out:
        pipeline.plans.put(key, _kept(planned, total))
    if planned.plainly_empty:
        metrics.labelled(metrics.EMPTY, "rescued" if total else "still_empty").inc()
    offset = bookmark.offset + len(found)
    more = found and offset < min(total, MAX_DEPTH)
    return Results(
        _rewritten(request, planned, trace, bookmark.bundle_id),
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


async def rewrite(pipeline: Pipeline, request: Request, cached: bool = False) -> Rewritten:
    # Apart from Search's plans, which have a count of matches.
    key = b"rewrite" + pipeline.cache_key(request) if cached else None
    kept = pipeline.plans.get(key)
    with Trace(pipeline.settings.source_budget) as trace:
        planned = await _plan(pipeline, request, Page(), trace, None, kept)
    late, admitted = _late_check(planned, kept), Admitted()
    if bodies := late.bodies():
        admitted = late.read(await pipeline.cluster.search(planned.scope.target.index, *bodies))
    planned = _admitted(planned, admitted)
    if kept and not _holds(kept, admitted):
        pipeline.plans.forget(key)
        return await rewrite(pipeline, request, cached=True)
    if not kept and not trace.left_out:
        pipeline.plans.put(key, _kept(planned, 0))
    return _rewritten(request, planned, trace, pipeline.bundle.id)


async def _plan(
    pipeline: Pipeline, request: Request, page: Page, trace: Trace, mixes: Mixes | None, kept: KeptPlan | None
) -> Planned:
    main = pipeline.targets.main
    if request.filter_by_intent and not (pipeline.models.intent and main and main.category_field):
        raise NotTrained("This bundle has no categories to filter by. Train it with --category-field.")
    if kept:
        planned = await _plain(pipeline, request, page, kept.index)
        return replace(planned, plan=kept.plan, plainly_empty=kept.plainly_empty)
    if request.mode is not Mode.OFF and allowance.is_frugal():
        trace.leave_out(SHED)
    elif request.mode is not Mode.OFF:
        try:
            with allowance.only(PLANNING_SHARE * allowance.seconds_left()):
                return await pipeline.plan(request, page, trace, mixes)
        except Exception as error:  # if the request or the cluster is at fault, the plain query says so too
            trace.failed("alternatives", error)
    return await _plain(pipeline, request, page)


def _kept(planned: Planned, total: int) -> KeptPlan:
    return KeptPlan(planned.plan, planned.scope.target.index, planned.plainly_empty, planned.verdicts, total)


def _holds(kept: KeptPlan, admitted: Admitted) -> bool:
    return all((word in admitted.texts) == matched for word, matched in kept.verdicts.items())


async def _plain(pipeline: Pipeline, request: Request, page: Page, index: str = "") -> Planned:
    pipeline.gate(request)
    query = parse(request.query, request.operators)
    return Planned(query, await pipeline.scope(request, query, page, index), Plan())


async def _resume(
    pipeline: Pipeline, request: Request, page: Page, bookmark: Bookmark, trace: Trace
) -> Planned:
    """The first page's plan, under today's filters."""
    basis, plan = bookmark.basis, bookmark.plan
    plain = await _plain(
        pipeline, request, page, basis.index if pipeline.targets.searches(basis.index) else ""
    )
    if not (target := pipeline.targets.rebased(plain.scope.target, basis)):
        trace.leave_out("first_page")  # the index or the base query has been changed since
        target = plain.scope.target
    if not target.category_field:
        plan = replace(plan, category=None)
    scope = Scope.of(target, request, plain.query)
    return Planned(
        plain.query, scope, within_budget(plan, plain.query, scope, pipeline.settings.max_clauses)[0]
    )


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


def _late_check(planned: Planned, kept: KeptPlan | None) -> AdmissionCheck:
    """For what was added after the first results, and for the words on which a kept plan rests.

    What fails of the former matches nothing, so no ranking changes.
    """
    plan, texts = planned.plan, list(kept.verdicts if kept else ())
    if not planned.scope.restricts:
        return AdmissionCheck(planned.scope, texts)
    texts += [clause.text for clause in plan.clauses if clause.source == "feedback"]
    ids = [key for boost in plan.boosts for key in boost.ids]
    return AdmissionCheck(planned.scope, texts, ids, plan.category.label if plan.category else "")


def _admitted(planned: Planned, admitted: Admitted) -> Planned:
    if not planned.scope.restricts:
        return planned
    plan = planned.plan
    clauses = (
        clause for clause in plan.clauses if clause.source != "feedback" or clause.text in admitted.texts
    )
    # A category that no admitted document has is blanked, and goes on matching none.
    category = plan.category if admitted.category or not plan.category else Category("", 0.0)
    boosts = (Boost(tuple(key for key in b.ids if key in admitted.ids), b.weight) for b in plan.boosts)
    return replace(
        planned,
        plan=Plan(
            tuple(clauses),
            tuple(boost for boost in boosts if boost.ids),
            category,
        ),
    )


def _rewritten(request: Request, planned: Planned, trace: Trace, bundle_id: str) -> Rewritten:
    # Even that a text was withheld would tell the caller that somebody typed it.
    trace.refusals = [refusal for refusal in trace.refusals if refusal.reason != "private"]
    if planned.scope.restricts:  # a refused text was never checked against the filters
        trace.refusals = [replace(refusal, text="") for refusal in trace.refusals]
    return Rewritten(planned, request, trace, bundle_id)
