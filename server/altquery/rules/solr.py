"""Solr's synonyms format."""

import re

from altquery.errors import BadInput
from altquery.parse.words import normalise

_ARROW = re.compile(r"(?<!\\)=>")
_COMMA = re.compile(r"(?<!\\),")
_ESCAPE = re.compile(r"\\(.)")


def parse_synonyms(text: str) -> dict[str, list[str]]:
    """Each phrase with its synonyms. `a, b` goes both ways and `a => b` one way."""
    synonyms: dict[str, list[str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        sides = [_phrases(side) for side in _ARROW.split(line)]
        if len(sides) > 2 or not all(sides):
            raise BadInput(
                f"Line {number} of the synonyms is neither `a, b` nor `a => b`: {line.strip()[:80]}"
            )
        for phrase in sides[0]:
            known = synonyms.setdefault(phrase, [])
            known += [other for other in sides[-1] if other != phrase and other not in known]
    return synonyms


def _phrases(side: str) -> list[str]:
    return [phrase for cell in _COMMA.split(side) if (phrase := normalise(_ESCAPE.sub(r"\1", cell)))]
