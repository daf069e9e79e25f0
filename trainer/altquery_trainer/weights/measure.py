"""How well some scores rank a trial's candidates."""

import numpy as np

from altquery.arrays import Array, Floats
from altquery_trainer.weights.trials import Trial

DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def ndcg(trial: Trial, scores: Floats, matched: Array | None = None) -> float:
    """nDCG@10, with clicks as gains. Only `matched` candidates count as found."""
    found = trial.clicks if matched is None else trial.clicks * matched
    gains = found[np.argsort(-scores, kind="stable")[:10]]
    ideal = sorted(trial.case.clicks.values(), reverse=True)[:10]
    return float(gains @ DISCOUNTS[: len(gains)] / (ideal @ DISCOUNTS[: len(ideal)]))
