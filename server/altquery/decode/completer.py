"""Completions of a prefix, and queries that follow a query, from the char-LSTM."""

from collections.abc import AsyncGenerator, Sequence

import numpy as np

from altquery.arrays import Array
from altquery.decode.alphabet import PROMPT_LENGTH, Alphabet
from altquery.decode.search import Generated, first_beams, search
from altquery.hosts.protocol import ModelHost

CHAR_LSTM = "char_lstm"


class PrefixMemory:
    """What the model last read. A stream of keystrokes holds one, so that only new characters are read."""

    def __init__(self) -> None:
        self._symbols: list[int] = []
        self._state: Array | None = None
        self._alphabet: Alphabet | None = None  # tells a swapped bundle's model from this one

    def recall(self, alphabet: Alphabet, symbols: list[int]) -> tuple[Array | None, list[int]]:
        """The state to start from, and the symbols that remain to be read."""
        known = len(self._symbols)
        if alphabet is self._alphabet and symbols[:known] == self._symbols and len(symbols) <= PROMPT_LENGTH:
            return self._state, symbols[known:]
        return None, symbols[-PROMPT_LENGTH:]

    def keep(self, alphabet: Alphabet, symbols: list[int], state: Array) -> None:
        self._alphabet, self._symbols, self._state = alphabet, symbols, state.copy()


class Completer:
    """Takes normalised text; a prefix may end in a space. A temperature above 0 samples, by `seed`."""

    def __init__(self, host: ModelHost, alphabet: Alphabet) -> None:
        self._host = host
        self._alphabet = alphabet

    def complete(
        self,
        prefix: str,
        *,
        earlier: Sequence[str] = (),
        limit: int = 10,
        seed: int = 0,
        temperature: float = 0.0,
        memory: PrefixMemory | None = None,
    ) -> AsyncGenerator[Generated, None]:
        """Whole queries that go on from `prefix`, each with the log-probability of the rest."""
        return self._write(earlier, prefix, prefix, limit, seed, temperature, memory)

    def follow(
        self,
        query: str,
        *,
        earlier: Sequence[str] = (),
        limit: int = 4,
        seed: int = 0,
        temperature: float = 0.0,
    ) -> AsyncGenerator[Generated, None]:
        """What someone might search for next. The query itself is left out."""
        return self._write([*earlier, query], "", query, limit, seed, temperature, None)

    def _write(
        self,
        earlier: Sequence[str],
        prefix: str,
        unwanted: str,
        limit: int,
        seed: int,
        temperature: float,
        memory: PrefixMemory | None,
    ) -> AsyncGenerator[Generated, None]:
        alphabet = self._alphabet
        memory = memory or PrefixMemory()
        symbols = alphabet.encode_session(earlier) + alphabet.encode(prefix)
        state, unread = memory.recall(alphabet, symbols[:-1])  # the first step reads the last symbol

        async def advance(beams: Array, controls: Array) -> tuple[Array, Array]:
            prompt = np.zeros((1, PROMPT_LENGTH), np.int32)
            prompt[0, : len(unread)] = unread
            tensors = {"prompt": prompt, "beams": beams, "controls": controls}
            beams, finished, read = await self._host.infer(CHAR_LSTM, tensors)
            if unread:
                memory.keep(alphabet, symbols[:-1], read[0])
                unread.clear()
            return beams, finished

        def spell(rest: list[int]) -> str | None:
            text = prefix + alphabet.decode(rest)
            return text if text == " ".join(text.split()) and text != unwanted else None

        beams = first_beams(alphabet.shape, symbols, state)
        return search(advance, alphabet.shape, beams, spell, limit, seed, temperature)
