"""parse -> understand -> propose -> vet -> compose. Search, Rewrite and Expand are views of it."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace

from altquery.bundle.contents import Bundle
from altquery.bundle.weights import Mix, Mixes
from altquery.compose.plan import Plan
from altquery.compose.query import compose, within_budget
from altquery.compose.scope import Scope
from altquery.compose.weigh import Draft, weigh
from altquery.errors import BadInput, NotTrained
from altquery.execute.cluster import Cluster, is_partial
from altquery.execute.results import logged_id
from altquery.execute.targets import Targets
from altquery.hosts.protocol import ModelHost
from altquery.models import Models
from altquery.parse.files import Watched
from altquery.parse.query import Query, parse
from altquery.propose.candidates import find_candidates, study
from altquery.propose.context import Context
from altquery.propose.feedback import RECIPES, related
from altquery.propose.gather import Vetted, gather
from altquery.propose.registry import SOURCES
from altquery.propose.source import RULES
from altquery.recorder import Recorder
from altquery.request import Page, Request
from altquery.rules.rulebook import read_rules
from altquery.settings import ServeSettings
from altquery.trace import Trace
from altquery.understand.broder_cues import Broder
from altquery.understand.intent import Intent
from altquery.understand.meaning import find_meaning
from altquery.vet.admission import AdmissionCheck
from altquery.vet.blocklist import Blocklist
from altquery.vet.gate import Gate, Refusal

CONFIDENT_INTENT = 0.7
NAVIGATIONAL_CAUTION = 0.5
LEAST_CURRENCY = 0.02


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
        parts, recipe = self.bundle.parts, RECIPES[self.settings.feedback]
        gate = self.gate(request)
        context = self._understand(request, trace)
        mixes = mixes or parts.weights.serving
        mix = mixes.unseen if context.past_row is None else mixes.seen
        if context.overridden:
            mix = Mix({}, {})
        intent = trace.start("intent", self._intent(context))
        caution = trace.start("broder", self._caution(context.query))
        vertical = (
            self.targets.verticals and (found := await intent) and self.targets.verticals.get(found.label)
        )
        scope = await self.scope(request, context.query, page, vertical or "")

        # Under a sort only confident alternatives add matches, so every source is asked for one.
        sources = SOURCES if request.narrow else {RULES, *mix.clauses}
        draft = Draft([vetted async for vetted in gather(context, sources, gate, trace)])
        trace.lap("propose")

        draft, first = await self._probe(context, scope, gate, draft, mix, trace)
        trace.lap("probe")

        meaning = await context.understanding if context.understanding else None
        draft = replace(
            draft,
            task=meaning.task if meaning and not context.overridden else (),
            intent=await intent if scope.target.category_field and not vertical else None,
            caution=await caution or 1.0,
        )
        if parts.documents and not vertical:
            findings = study(context, parts.documents, meaning, draft.alternatives, first, recipe)
            feedback = related(findings, recipe) if "feedback" in mix.clauses else []
            draft = replace(
                draft,
                related=[clause for clause in feedback if gate.permits(context.query, clause.text)],
                candidates=find_candidates(findings, first, mix.features),
                caution=draft.caution * findings.trust,
            )
        plan, cut = within_budget(weigh(draft, mix), context.query, scope, self.settings.max_clauses)
        trace.refusals += [Refusal(clause.text, clause.source, "over the clause limit") for clause in cut]
        trace.lap("weigh")
        return Planned(context.query, scope, plan, draft)

    async def expand(self, request: Request, trace: Trace) -> AsyncIterator[Vetted]:
        """Every source's alternatives, each as soon as it is ready."""
        if not self.models.rewriter and not self.models.completer:
            raise NotTrained("This bundle has no generator. Train it with --index or --log.")
        gate = self.gate(request)
        context = self._understand(request, trace)
        scope = (
            await self.scope(request, context.query, Page()) if self.targets.main or request.filters else None
        )
        sent: set[str] = set()
        async for vetted in gather(context, SOURCES, gate, trace):
            if vetted.alternative.text in sent:
                continue
            if scope and (check := _word_check(context, scope, gate, [vetted])).texts:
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

    def _understand(self, request: Request, trace: Trace) -> Context:
        parts, thinker = self.bundle.parts, self.models.thinker
        query = parse(request.query, request.operators)
        past_row = parts.past.row(request.tenant, query.text) if parts.past else None
        unknown = [
            word for word in query.words if parts.documents and parts.documents.vocabulary.term(word) is None
        ]
        # The thought vector of gibberish is noise, and its neighbours would be too.
        familiar = (
            past_row is not None
            or (parts.documents and len(unknown) < len(query.words))
            or (parts.pieces and parts.pieces.familiarity(query.words) > parts.pieces.chance)
        )
        understanding = None
        rules = [each.current() for each in self._rules]
        if thinker and familiar:
            understanding = trace.start("encoder", find_meaning(parts, thinker, request, query))
        return Context(request, query, parts, self.models, rules, past_row, tuple(unknown), understanding)

    async def _intent(self, context: Context) -> Intent | None:
        """The query's category, when it is confident and has a use."""
        main = self.targets.main
        usable = self.targets.verticals or (main and main.category_field)
        if not self.models.intent or not usable or context.overridden:
            return None
        query, tenant = context.query, context.request.tenant
        intents = await self.models.intent.classify(query.text)
        confident = (intent for intent in intents if intent.confidence >= CONFIDENT_INTENT)
        return next(
            (each for each in confident if self.bundle.parts.privacy.shows_label(each.label, tenant)), None
        )

    async def _caution(self, query: Query) -> float:
        if not self.models.broder:
            return 1.0
        kind, _ = await self.models.broder.classify(query.text)
        return NAVIGATIONAL_CAUTION if kind is Broder.NAVIGATIONAL else 1.0

    async def _probe(
        self, context: Context, scope: Scope, gate: Gate, draft: Draft, mix: Mix, trace: Trace
    ) -> tuple[Draft, dict[str, float]]:
        """The draft as the live index leaves it, and the first results with their shares of the top score."""
        target, query = scope.target, context.query
        plan, _ = within_budget(weigh(draft, mix), query, scope, self.settings.max_clauses)
        body = {
            "query": compose(context.request, query, scope, plan),
            "size": RECIPES[self.settings.feedback].depth,
            "_source": target.id_field or False,
            "track_total_hits": False,
        }
        check = _word_check(context, scope, gate, draft.alternatives, context.unknown_words)
        answer, *checked = await self.cluster.search(target.index, body, *check.bodies())
        if is_partial(answer):
            trace.leave_out("shards")
        matching = check.read(checked).texts
        kept = []
        for vetted in draft.alternatives:
            if refusal := gate.vet_live(vetted.alternative, context.unknown_words, matching, scope.restricts):
                trace.refusals.append(refusal)
            else:
                kept.append(vetted)
        hits = answer["hits"]["hits"]
        scale = max(hits[0]["_score"] if hits else 0.0, context.parts.weights.least_scale) or 1.0
        first: dict[str, float] = {}
        for hit in hits:
            first.setdefault(logged_id(hit, target.id_field), hit["_score"] / scale)
        newly_matching = len(matching.intersection(context.unknown_words)) / max(len(query.words), 1)
        return Draft(kept, scale=scale, currency=max(1 - 2 * newly_matching, LEAST_CURRENCY)), first


def _word_check(
    context: Context, scope: Scope, gate: Gate, vetted: Sequence[Vetted], also: Sequence[str] = ()
) -> AdmissionCheck:
    alternatives = [each.alternative for each in vetted]
    corrected = [word for each in alternatives for word in each.corrects if word in context.unknown_words]
    shown = [word for each in alternatives for word in gate.new_words(each.text)] if scope.restricts else []
    return AdmissionCheck(scope, sorted({*corrected, *shown, *also[:8]}))
