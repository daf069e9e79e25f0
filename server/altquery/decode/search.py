"""The one loop that drives a generator. The search itself runs inside the model, a few steps a call."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass

import numpy as np

from altquery.arrays import Array
from altquery.decode.layout import DEAD, BeamShape
from altquery.errors import BadInput

# Takes `beams` and `controls` to the model, and returns its new beams and finished texts.
Advance = Callable[[Array, Array], Awaitable[tuple[Array, Array]]]


@dataclass(frozen=True)
class Generated:
    text: str
    log_probability: float


def first_beams(shape: BeamShape, symbols: Sequence[int], state: Array | None = None) -> Array:
    """One live beam that has written `symbols`. `state` has read all of them but the last."""
    beams = np.zeros((1, shape.width, 2 + shape.length + shape.state), np.float32)
    beams[0, 1:, :2] = DEAD
    recent = symbols[-shape.length :]
    beams[0, 0, 2 + shape.length - len(recent) : 2 + shape.length] = recent
    if state is not None:
        beams[0, 0, 2 + shape.length :] = state
    return beams


async def search(
    advance: Advance,
    shape: BeamShape,
    beams: Array,
    spell: Callable[[list[int]], str | None],
    limit: int,
    seed: int = 0,
    temperature: float = 0.0,
) -> AsyncGenerator[Generated, None]:
    """Up to `limit` texts, best first, each as soon as no live beam can overtake it.

    `spell` turns symbols into text, or refuses them with None. A temperature above 0 samples instead.
    """
    if not 0 <= temperature <= 100:
        raise BadInput(f"The temperature is {temperature}. Give one from 0 (beam search) to 100.")
    limit = min(limit, shape.results)
    if limit < 1:
        return
    found: list[tuple[float, float, list[int]]] = []
    settled = 0
    for taken in range(0, shape.length, shape.steps):
        # Ranks of 0 are unbeatable, which leaves `limit` places to compete for.
        best = [0.0] * (shape.results - limit) + [row[0] for row in found] + [DEAD] * (limit - len(found))
        call_seed = (seed * shape.length + taken) % (2**24 - 3)  # a prime that float32 holds exactly
        beams, finished = await advance(beams, np.array([[temperature, call_seed, *best]], np.float32))
        rows = finished[0, finished[0, :, 0] > DEAD]
        for (rank, score, step), symbols in zip(
            rows[:, :3].tolist(), rows[:, 3:].astype(int).tolist(), strict=True
        ):
            found.append((rank, score, symbols[shape.length - taken - int(step) :]))
        found = sorted(found, key=lambda row: -row[0])[:limit]
        leading = float(beams[0, 0, 0]) if taken + shape.steps < shape.length else DEAD
        while settled < len(found) and found[settled][0] >= leading:
            _, score, symbols = found[settled]
            settled += 1
            if text := spell(symbols):
                yield Generated(text, score)
        if leading <= DEAD:
            return
