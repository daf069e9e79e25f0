"""A query's text, words and operators."""

from dataclasses import dataclass

import regex

from altquery.errors import BadInput
from altquery.parse.words import normalise, words

# A quote opens only at the start of a word, so 36" stays text; so does -10.
_OPERATOR = regex.compile(r'(?<!\S)(?:(-?)"([^"]*)"(?!\S)|-(\p{L}\S*))')
_CURLY = str.maketrans("“”", '""')


@dataclass(frozen=True)
class Query:
    typed: str  # what the base query searches for: the index's analyzers see it as it was typed
    text: str  # normalised
    words: tuple[str, ...]
    required: tuple[str, ...] = ()  # phrases
    excluded: tuple[str, ...] = ()


def parse(typed: str, operators: bool = False) -> Query:
    required: list[str] = []
    excluded: list[str] = []

    def take(match: regex.Match[str]) -> str:
        minus, phrase, word = match.groups()
        operand = word or phrase
        if not words(normalise(operand)):
            return match.group()
        if minus or word:
            excluded.append(operand)
            return ""
        required.append(operand)
        return operand

    if operators:
        typed = _OPERATOR.sub(take, typed.translate(_CURLY))
    text = normalise(typed)
    if not text:
        raise BadInput("The query has only exclusions." if excluded else "The query is empty.")
    return Query(typed.strip(), text, tuple(words(text)), tuple(required), tuple(excluded))
