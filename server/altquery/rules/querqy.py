"""Querqy's common rules. Only SYNONYM has a meaning here; every other line is reported."""

import re
from dataclasses import dataclass

from altquery.errors import BadInput
from altquery.parse.words import normalise, words

_COMMENT = re.compile(r"(?<!\\)#.*")
_SYNONYM = re.compile(r"SYNONYM\s*(?:\(\s*(\d*\.?\d+)\s*\))?\s*:\s*(\S.*)", re.IGNORECASE)
_INPUT_SYNTAX = re.compile(r"(?<!\\)[*{]|(?<!\\):\S| (?:AND|OR|NOT) ")
_OUTPUT_SYNTAX = re.compile(r"(?<!\\):\S|\$1")
_ESCAPE = re.compile(r"\\(.)")


@dataclass(frozen=True)
class Synonym:
    phrase: tuple[str, ...]
    replacement: str
    weight: float = 1.0
    at_start: bool = False
    at_end: bool = False


def is_querqy(text: str) -> bool:
    return any(_COMMENT.sub("", line).rstrip().endswith("=>") for line in text.splitlines())


def parse_querqy(text: str) -> tuple[list[Synonym], list[str]]:
    """The synonyms, and a note for each line that is not applied."""
    synonyms, notes, condition = [], [], None
    for number, raw in enumerate(text.splitlines(), 1):
        if not (line := _COMMENT.sub("", raw).strip()):
            continue
        if line.endswith("=>"):
            condition = line.removesuffix("=>").strip()
        elif condition is None:
            raise BadInput(f"Line {number} comes before any `input =>` line: {line[:80]}")
        elif not (found := _SYNONYM.fullmatch(line)):
            notes.append(f"line {number} is not applied, as it is no SYNONYM: {line[:80]}")
        elif _INPUT_SYNTAX.search(condition) or _OUTPUT_SYNTAX.search(found[2]) or not _words(condition):
            notes.append(
                f"line {number} is not applied, as its rule uses fields, wildcards or logic: {line[:80]}"
            )
        else:
            anchors = condition.startswith('"'), condition.endswith('"') and not condition.endswith('\\"')
            replacement = normalise(_ESCAPE.sub(r"\1", found[2]))
            synonyms.append(Synonym(_words(condition), replacement, float(found[1] or 1), *anchors))
    return synonyms, notes


def _words(condition: str) -> tuple[str, ...]:
    return tuple(words(normalise(condition)))
