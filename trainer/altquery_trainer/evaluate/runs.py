"""Sends searches through the serving pipeline, and measures what comes back."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import ir_measures

from altquery.bundle.weights import Mixes
from altquery.errors import BadInput
from altquery.execute.results import Hit, logged_id
from altquery.pipeline import Pipeline
from altquery.request import Mode, Page, Request
from altquery.search import search as run_search
from altquery_trainer.evaluate.searches import Search, judged
from altquery_trainer.progress import track

T = TypeVar("T")
Values: TypeAlias = dict[str, float]  # by search

AT_ONCE = 4
DEPTH = 100
NDCG, MAP, EMPTY = "nDCG@10", "MAP@100", "Empty"
MEASURES = {
    NDCG: ir_measures.nDCG @ 10,
    "MRR": ir_measures.RR,
    MAP: ir_measures.AP @ DEPTH,
    "Recall@100": ir_measures.R @ DEPTH,
}


@dataclass(frozen=True)
class Run:
    rankings: dict[str, list[str]]  # document ids by search
    values: dict[str, Values]  # by measure


class Runner:
    """Counts in `degraded`, by cause, the answers that were not whole."""

    def __init__(self, pipeline: Pipeline, degraded: Counter[str]) -> None:
        self.pipeline = pipeline
        self._degraded = degraded
        self._id_field = pipeline.targets.main.id_field if pipeline.targets.main else ""

    async def run(self, searches: Sequence[Search], description: str, mixes: Mixes | None = None) -> Run:
        async def ranking(request: Request) -> list[str]:
            keys = map(self.id_of, await self.hits(request, DEPTH, (), mixes))
            return list(dict.fromkeys(filter(None, keys)))

        answers = await ask_each(ranking, (search.request for search in searches), description)
        rankings = {search.id: answers[search.request] for search in searches}
        return Run(rankings, _measure(searches, rankings))

    async def hits(
        self, request: Request, size: int, fields: tuple[str, ...], mixes: Mixes | None = None
    ) -> list[Hit]:
        fields = tuple(filter(None, (*fields, self._id_field)))
        try:
            results = await run_search(
                self.pipeline, request, Page(size, ids_only=not fields, source_fields=fields), mixes
            )
        except BadInput as error:  # its user would have found nothing too
            self._degraded[f"refused: {error}"] += 1
            return []
        self._degraded.update(f"{name} left out" for name in results.rewritten.trace.left_out)
        return results.hits

    def id_of(self, hit: Hit) -> str:
        return logged_id({"_id": hit.id, "_source": hit.source}, self._id_field)


def plain(search: Search) -> Search:
    return replace(search, request=replace(search.request, mode=Mode.OFF, recent=()))


async def ask_each(
    ask: Callable[[Request], Awaitable[T]], requests: Iterable[Request], description: str
) -> dict[Request, T]:
    """A request that is repeated is sent once."""
    distinct, answers = list(dict.fromkeys(requests)), list[T]()
    for start in track(range(0, len(distinct), AT_ONCE), description):
        answers += await asyncio.gather(*map(ask, distinct[start : start + AT_ONCE]))
    return dict(zip(distinct, answers, strict=True))


def scores(ranking: Sequence[str]) -> dict[str, float]:
    """Made from the ranks: TREC's tools would reorder documents whose real scores tie."""
    return {key: float(DEPTH - rank) for rank, key in enumerate(ranking)}


def _measure(searches: Sequence[Search], rankings: dict[str, list[str]]) -> dict[str, Values]:
    qrels = {search.id: search.relevant for search in judged(searches)}
    values = {measure: dict.fromkeys(qrels, 0.0) for measure in MEASURES.values()}
    if run := {key: scores(rankings[key]) for key in qrels if rankings[key]}:
        for metric in ir_measures.iter_calc(list(values), qrels, run):
            values[metric.measure][metric.query_id] = metric.value
    empty = {key: float(not ranking) for key, ranking in rankings.items()}
    return {name: values[measure] for name, measure in MEASURES.items()} | {EMPTY: empty}
