"""The conditions that bind every clause and every probe of a request."""

from dataclasses import dataclass

from altquery.compose.target import Target
from altquery.execute.cluster import Json
from altquery.parse.query import Query
from altquery.parse.words import words
from altquery.request import Aspects, Filter, Request


@dataclass(frozen=True)
class Scope:
    target: Target
    filters: tuple[Json, ...] = ()
    exclusions: tuple[Json, ...] = ()
    cost: int = 0  # in clauses

    @classmethod
    def of(cls, target: Target, request: Request, query: Query | None = None) -> "Scope":
        conditions = list(request.filters)
        if target.tenant_field:
            conditions.append(Filter(target.tenant_field, "term", (request.tenant,)))
        required, excluded = (query.required, query.excluded) if query else ((), ())
        filters = [_condition(target, each) for each in conditions if not each.negate]
        filters += [target.match(phrase, type="phrase", zero_terms_query="all") for phrase in required]
        filters += _aspects(target, request.aspects)
        exclusions = [_condition(target, each) for each in conditions if each.negate]
        exclusions += [target.match(phrase, type="phrase") for phrase in excluded]
        phrases = [*required, *excluded, *(phrase for any_of in request.aspects.all_of for phrase in any_of)]
        cost = len(conditions) + len(words(" ".join(phrases))) * len(target.fields)
        return cls(target, tuple(filters), tuple(exclusions), cost)

    @property
    def restricts(self) -> bool:
        return bool(self.filters or self.exclusions)

    def around(self, must: Json, should: list[Json] | None = None) -> Json:
        """A query whose matches are those of `must` within the scope."""
        clauses = {"must": [must], "should": should, "filter": self.filters, "must_not": self.exclusions}
        return {"bool": {kind: list(inner) for kind, inner in clauses.items() if inner}}


def _condition(target: Target, condition: Filter) -> Json:
    if condition.kind == "exists":
        return {"exists": {"field": condition.field}}
    field = target.mapping.exact(condition.field)
    if condition.kind == "range":
        return {"range": {field: dict(condition.bounds)}}
    return {"terms": {field: list(condition.values)}}


def _aspects(target: Target, aspects: Aspects) -> list[Json]:
    if not aspects.strict or not aspects.all_of:
        return []
    if not aspects.window:
        return [any_of([target.match(phrase, type="phrase") for phrase in each]) for each in aspects.all_of]
    rules = [
        {"any_of": {"intervals": [{"match": {"query": p, "mode": "ordered", "max_gaps": 0}} for p in each]}}
        for each in aspects.all_of
    ]
    within = {"all_of": {"intervals": rules, "max_gaps": max(aspects.window - len(rules), 0)}}
    return [any_of([{"intervals": {field.partition("^")[0]: within}} for field in target.fields])]


def any_of(clauses: list[Json], filters: list[Json] | None = None) -> Json:
    if len(clauses) == 1 and not filters:
        return clauses[0]
    # Beside a filter, OpenSearch's default would be to match every document.
    return {"bool": {"should": clauses, "minimum_should_match": 1} | ({"filter": filters} if filters else {})}
