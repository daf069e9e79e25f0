"""From the original query and a plan to one `bool` query."""

from collections.abc import Sequence
from dataclasses import replace

from altquery.compose.plan import CONFIDENT, Clause, Plan
from altquery.compose.scope import Scope, any_of
from altquery.compose.target import Target
from altquery.execute.cluster import Json
from altquery.parse.query import Query
from altquery.parse.words import words
from altquery.request import Mode, Request

# An analyzer may make more terms of a text than it has words.
SHARE_OF_LIMIT = 0.75


def compose(request: Request, query: Query, scope: Scope, plan: Plan) -> Json:
    target = scope.target
    original = target.base_query(query.typed)
    if request.mode is Mode.OFF:
        return scope.around(original) if scope.restricts else original

    alternatives = [clause for clause in plan.clauses if clause.kind == "alternative"]
    rewrites = [text_clause(target, clause) for clause in alternatives]
    boosts = [_constant(target.having_ids(list(boost.ids)), boost.weight) for boost in plan.boosts]
    reordering = related_clauses(target, [clause for clause in plan.clauses if clause.kind != "alternative"])
    if plan.category:
        category = target.in_category(plan.category.label)
        if request.filter_by_intent:
            scope = replace(scope, filters=(*scope.filters, category))
        reordering.append(_constant(category, plan.category.weight))

    if request.mode is Mode.EXPAND and not request.narrow:
        if boosts and target.conditions:
            boosts = [any_of(boosts, target.conditions)]
        return scope.around(any_of([original, *rewrites, *boosts]), reordering)
    confident = [
        {"bool": {"filter": [target.all_words(clause.text), *target.conditions]}}
        for clause in alternatives
        if request.mode is Mode.EXPAND and clause.confidence >= CONFIDENT
    ]
    return scope.around(any_of([original, *confident]), [*rewrites, *boosts, *reordering])


def text_clause(target: Target, clause: Clause) -> Json:
    if clause.kind == "phrase":
        return target.match(clause.text, type="phrase", boost=clause.weight)
    if clause.kind == "alternative" and target.template:
        return {"bool": {"must": target.base_query(clause.text), "boost": clause.weight}}
    return target.match(clause.text, boost=clause.weight)


def related_clauses(target: Target, clauses: Sequence[Clause]) -> list[Json]:
    """Related words of the same weight share a clause, which OpenSearch runs sooner."""
    texts: dict[float, list[str]] = {}
    for clause in clauses:
        if clause.kind == "related":
            texts.setdefault(clause.weight, []).append(clause.text)
    grouped = [target.match(" ".join(group), boost=weight) for weight, group in texts.items()]
    return grouped + [text_clause(target, clause) for clause in clauses if clause.kind == "phrase"]


def within_budget(plan: Plan, query: Query, scope: Scope, max_clauses: int) -> tuple[Plan, list[Clause]]:
    """The plan cut to the cluster's limit, and the clauses that had to go: the weakest first."""
    target = scope.target
    room = SHARE_OF_LIMIT * max_clauses - scope.cost - len(query.words) * target.clauses_per_word
    if (room := room - len(plan.boosts)) < 0:
        return replace(plan, clauses=(), boosts=()), list(plan.clauses)
    ordered = sorted(plan.clauses, key=lambda clause: -clause.weight)
    for kept, clause in enumerate(ordered):
        rewritten = target.clauses_per_word if clause.kind == "alternative" else 0
        if (room := room - len(words(clause.text)) * (len(target.fields) + rewritten)) < 0:
            return replace(plan, clauses=tuple(ordered[:kept])), ordered[kept:]
    return plan, []


def _constant(condition: Json, score: float) -> Json:
    return {"constant_score": {"filter": condition, "boost": score}}
