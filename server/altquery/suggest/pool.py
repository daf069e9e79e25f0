"""One prefix's candidates: their chances added up, and the list that may be shown of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from altquery.parse.words import words
from altquery.suggest.lookup import Candidate
from altquery.suggest.table import fold
from altquery.vet.gate import Gate

ALREADY_TYPED = 0.02  # what is left of the rank of a suggestion that would save no typing


@dataclass(frozen=True, slots=True)
class Suggestion:
    text: str
    source: str
    confidence: float


@dataclass(slots=True)
class _Entry:
    source: str  # the one that gave the most
    largest: float
    chance: float = 0.0
    learned: bool = True  # no source holds it whole
    vouched: bool = False
    likeness: str | None = None  # shared by near-duplicates; empty once the gate has hidden it


class Pool:
    def __init__(self, gate: Gate, prefix: str) -> None:
        self._gate = gate
        self._typed = prefix.rstrip()
        self._entries: dict[str, _Entry] = {}

    def add(self, source: str, share: float, found: Iterable[Candidate], *, learned: bool = False) -> None:
        for text, chance, vouched in found:
            chance *= share
            entry = self._entries.get(text) or self._entries.setdefault(text, _Entry(source, chance))
            if chance > entry.largest:
                entry.source, entry.largest = source, chance
            entry.chance += chance
            entry.learned &= learned
            entry.vouched |= vouched

    def is_vouched(self, text: str) -> bool:
        return self._entries[text].vouched

    def rank(self, text: str) -> float:
        return self._entries[text].chance * (ALREADY_TYPED if text == self._typed else 1)

    def ranked(self, without: Iterable[str] = ()) -> Iterator[Suggestion]:
        """Best first. The gate is asked only about as many as are taken."""
        seen = {""}
        for text in sorted(self._entries.keys() - without, key=lambda text: (-self.rank(text), text)):
            entry = self._entries[text]
            if entry.likeness is None:
                found = words(text)
                hidden = self._gate.why_hidden(found, learned=entry.learned)
                entry.likeness = "" if hidden else _likeness(found)
            if entry.likeness not in seen:
                seen.add(entry.likeness)
                yield Suggestion(text, entry.source, min(entry.chance, 1.0))

    def texts(self) -> Iterable[str]:
        return self._entries.keys()


def _likeness(found: list[str]) -> str:
    """The same for texts that differ only in accents, punctuation or the order of their words."""
    return " ".join(sorted(fold(word).replace("'", "") for word in found))
