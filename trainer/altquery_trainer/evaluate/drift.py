"""How often blind feedback hurts, by how good the first results were: Table 8 of Mitra et al. (1998)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from altquery_trainer.evaluate.compare import Comparison, compare
from altquery_trainer.evaluate.runs import MAP, Runner, plain
from altquery_trainer.evaluate.searches import Search, by_query
from altquery_trainer.evaluate.sources import default_mixes

FIRST = 20
BINS = ((0, 0), (1, 1), (2, 2), (3, 3), (4, 5), (6, 10), (11, FIRST))


@dataclass(frozen=True)
class DriftRow:
    """In MAP@100, from plain search."""

    relevant: str  # documents in plain search's first 20
    plain_feedback: Comparison
    guarded_feedback: Comparison


def pooled(searches: Sequence[Search]) -> list[Search]:
    """Each query once, with every document that was relevant to any of its searches."""
    return [
        replace(
            repeats[0].without_recent(),
            relevant={key: grade for search in repeats for key, grade in search.relevant.items()},
            weight=1.0,
        )
        for repeats in by_query(searches)
    ]


async def drift_table(unguarded: Runner, guarded: Runner, queries: Sequence[Search]) -> list[DriftRow]:
    """The runners differ in their feedback recipe."""
    first = await guarded.run([plain(query) for query in queries], "first results")
    runs = (
        await unguarded.run(queries, "plain feedback", default_mixes({"feedback"})),
        await guarded.run(queries, "guarded feedback", default_mixes({"feedback", "topic", "aspects"})),
    )
    found = {query.id: len(query.relevant.keys() & first.rankings[query.id][:FIRST]) for query in queries}
    bins = {
        f"{least}–{most}" if least < most else str(least): [
            q for q in queries if least <= found[q.id] <= most
        ]
        for least, most in BINS
    }
    return [
        DriftRow(name, *(compare(binned, first, run, MAP) for run in runs))
        for name, binned in (bins | {"all": list(queries)}).items()
        if binned
    ]
