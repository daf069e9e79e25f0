"""Decides which sources run, and what each counts for, separately for seen and unseen queries."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from altquery.bundle.contents import Bundle
from altquery.bundle.weights import Mix, Mixes, Weights
from altquery.propose.registry import DEFAULT_MIX, SOURCES
from altquery.propose.source import RULES
from altquery.serve import open_pipeline
from altquery.settings import ClusterSettings, ServeSettings
from altquery_trainer.weights.calibration import fit_confidence
from altquery_trainer.weights.held_out import Case
from altquery_trainer.weights.ranking import Fitted, Ranking
from altquery_trainer.weights.trials import Trial, run_trials

FEWEST_TRIALS = 30
WORTH_ITS_TIME = 0.01  # what a slow source must take off the mean log loss
TRIED_AT = 0.2
GROUPS = {"generators": ("char_lstm", "seq2seq")} | {
    source: (source,) for source in SOURCES if source != RULES
}

DEFAULT_WEIGHTS = Weights(Mixes(DEFAULT_MIX, DEFAULT_MIX))
_EVERY_SOURCE = replace(
    DEFAULT_MIX, clauses={name: source.weight or TRIED_AT for name, source in SOURCES.items()}
)


async def fit_weights(
    bundle: Bundle, cases: Sequence[Case], cluster: ClusterSettings
) -> tuple[Weights, dict[str, float]]:
    """The bundle must have been trained without the cases. Also gives nDCG@10 on them."""
    everything = Weights(Mixes(_EVERY_SOURCE, _EVERY_SOURCE), guesses=True)
    trials = await _try(bundle, cases, everything, cluster, "trying each source")
    confidence, least_scale = fit_confidence(trials), _least_scale(trials)
    trials = [trial.rescaled(least_scale) for trial in trials]
    rankings = _rankings(trials, confidence)
    alone = {
        name: _mixes({kind: ranking.fit(group).mix for kind, ranking in rankings.items()}, group)
        for name, group in GROUPS.items()
    }
    chosen = _mixes({kind: _select(ranking).mix for kind, ranking in rankings.items()})
    weights = Weights(chosen, alone, confidence, least_scale, guesses=True)

    # The first results, and so the evidence, depend on the weights: fit once more under the chosen ones.
    rankings = _rankings(await _try(bundle, cases, weights, cluster, "fitting the weights"), confidence)
    fitted = {kind: ranking.fit(SOURCES) for kind, ranking in rankings.items()}
    figures = {}
    for kind, ranking in rankings.items():
        figures[f"nDCG@10, {kind} queries, plain"] = ranking.quality(None)
        figures[f"nDCG@10, {kind} queries, altquery"] = ranking.quality(fitted[kind])
    serving = _mixes({kind: each.mix for kind, each in fitted.items()})
    guesses = "unseen" in fitted and rankings["unseen"].guesses_pay(fitted["unseen"])
    return replace(weights, serving=serving, guesses=guesses), figures


async def _try(
    bundle: Bundle, cases: Sequence[Case], weights: Weights, cluster: ClusterSettings, description: str
) -> list[Trial]:
    bundle = replace(bundle, parts=replace(bundle.parts, weights=weights))
    async with open_pipeline(bundle, replace(cluster, opensearch_timeout=120), ServeSettings()) as pipeline:
        return await run_trials(pipeline, cases, weights.serving, description)


def _least_scale(trials: Sequence[Trial]) -> float:
    best = [trial.original.max() * trial.draft.scale for trial in trials if trial.original.any()]
    return float(median(best)) if best else 0.0


def _rankings(trials: Sequence[Trial], confidence: dict[str, list[float]]) -> dict[str, Ranking]:
    kinds = {"seen": [t for t in trials if t.seen], "unseen": [t for t in trials if not t.seen]}
    return {
        kind: Ranking(each, confidence)
        for kind, each in kinds.items()
        if sum(trial.clicks.any() for trial in each) >= FEWEST_TRIALS
    }


def _select(ranking: Ranking) -> Fitted:
    """Leaves out, one by one, what makes a search wait and helps too little."""
    sources, silent = set(SOURCES), set[str]()
    best = ranking.fit(sources)
    for name, source in SOURCES.items():
        if source.slow:
            fewer, quieter = sources - {name}, silent
        elif source.alternatives and name not in (RULES, "spelling"):
            fewer, quieter = sources, silent | {name}
        else:
            continue
        if (without := ranking.fit(fewer, quieter)).loss < best.loss + WORTH_ITS_TIME:
            sources, silent, best = fewer, quieter, without
    return best


def _mixes(fitted: dict[str, Mix], sources: Sequence[str] = tuple(SOURCES)) -> Mixes:
    """A kind of query with too few trials gets the defaults. Unmeasured, a query's own clicks still lead."""
    default = DEFAULT_MIX.without(SOURCES.keys() - sources)
    unseen = fitted.get("unseen", default)
    if "seen" in fitted or "unseen" not in fitted or "clicks" not in sources:
        return Mixes(fitted.get("seen", unseen), unseen)
    lead = {name: weight * unseen.reach for name, weight in default.features["clicks"].items()}
    return Mixes(replace(unseen, features=unseen.features | {"clicks": lead}), unseen)
