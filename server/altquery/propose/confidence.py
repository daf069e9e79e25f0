"""One scale for every source's confidence: the chance that an alternative finds what was wanted."""

import math

from altquery.parse.words import words
from altquery.propose.context import Context
from altquery.propose.source import Alternative


def clues(context: Context, alternative: Alternative, faithfulness: float) -> list[float]:
    """The first is the log-odds that stand when no log has calibrated the source."""
    estimate = min(max(alternative.confidence * faithfulness**2, 1e-3), 1 - 1e-3)
    query, offered = context.query.words, words(alternative.text)
    return [
        math.log(estimate / (1 - estimate)),
        1.0,
        faithfulness,
        len(context.unknown_words) / max(len(query), 1),
        float(context.past_row is not None),
        math.log((len(offered) + 1) / (len(query) + 1)),
    ]


def calibrated(found: list[float], weights: list[float] | None) -> float:
    log_odds = (
        sum(clue * weight for clue, weight in zip(found, weights, strict=True)) if weights else found[0]
    )
    return (1 + math.tanh(log_odds / 2)) / 2
