"""Realistic typing slips, for augmenting training pairs."""

import random
from collections.abc import Callable

from altquery.spell.slips import NEIGHBOURING_KEYS

_SOUNDS_LIKE = {"a": "eo", "e": "ai", "i": "eya", "o": "aue", "u": "oe", "y": "ie"}
_ATTEMPTS = 12


def mistype(query: str, rng: random.Random) -> str:
    """The query with one slip, or unchanged when none fits. Numbers are left as they are."""
    for _ in range(_ATTEMPTS if len(query) > 1 else 0):
        slip = rng.choice(_SLIPS)
        # People rarely get the first letter wrong.
        mistyped = slip(query, rng.randrange(1, len(query)), rng)
        if mistyped != query:
            return mistyped
    return query


def _follows_letter(text: str, at: int) -> bool:
    return text[at - 1 : at + 1].isalpha()


def _neighbouring_key(text: str, at: int, rng: random.Random) -> str:
    return text[:at] + rng.choice(NEIGHBOURING_KEYS.get(text[at], text[at])) + text[at + 1 :]


def _sound_alike(text: str, at: int, rng: random.Random) -> str:
    return text[:at] + rng.choice(_SOUNDS_LIKE.get(text[at], text[at])) + text[at + 1 :]


def _drop(text: str, at: int, rng: random.Random) -> str:
    return text[:at] + text[at + 1 :] if _follows_letter(text, at) else text


def _double(text: str, at: int, rng: random.Random) -> str:
    return text[: at + 1] + text[at:] if text[at].isalpha() else text


def _swap(text: str, at: int, rng: random.Random) -> str:
    if not _follows_letter(text, at):
        return text
    return text[: at - 1] + text[at] + text[at - 1] + text[at + 1 :]


def _join(text: str, at: int, rng: random.Random) -> str:
    space = text.find(" ", at, -1)
    if space < 0 or (text[space - 1].isdigit() and text[space + 1].isdigit()):
        return text
    return text[:space] + text[space + 1 :]


def _split(text: str, at: int, rng: random.Random) -> str:
    around = text[max(at - 3, 0) : at + 3]
    return f"{text[:at]} {text[at:]}" if len(around) == 6 and around.isalpha() else text


def _toggle_plural(text: str, at: int, rng: random.Random) -> str:
    end = (text + " ").index(" ", at)
    ending = text[max(end - 3, 0) : end]
    if not (len(ending) == 3 and ending.isascii() and ending.isalpha()):
        return text
    return text[: end - 1] + text[end:] if ending[-1] == "s" else f"{text[:end]}s{text[end:]}"


# A slip that is listed twice is twice as likely.
_SLIPS: tuple[Callable[[str, int, random.Random], str], ...] = (
    *(_neighbouring_key, _drop, _drop, _sound_alike, _sound_alike, _sound_alike),
    *(_neighbouring_key, _double, _swap, _join, _split, _split, _toggle_plural),
)
