"""parse -> understand -> propose -> vet -> compose. Every RPC is a view of it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from altquery.bundle.contents import Bundle
from altquery.bundle.weights import Mix, Mixes
from altquery.compose.plan import Plan
from altquery.compose.query import compose, within_budget
from altquery.compose.scope import Scope
from altquery.compose.weigh import Draft, weigh
from altquery.errors import BadInput, NotTrained
from altquery.execute.cluster import Cluster
from altquery.execute.targets import Targets
from altquery.hosts.protocol import ModelHost
from altquery.models import Models
from altquery.parse.files import Watched
from altquery.parse.query import Query, parse
from altquery.propose.candidates import find_candidates, study
from altquery.propose.context import Context
from altquery.propose.feedback import RECIPES, related
from altquery.propose.gather import Vetted, gather
from altquery.propose.probe import probe, word_check
from altquery.propose.registry import SOURCES
from altquery.propose.source import RULES
from altquery.recorder import Recorder
from altquery.request import Page, Request
from altquery.rules.rulebook import read_rules
from altquery.settings import ServeSettings
from altquery.trace import Trace, outcome
from altquery.understand.meaning import find_meaning
from altquery.understand.purpose import caution, confident_intent
from altquery.vet.blocklist import Blocklist
from altquery.vet.gate import Gate, Refusal


@dataclass(frozen=True)
class Planned:
    query: Query
    scope: Scope
    plan: Plan
    draft: Draft = field(default_factory=Draft)


class Pipeline:
    def __init__(self, bundle: Bundle, host: ModelHost, cluster: Cluster, settings: ServeSettings) -> None:
        self.bundle = bundle
        self.cluster = cluster
        self.settings = settings
        self.models = Models.of(bundle.parts, host)
        self.targets = Targets(cluster, bundle.parts.target, settings)
        self.blocklist = Blocklist(settings.blocklist)
        self.recorder = Recorder(settings.record) if settings.record else None
        self._rules = [Watched(path, read_rules) for path in settings.rules]

    async def plan(self, request: Request, page: Page, trace: Trace, mixes: Mixes | None = None) -> Planned:
        """One round trip to OpenSearch, for the first results. `mixes` overrides the bundle's weights."""
        parts, recipe, limit = self.bundle.parts, RECIPES[self.settings.feedback], self.settings.max_clauses
        gate = self.gate(request)
        context = self._understand(request, trace, for_search=True)
        query, mixes = context.query, mixes or parts.weights.serving
        mix = Mix({}, {}) if context.overridden else mixes.unseen if context.past_row is None else mixes.seen
        vertical = await self._vertical(context)
        scope = await self.scope(request, query, page, vertical)

        # Under a sort only confident alternatives add matches, so every source is asked for one.
        sources = SOURCES if request.narrow else {RULES, *mix.clauses}
        vetted = [each async for each in gather(context, sources, gate, trace)]
        trace.lap("propose")

        first_query = compose(
            request, query, scope, within_budget(weigh(Draft(vetted), mix), query, scope, limit)[0]
        )
        probed = await probe(self.cluster, context, gate, scope, first_query, recipe.depth, vetted, trace)
        trace.lap("probe")

        meaning, intent = await outcome(context.understanding), await outcome(context.intent)
        care = await outcome(context.caution)
        findings = None
        if parts.documents and not vertical:
            findings = study(context, parts.documents, meaning, probed.alternatives, probed.first, recipe)
        feedback = related(findings, recipe) if findings and "feedback" in mix.clauses else []
        draft = Draft(
            probed.alternatives,
            [clause for clause in feedback if gate.permits(query, clause.text)],
            meaning.task if meaning else (),
            find_candidates(findings, probed.first, mix.features) if findings else None,
            intent if scope.target.category_field and not vertical else None,
            probed.scale,
            (care or 1.0) * (findings.trust if findings else 1.0),
            probed.currency,
        )
        plan, cut = within_budget(weigh(draft, mix), query, scope, limit)
        trace.refusals += [Refusal(clause.text, clause.source, "over the clause limit") for clause in cut]
        trace.lap("weigh")
        return Planned(query, scope, plan, draft)

    async def expand(self, request: Request, trace: Trace) -> AsyncIterator[Vetted]:
        """Every source's alternatives, each as soon as it is ready."""
        if not self.models.rewriter and not self.models.completer:
            raise NotTrained("This bundle has no generator. Train it with --index or --log.")
        gate = self.gate(request)
        context = self._understand(request, trace, for_search=False)
        scope = (
            await self.scope(request, context.query, Page()) if self.targets.main or request.filters else None
        )
        sent: set[str] = set()
        async for vetted in gather(context, SOURCES, gate, trace):
            if vetted.alternative.text in sent:
                continue
            if scope and (check := word_check(context, gate, scope, [vetted])).texts:
                asking = trace.start("opensearch", self.cluster.search(scope.target.index, *check.bodies()))
                matching = check.read(answers).texts if (answers := await asking) else frozenset()
                if gate.vet_live(vetted.alternative, context.unknown_words, matching, scope.restricts):
                    continue
            sent.add(vetted.alternative.text)
            yield vetted

    def gate(self, request: Request) -> Gate:
        if self.bundle.parts.privacy.by_tenant and not request.tenant:
            raise BadInput("This bundle keeps tenants apart. Set `tenant` in the request.")
        if request.tenant and not self.bundle.parts.privacy.by_tenant:
            raise NotTrained("This bundle knows no tenants. Train it with --tenant-column.")
        return Gate(self.bundle.parts, self.blocklist, [rules.current() for rules in self._rules], request)

    async def scope(self, request: Request, query: Query | None, page: Page, index: str = "") -> Scope:
        exact = [each.field for each in request.filters if each.kind != "exists"]
        exact += [name for name, _ in (*page.sort, *page.facets)]
        other = [each.field for each in request.filters if each.kind == "exists"]
        return Scope.of(
            await self.targets.get(index, exact, [*other, *page.highlight_fields]), request, query
        )

    def _understand(self, request: Request, trace: Trace, *, for_search: bool) -> Context:
        """Starts the models, which then work while the sources and OpenSearch do."""
        parts, models, main = self.bundle.parts, self.models, self.targets.main
        query = parse(request.query, request.operators)
        rules = [each.current() for each in self._rules]
        past_row = parts.past.row(request.tenant, query.text) if parts.past else None
        unknown = tuple(
            w for w in query.words if parts.documents and parts.documents.vocabulary.term(w) is None
        )
        context = Context(request, query, parts, models, rules, past_row, unknown)
        if context.overridden:
            return context
        if models.thinker and context.is_familiar:
            context.understanding = trace.start(
                "encoder", find_meaning(parts, models.thinker, request, query)
            )
        if for_search and models.intent and (self.targets.verticals or (main and main.category_field)):
            context.intent = trace.start(
                "intent", confident_intent(models.intent, parts.privacy, query.text, request.tenant)
            )
        if for_search and models.broder:
            context.caution = trace.start("broder", caution(models.broder, query.text))
        return context

    async def _vertical(self, context: Context) -> str:
        intent = await outcome(context.intent) if self.targets.verticals else None
        return self.targets.verticals.get(intent.label, "") if intent else ""
