"""choose the searches -> run both ways -> compare -> take the mix apart -> score suggestions."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from altquery.bundle.contents import Bundle
from altquery.errors import BadInput, NotTrained
from altquery.serve import open_pipeline
from altquery.settings import ClusterSettings, ServeSettings
from altquery_trainer.evaluate.compare import Comparison, compare, query_means
from altquery_trainer.evaluate.drift import drift_table, pooled
from altquery_trainer.evaluate.examples import wins_and_losses
from altquery_trainer.evaluate.held_out import find_held_out
from altquery_trainer.evaluate.report import Report, Slice
from altquery_trainer.evaluate.runs import EMPTY, NDCG, Run, Runner, plain
from altquery_trainer.evaluate.searches import (
    Search,
    by_query,
    from_judgments,
    from_log,
    judged,
    sample,
    sample_slices,
    slices,
)
from altquery_trainer.evaluate.settings import EvalSettings
from altquery_trainer.evaluate.sources import sources_worth
from altquery_trainer.evaluate.suggestions import Prefix, cut_prefixes, read_prefixes, score_suggestions
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings

PATIENCE = 120.0  # seconds: a busy machine must not change the figures


@dataclass(frozen=True)
class Evaluation:
    report: Report
    searches: Sequence[Search] = ()
    runs: dict[str, Run] = field(default_factory=dict)


def evaluate(
    bundle: Bundle,
    settings: EvalSettings,
    data: DataSettings,
    index: IndexSettings,
    reading: ReadSettings,
    serving: ServeSettings,
    cluster: ClusterSettings,
) -> Evaluation:
    has_log, target = bool(data.log or data.ubi), bundle.parts.target
    settings.check(has_log)
    if settings.queries and not target:
        raise NotTrained("This bundle has no index to search. Train it with --index.")
    _check_tenants(bundle.parts.privacy.by_tenant, has_log, settings, reading)
    prefixes = read_prefixes(settings.prefixes, settings.tenant, reading) if settings.prefixes else []
    serving = replace(serving, source_budget=PATIENCE)
    index = replace(index, index=serving.index or target.index if target else "")
    cluster = replace(cluster, opensearch_timeout=max(cluster.opensearch_timeout, PATIENCE))
    scored, searches, method = bundle, list[Search](), list[str]()
    with TemporaryDirectory(prefix="altquery-") as scratch:
        if settings.queries and settings.qrels:
            searches = from_judgments(
                bundle.parts, settings.queries, settings.qrels, settings.tenant, reading
            )
            method.append(f"The queries of {settings.queries.name}, judged by {settings.qrels.name}.")
        elif has_log:
            held = find_held_out(bundle, data, index, reading, cluster, Path(scratch))
            scored = held.bundle
            searches = from_log(scored.parts, held.rows, held.ids, settings.most_searches, settings.seed)
            prefixes = prefixes or cut_prefixes(searches, settings.seed)
            method.append(held.method)
            if len(searches) == settings.most_searches:
                method.append(f"The figures are of a sample of {len(searches):,} searches.")
            if target and not judged(searches):
                method.append("No click is on a document of the index, so relevance cannot be judged.")
            if scored is not bundle:
                serving = replace(serving, triton="")  # which does not hold its models
        if settings.prefixes:
            method.append(f"Suggestions are scored on {settings.prefixes.name}.")
        report = Report(bundle.id, index.index, method, bundle.report.losses)
        scoring = _Scoring(scored, settings, serving, cluster)
        return asyncio.run(scoring.score(report, searches if target else [], prefixes))


def _check_tenants(by_tenant: bool, has_log: bool, settings: EvalSettings, reading: ReadSettings) -> None:
    if not by_tenant and (settings.tenant or reading.tenant_column):
        raise BadInput("This bundle knows no tenants. Leave out --tenant and --tenant-column.")
    if by_tenant and has_log and not reading.tenant_column:
        raise BadInput("This bundle keeps tenants apart. Name the log's column of them with --tenant-column.")
    if by_tenant and (settings.queries or settings.prefixes) and not settings.tenant:
        raise BadInput("This bundle keeps tenants apart. Name one with --tenant.")


@dataclass(frozen=True)
class _Scoring:
    bundle: Bundle
    settings: EvalSettings
    serving: ServeSettings
    cluster: ClusterSettings
    degraded: Counter[str] = field(default_factory=Counter)

    async def score(self, report: Report, searches: list[Search], prefixes: list[Prefix]) -> Evaluation:
        runs = {}
        async with self._runner(self.bundle, self.serving) as runner:
            if searches:
                before = runs["plain"] = await runner.run([plain(each) for each in searches], "plain search")
                after = runs["altquery"] = await runner.run(searches, "altquery")
                figures = {kind: _slice(part, before, after) for kind, part in slices(searches).items()}
                report = replace(report, search=figures)
            if scorable := judged(searches):
                queries = by_query(scorable)
                gains = query_means(queries, after.values[NDCG]) - query_means(queries, before.values[NDCG])
                wins, losses = await wins_and_losses(runner, scorable, before, after)
                ordered = sorted(gains.round(4).tolist(), reverse=True)
                report = replace(report, gains=ordered, biggest_wins=wins, biggest_losses=losses)
                if not self.settings.quick:
                    report = await self._take_apart(report, runner, scorable, before, after)
            if prefixes:
                suggestions = await score_suggestions(runner.pipeline, prefixes, self.degraded)
                report = replace(report, suggestions=suggestions)
        return Evaluation(replace(report, degraded=dict(self.degraded)), searches, runs)

    async def _take_apart(
        self, report: Report, runner: Runner, searches: list[Search], before: Run, after: Run
    ) -> Report:
        most, seed, parts = self.settings.sample, self.settings.seed, self.bundle.parts
        chosen, queries = sample_slices(searches, most, seed), sample(pooled(searches), 2 * most, seed)
        target = await runner.pipeline.targets.get()
        boostless = replace(self.bundle, parts=replace(parts, target=replace(target, category_field="")))
        context: dict[str, Comparison] = {}
        if following := sample([each for each in searches if each.request.recent], 2 * most, seed):
            without = await runner.run(
                [each.without_recent() for each in following], "without recent queries"
            )
            context["recent queries"] = compare(following, without, after, NDCG)
        async with self._runner(boostless, self.serving) as bare:
            if parts.intent and target.category_field:
                without = await bare.run(chosen, "without the category")
                context["category boost"] = compare(chosen, without, after, NDCG)
            sources = await sources_worth(runner, bare, chosen, before, after)
        async with (
            self._runner(boostless, replace(self.serving, feedback="plain")) as unguarded,
            self._runner(boostless, replace(self.serving, feedback="guarded")) as guarded,
        ):
            drift = await drift_table(unguarded, guarded, queries)
        sampled = f"Sources, context and drift are measured on samples of up to {2 * most:,}."
        method = [*report.method, sampled] if len(chosen) < len(searches) else report.method
        return replace(report, method=method, sources=sources, context=context, drift=drift)

    @asynccontextmanager
    async def _runner(self, bundle: Bundle, serving: ServeSettings) -> AsyncIterator[Runner]:
        async with open_pipeline(bundle, self.cluster, serving) as pipeline:
            yield Runner(pipeline, self.degraded)


def _slice(searches: list[Search], before: Run, after: Run) -> Slice:
    count = len(judged(searches))
    measures = {
        name: compare(searches, before, after, name) for name in (before.values if count else [EMPTY])
    }
    return Slice(len(searches), count, measures)
