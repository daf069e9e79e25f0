"""Where a plan comes from (the pipeline, the cache or a page token), and its last check against the index."""

from dataclasses import replace

from altquery import allowance
from altquery.bundle.weights import Mixes
from altquery.compose.page import Bookmark
from altquery.compose.plan import Boost, Category, Plan
from altquery.compose.query import within_budget
from altquery.compose.scope import Scope
from altquery.errors import NotTrained
from altquery.parse.query import parse
from altquery.pipeline import KeptPlan, Pipeline, Planned
from altquery.request import Mode, Page, Request
from altquery.trace import SHED, Trace
from altquery.vet.admission import AdmissionCheck, Admitted

PLANNING_SHARE = 0.6  # of the time that a call has left, so that the plain query can still run


async def first_plan(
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


async def _plain(pipeline: Pipeline, request: Request, page: Page, index: str = "") -> Planned:
    pipeline.gate(request)
    query = parse(request.query, request.operators)
    return Planned(query, await pipeline.scope(request, query, page, index), Plan())


async def resumed_plan(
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


def to_keep(planned: Planned, total: int) -> KeptPlan:
    return KeptPlan(planned.plan, planned.scope.target.index, planned.plainly_empty, planned.verdicts, total)


def still_holds(kept: KeptPlan, admitted: Admitted) -> bool:
    return all((word in admitted.texts) == matched for word, matched in kept.verdicts.items())


def late_check(planned: Planned, kept: KeptPlan | None) -> AdmissionCheck:
    """For what was added after the first results, and for the words on which a kept plan rests.

    What fails of the former matches nothing, so no ranking changes.
    """
    plan, texts = planned.plan, list(kept.verdicts if kept else ())
    if not planned.scope.restricts:
        return AdmissionCheck(planned.scope, texts)
    texts += [clause.text for clause in plan.clauses if clause.source == "feedback"]
    ids = [key for boost in plan.boosts for key in boost.ids]
    return AdmissionCheck(planned.scope, texts, ids, plan.category.label if plan.category else "")


def only_admitted(planned: Planned, admitted: Admitted) -> Planned:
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
