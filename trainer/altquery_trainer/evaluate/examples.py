"""The queries that gained and lost most, with what they found before and after."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from altquery.parse.fields import values_at
from altquery_trainer.evaluate.compare import MARGIN, query_means
from altquery_trainer.evaluate.runs import NDCG, Run, Runner, plain
from altquery_trainer.evaluate.searches import Search, by_query

EXAMPLES = 8
TITLES = 5
TITLE_LENGTH = 120


@dataclass(frozen=True)
class Side:
    ndcg: float
    titles: list[tuple[str, float]]  # each with the share of the query's searches that it is relevant to


@dataclass(frozen=True)
class Example:
    query: str | None  # None when it is private
    tenant: str
    searches: float
    seen: bool
    before: Side
    after: Side


async def wins_and_losses(
    runner: Runner, searches: Sequence[Search], before: Run, after: Run
) -> tuple[list[Example], list[Example]]:
    """Those that move the mean most come first, so a common query's small change can lead."""
    queries = by_query(searches)
    old, new = (query_means(queries, run.values[NDCG]).tolist() for run in (before, after))
    counts = [sum(search.weight for search in repeats) for repeats in queries]

    async def biggest(sign: int) -> list[Example]:
        moved = [at for at in range(len(queries)) if sign * (new[at] - old[at]) > MARGIN]
        examples = []
        for at in sorted(moved, key=lambda at: -sign * (new[at] - old[at]) * counts[at])[:EXAMPLES]:
            # Repeats differ in their recent queries and clicks: show the one that moved most.
            shown = max(
                queries[at], key=lambda s: sign * (after.values[NDCG][s.id] - before.values[NDCG][s.id])
            )
            relevant = defaultdict[str, float](float)
            for search in queries[at]:
                for key in search.relevant:
                    relevant[key] += search.weight / counts[at]
            examples.append(
                Example(
                    shown.request.query if shown.public else None,
                    shown.request.tenant,
                    counts[at],
                    shown.seen,
                    Side(old[at], await _titles(runner, plain(shown), relevant)),
                    Side(new[at], await _titles(runner, shown, relevant)),
                )
            )
        return examples

    return await biggest(1), await biggest(-1)


async def _titles(
    runner: Runner, search: Search, relevant: defaultdict[str, float]
) -> list[tuple[str, float]]:
    target = await runner.pipeline.targets.get()
    field = target.title_field or target.mapping.fields[target.fields[0].partition("^")[0]].path
    return [
        (str(next(iter(values_at(hit.source, field)), hit.id))[:TITLE_LENGTH], relevant[runner.id_of(hit)])
        for hit in await runner.hits(search.request, TITLES, (field,))
    ]
