"""Fits each source's confidence to how often its alternatives found the click as well as the original."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from altquery_trainer.weights.measure import ndcg
from altquery_trainer.weights.trials import Trial

AS_GOOD = 0.8  # of the original's nDCG
FEWEST_OF_EACH = 10


def fit_confidence(trials: Sequence[Trial]) -> dict[str, list[float]]:
    clues: defaultdict[str, list[list[float]]] = defaultdict(list)
    good: defaultdict[str, list[bool]] = defaultdict(list)
    for trial in trials:
        if trial.clicks.any():  # a click on something that no source found says nothing of any
            original, *gains = (ndcg(trial, each, each > 0) for each in (trial.original, *trial.alternatives))
            for vetted, gain in zip(trial.draft.alternatives, gains, strict=True):
                clues[vetted.alternative.source].append(vetted.clues)
                good[vetted.alternative.source].append(gain > AS_GOOD * original)
    return {
        source: LogisticRegression(fit_intercept=False).fit(clues[source], labels).coef_[0].tolist()
        for source, labels in good.items()
        if np.bincount(labels, minlength=2).min() >= FEWEST_OF_EACH
    }
