"""Other ways to put a query, from the seq2seq model."""

from collections.abc import AsyncGenerator, Sequence

import numpy as np

from altquery.arrays import Array, Floats
from altquery.decode.layout import START
from altquery.decode.lexicon import SOURCE_WORDS, Lexicon
from altquery.decode.search import Generated, first_beams, search
from altquery.hosts.protocol import ModelHost
from altquery.parse.words import join

SEQ2SEQ = "seq2seq"


class Rewriter:
    def __init__(self, host: ModelHost, lexicon: Lexicon) -> None:
        self._host = host
        self._lexicon = lexicon

    def rewrite(
        self,
        query_words: Sequence[str],
        thought: Floats,
        word_vectors: Floats,
        limit: int = 4,
        *,
        seed: int = 0,
        temperature: float = 0.0,
    ) -> AsyncGenerator[Generated, None]:
        """Takes the encoder's outputs for one query. The query itself may be among the results."""
        lexicon = self._lexicon
        query = {
            "source": np.array([lexicon.encode_source(query_words)], np.int32),
            "vectors": np.vstack([thought, word_vectors[:SOURCE_WORDS]], dtype=np.float32)[None],
        }

        async def advance(beams: Array, controls: Array) -> tuple[Array, Array]:
            beams, finished = await self._host.infer(SEQ2SEQ, query | {"beams": beams, "controls": controls})
            return beams, finished

        def spell(symbols: list[int]) -> str:
            return join(lexicon.decode(symbols, query_words))

        beams = first_beams(lexicon.shape, [START])
        return search(advance, lexicon.shape, beams, spell, limit, seed, temperature)
