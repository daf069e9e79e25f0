"""The words that the seq2seq model can write. After them come symbols that copy a word of the query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from altquery.bundle.strings import Strings
from altquery.decode.layout import PADDING, RESERVED_SYMBOLS, BeamShape

SOURCE_WORDS = 12  # of a query, that the model attends to


@dataclass(frozen=True)
class Lexicon:
    words: Strings
    shape: BeamShape

    @property
    def first_copy(self) -> int:
        return RESERVED_SYMBOLS + len(self.words)

    @cached_property
    def symbols(self) -> dict[str, int]:
        return {word: symbol for symbol, word in enumerate(self.words, RESERVED_SYMBOLS)}

    def encode_source(self, source: Sequence[str]) -> list[int]:
        """The symbol that writes each of the query's words, padded to SOURCE_WORDS."""
        source = source[:SOURCE_WORDS]
        symbols = [self.symbols.get(word) or self.first_copy + source.index(word) for word in source]
        return symbols + [PADDING] * (SOURCE_WORDS - len(source))

    def decode(self, symbols: Iterable[int], source: Sequence[str]) -> list[str]:
        copy = self.first_copy
        return [source[s - copy] if s >= copy else self.words[s - RESERVED_SYMBOLS] for s in symbols]
