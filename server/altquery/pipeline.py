"""parse -> understand -> propose -> vet -> compose. Every RPC is a view of it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field

from altquery.bundle.contents import Bundle
from altquery.bundle.weights import Mix, Mixes
from altquery.cache import Cache, cache_key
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
from altquery.propose.feedback import NO_FEEDBACK, RECIPES, related
from altquery.propose.gather import Vetted, gather
from altquery.propose.probe import probe
from altquery.propose.registry import ALWAYS, SOURCES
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
    plainly_empty: bool = False  # the base query alone finds nothing
    verdicts: Mapping[str, bool] = field(default_factory=dict)  # by word: whether the index has it


@dataclass(frozen=True)
class KeptPlan:
    plan: Plan
    index: str
    plainly_empty: bool
    verdicts: Mapping[str, bool]
    total: int  # the matches that it had


class Pipeline:
    def __init__(self, bundle: Bundle, host: ModelHost, cluster: Cluster, settings: ServeSettings) -> None:
        self.cluster = cluster
        self.settings = settings
        self.blocklist = Blocklist(settings.blocklist)
        self.recorder = Recorder(settings.record) if settings.record else None
        self._rules = [Watched(path, read_rules) for path in settings.rules]
        self._take(bundle, host)

    def with_bundle(self, bundle: Bundle, host: ModelHost) -> "Pipeline":
        """This one stays as it is, for the calls that it is answering."""
        successor = copy(self)
        successor._take(bundle, host)
        return successor

    def cache_key(self, request: Request) -> bytes:
        return cache_key(request, (self.blocklist.edition(), [each.edition() for each in self._rules]))

    async def plan(self, request: Request, page: Page, trace: Trace, mixes: Mixes | None = None) -> Planned:
        """One round trip to OpenSearch, for the first results. `mixes` overrides the bundle's weights."""
        parts, limit = self.bundle.parts, self.settings.max_clauses
        gate = self.gate(request)
        context = self.context(request)
        always = frozenset([RULES]) if mixes else ALWAYS
        query, mixes = context.query, mixes or parts.weights.serving
        mix = Mix({}, {}) if context.overridden else mixes.unseen if context.past_row is None else mixes.seen
        recipe = RECIPES[self.settings.feedback] if mix.needs_feedback_set else NO_FEEDBACK
        self.understand(context, trace)
        self._classify(context, mix, trace)
        vertical = await self._vertical(context)
        scope = await self.scope(request, query, page, vertical)

        # Under a sort only confident alternatives add matches, so every source is asked for one.
        sources = SOURCES if request.narrow else always.union(mix.clauses)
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
            [clause for clause in feedback if gate.admits_related(query, clause.text)],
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
        return Planned(query, scope, plan, draft, probed.plainly_empty, probed.verdicts)

    def gate(self, request: Request) -> Gate:
        if self.bundle.parts.privacy.by_tenant and not request.tenant:
            raise BadInput("This bundle keeps tenants apart. Set `tenant` in the request.")
        if request.tenant and not self.bundle.parts.privacy.by_tenant:
            raise NotTrained("This bundle knows no tenants. Train it with --tenant-column.")
        return Gate(self.bundle.parts, self.blocklist, [rules.current() for rules in self._rules], request)

    async def scope(self, request: Request, query: Query | None, page: Page, index: str = "") -> Scope:
        exact = [each.field for each in request.filters if each.kind != "exists"]
        exact += [name for name, _ in (*page.sort, *page.facets)]
        if "_id" in dict((*page.sort, *page.facets)):
            raise BadInput("A sort or a facet on _id would load every id into the cluster's memory.")
        other = [each.field for each in request.filters if each.kind == "exists"]
        return Scope.of(
            await self.targets.get(index, exact, [*other, *page.highlight_fields]), request, query
        )

    def context(self, request: Request) -> Context:
        parts, query = self.bundle.parts, parse(request.query, request.operators)
        past_row = parts.past.row(request.tenant, query.text) if parts.past else None
        unknown = tuple(
            w for w in query.words if parts.documents and parts.documents.vocabulary.term(w) is None
        )
        return Context(
            request, query, parts, self.models, [each.current() for each in self._rules], past_row, unknown
        )

    def understand(self, context: Context, trace: Trace) -> None:
        """Starts the encoder, which then works while the sources and OpenSearch do."""
        if (thinker := self.models.thinker) and context.is_familiar and not context.overridden:
            meaning = find_meaning(context.parts, thinker, context.request, context.query)
            context.understanding = trace.start("encoder", meaning)

    def _take(self, bundle: Bundle, host: ModelHost) -> None:
        self.bundle, self.host = bundle, host
        self.models = Models.of(bundle.parts, host)
        self.targets = Targets(self.cluster, bundle.parts.target, self.settings)
        self.plans: Cache[KeptPlan] = Cache(self.settings)
        self.expansions: Cache[list[Vetted]] = Cache(self.settings)

    def _classify(self, context: Context, mix: Mix, trace: Trace) -> None:
        """Starts the intent models whose answers would change this search."""
        models, main, text = self.models, self.targets.main, context.query.text
        if (
            models.intent
            and not context.overridden
            and (self.targets.verticals or (main and main.category_field))
        ):
            intent = confident_intent(models.intent, context.parts.privacy, text, context.request.tenant)
            context.intent = trace.start("intent", intent)
        if models.broder and mix.clauses.keys() - {"spelling"}:
            context.caution = trace.start("broder", caution(models.broder, text))

    async def _vertical(self, context: Context) -> str:
        intent = await outcome(context.intent) if self.targets.verticals else None
        return self.targets.verticals.get(intent.label, "") if intent else ""
