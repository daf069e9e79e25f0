"""The characters that the char-LSTM knows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from altquery.decode.layout import END, RESERVED_SYMBOLS, START, UNKNOWN, BeamShape

PROMPT_LENGTH = 64  # symbols that one call can read; older ones are left out


@dataclass(frozen=True)
class Alphabet:
    characters: str
    shape: BeamShape

    def __len__(self) -> int:
        return RESERVED_SYMBOLS + len(self.characters)

    def encode(self, text: str) -> list[int]:
        known = self._symbols
        return [known.get(character, UNKNOWN) for character in text]

    def encode_session(self, queries: Iterable[str]) -> list[int]:
        symbols = [START]
        for query in queries:
            symbols += [*self.encode(query), END]
        return symbols

    def decode(self, symbols: Iterable[int]) -> str:
        return "".join([self.characters[symbol - RESERVED_SYMBOLS] for symbol in symbols])

    @cached_property
    def _symbols(self) -> dict[str, int]:
        return {character: symbol for symbol, character in enumerate(self.characters, RESERVED_SYMBOLS)}
