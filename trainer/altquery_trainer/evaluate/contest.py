"""Two bundles on the same searches, which neither has learned from."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from altquery.bundle.contents import Bundle
from altquery.serve import open_pipeline
from altquery.settings import ClusterSettings, ServeSettings
from altquery_trainer.evaluate.compare import compare
from altquery_trainer.evaluate.evaluation import PATIENCE
from altquery_trainer.evaluate.runs import NDCG, Run, Runner
from altquery_trainer.evaluate.searches import Search, judged
from altquery_trainer.evaluate.suggestions import Prefix, cut_prefixes, score_suggestions


@dataclass(frozen=True)
class Figure:
    measure: str
    cases: int
    holder: float
    challenger: float
    interval: tuple[float, float] | None = None  # of the change

    def __str__(self) -> str:
        interval = " (95% CI {:+.3f} to {:+.3f})".format(*self.interval) if self.interval else ""
        change = f"{self.holder:.3f} -> {self.challenger:.3f}, {self.challenger - self.holder:+.3f}{interval}"
        return f"{self.measure} on {self.cases:,} searches: {change}"


def contest(
    holder: Bundle, challenger: Bundle, searches: Sequence[Search], cluster: ClusterSettings, seed: int
) -> list[Figure]:
    """What both can be judged on. Both search the challenger's index."""
    target = challenger.parts.target
    serving = ServeSettings(index=target.index if target else "", source_budget=PATIENCE)
    cluster = replace(cluster, opensearch_timeout=max(cluster.opensearch_timeout, PATIENCE))
    clicked = judged(searches) if holder.parts.target else []
    prefixes = cut_prefixes(searches, seed) if holder.parts.suggestions else []
    (before, old_mrr), (after, new_mrr) = (
        asyncio.run(_score(bundle, clicked, prefixes, serving, cluster)) for bundle in (holder, challenger)
    )
    figures = []
    if clicked:
        found = compare(clicked, before, after, NDCG)
        figures.append(Figure(f"Search's {NDCG}", len(clicked), found.before, found.after, found.interval))
    if prefixes:
        figures.append(Figure("Suggest's MRR@10", len(prefixes), old_mrr, new_mrr))
    return figures


async def _score(
    bundle: Bundle,
    clicked: Sequence[Search],
    prefixes: Sequence[Prefix],
    serving: ServeSettings,
    cluster: ClusterSettings,
) -> tuple[Run, float]:
    async with open_pipeline(bundle, cluster, serving) as pipeline:
        run = await Runner(pipeline, Counter()).run(clicked, f"scoring {bundle.id}")
        return run, (await score_suggestions(pipeline, prefixes, Counter()))["all"].mrr if prefixes else 0.0
