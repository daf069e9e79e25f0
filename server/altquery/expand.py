"""Expand: every source's alternatives, each as soon as it is ready."""

from collections.abc import AsyncGenerator, AsyncIterator

from altquery import allowance
from altquery.errors import AltqueryError, NotFound, NotTrained, Unavailable
from altquery.pipeline import Pipeline
from altquery.propose.context import Context
from altquery.propose.gather import Vetted, gather
from altquery.propose.probe import word_check
from altquery.propose.registry import SLOW, SOURCES
from altquery.request import Page, Request
from altquery.trace import OPENSEARCH, SHED, Trace
from altquery.vet.admission import AdmissionCheck
from altquery.vet.gate import Gate


async def expand(
    pipeline: Pipeline, request: Request, left_out: list[str], cached: bool = False
) -> AsyncGenerator[Vetted, None]:
    """At the end, `left_out` names what failed. The index is asked about words whether or not `cached`."""
    if not pipeline.models.rewriter and not pipeline.models.completer:
        raise NotTrained("This bundle has no generator. Train it with --index or --log.")
    gate, context, scope = pipeline.gate(request), pipeline.context(request), None
    with Trace(pipeline.settings.source_budget) as trace:
        if pipeline.targets.main or request.filters:
            try:
                with allowance.only(pipeline.settings.source_budget):
                    scope = await pipeline.scope(request, context.query, Page())
            except (Unavailable, NotFound):
                trace.leave_out(OPENSEARCH)
        # What cannot be checked is not shown.
        if not (trace.left_out and (request.filters or request.tenant)):
            sent: set[str] = set()
            async for vetted in _proposals(pipeline, context, gate, trace, cached):
                if vetted.alternative.text in sent:
                    continue
                if scope and (check := word_check(context, gate, scope, [vetted])).texts:
                    matching = await _matching(pipeline, check, trace)
                    if gate.vet_live(vetted.alternative, context.unknown_words, matching, scope.restricts):
                        continue
                sent.add(vetted.alternative.text)
                yield vetted
    left_out += trace.left_out


async def _proposals(
    pipeline: Pipeline, context: Context, gate: Gate, trace: Trace, cached: bool
) -> AsyncIterator[Vetted]:
    key = pipeline.cache_key(context.request) if cached else None
    if (kept := pipeline.expansions.get(key)) is not None:
        for vetted in kept:
            yield vetted
        return
    sources, found = set(SOURCES), []
    if allowance.is_frugal():
        sources -= SLOW
        trace.leave_out(SHED)
    pipeline.understand(context, trace)
    async for vetted in gather(context, sources, gate, trace):
        found.append(vetted)
        yield vetted
    if not trace.left_out:
        pipeline.expansions.put(key, found)


async def _matching(pipeline: Pipeline, check: AdmissionCheck, trace: Trace) -> frozenset[str]:
    """Nothing, once OpenSearch has failed this request."""
    if OPENSEARCH not in trace.left_out:
        try:
            with allowance.only(pipeline.settings.source_budget):
                answers = await pipeline.cluster.search(check.scope.target.index, *check.bodies())
            return check.read(answers).texts
        except AltqueryError:
            trace.leave_out(OPENSEARCH)
    return frozenset()
