"""One prefix's candidates: their chances added up, and the list that may be shown of them."""

from collections.abc import Callable, Iterable, Iterator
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
        self._order: list[tuple[float, str]] = []

    def add(self, source: str, share: float, found: Iterable[Candidate], *, learned: bool = False) -> None:
        for text, chance, vouched in found:
            self._order = []
            chance *= share
            entry = self._entries.get(text) or self._entries.setdefault(text, _Entry(source, chance))
            if chance > entry.largest:
                entry.source, entry.largest = source, chance
            entry.chance += chance
            entry.learned &= learned
            entry.vouched |= vouched

    def is_vouched(self, text: str) -> bool:
        return self._entries[text].vouched

    def ranked(self, wanted: Callable[[str], bool]) -> Iterator[Suggestion]:
        """Best first. The gate is asked only about as many as are taken."""
        if not self._order:
            self._order = self._sorted()
        seen = {""}
        for confidence, text in self._order:
            if not wanted(text):
                continue
            entry = self._entries[text]
            if entry.likeness is None:
                found = words(text)
                hidden = self._gate.why_hidden(found, learned=entry.learned)
                entry.likeness = "" if hidden else _likeness(found)
            if entry.likeness not in seen:
                seen.add(entry.likeness)
                yield Suggestion(text, entry.source, confidence)

    def _sorted(self) -> list[tuple[float, str]]:
        """A search counts once however long it is, so its chance is spread over its keystrokes."""
        ranks = [
            (-entry.chance * (ALREADY_TYPED if text == self._typed else 1) / len(text), text)
            for text, entry in self._entries.items()
        ]
        scale = sum([entry.chance for entry in self._entries.values()]) / (sum([r for r, _ in ranks]) or 1)
        return [(min(rank * scale, 1.0), text) for rank, text in sorted(ranks)]


def _likeness(found: list[str]) -> str:
    """The same for texts that differ only in accents, punctuation or the order of their words."""
    return fold(" ".join(sorted(found))).replace("'", "")
