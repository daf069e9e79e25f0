"""A query's thought vector."""

from collections.abc import Sequence

import numpy as np

from altquery.arrays import Floats
from altquery.hosts.protocol import ModelHost
from altquery.understand.pieces import Pieces

ENCODER = "encoder"
TEXTS_A_CALL = 64


class Thinker:
    def __init__(self, host: ModelHost, pieces: Pieces) -> None:
        self._host = host
        self._pieces = pieces

    async def encode(self, texts: Sequence[Sequence[str]]) -> tuple[Floats, Floats]:
        """Thought vectors and word vectors, from each text's words."""
        thoughts, vectors = await self._host.infer(ENCODER, {"pieces": self._pieces.encoder_input(texts)})
        return thoughts, vectors

    async def thoughts(self, texts: Sequence[Sequence[str]]) -> Floats:
        """For a long list, in calls that let other requests in between."""
        starts = range(0, len(texts), TEXTS_A_CALL)
        return np.concatenate([(await self.encode(texts[at : at + TEXTS_A_CALL]))[0] for at in starts])
