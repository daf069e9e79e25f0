"""What each source is worth, alone and left out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from altquery.bundle.weights import Mixes
from altquery.propose.registry import DEFAULT_MIX, SOURCES
from altquery_trainer.evaluate.compare import Comparison, compare
from altquery_trainer.evaluate.runs import NDCG, Run, Runner
from altquery_trainer.evaluate.searches import Search, slices
from altquery_trainer.weights.fit import GROUPS


@dataclass(frozen=True)
class Worth:
    """In nDCG@10."""

    alone: Comparison | None  # from plain search; None when the source has no weight
    left_out: Comparison | None  # from the whole mix; None when that does not run it


def default_mixes(sources: Collection[str]) -> Mixes:
    return Mixes(DEFAULT_MIX, DEFAULT_MIX).without(SOURCES.keys() - sources)


async def sources_worth(
    runner: Runner, bare: Runner, searches: Sequence[Search], plain: Run, whole: Run
) -> dict[str, dict[str, Worth]]:
    """By slice and source, without those that change nothing.

    `bare` boosts no category, so that a source alone is really alone.
    """
    weights, parts = runner.pipeline.bundle.parts.weights, slices(searches)
    lonely = [search.without_recent() for search in searches]
    worth: dict[str, dict[str, Worth]] = {kind: {} for kind in parts}
    for name, sources in GROUPS.items():
        only, rest = weights.alone.get(name) or default_mixes(sources), weights.serving.without(sources)
        runs_alone = only.seen.sources or only.unseen.sources
        alone = await bare.run(lonely, f"{name} alone", only) if runs_alone else None
        left_out = await runner.run(searches, f"without {name}", rest) if rest != weights.serving else None
        if _differs(alone, plain, searches) or _differs(left_out, whole, searches):
            for kind, part in parts.items():
                worth[kind][name] = Worth(
                    compare(part, plain, alone, NDCG) if alone else None,
                    compare(part, whole, left_out, NDCG) if left_out else None,
                )
    return worth


def _differs(run: Run | None, other: Run, searches: Sequence[Search]) -> bool:
    return run is not None and any(run.rankings[each.id] != other.rankings[each.id] for each in searches)
