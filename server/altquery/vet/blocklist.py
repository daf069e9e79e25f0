"""Words and phrases that are never offered."""

from collections.abc import Sequence
from pathlib import Path

from altquery.parse.words import normalise, words


class Blocklist:
    def __init__(self, path: Path | None) -> None:
        lines = path.read_text("utf-8-sig").splitlines() if path else []
        self._phrases = {f" {' '.join(found)} " for line in lines if (found := words(normalise(line)))}

    def blocks(self, text: Sequence[str], typed: Sequence[str]) -> bool:
        spaced = f" {' '.join(text)} "
        return any(phrase in spaced for phrase in self._phrases)
