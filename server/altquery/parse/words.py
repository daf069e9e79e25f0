"""One spelling of a text, and its words. Training and serving must agree on both."""

import re
import unicodedata
from collections.abc import Iterable

import regex

# Scripts written without spaces: each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = rf"{_LETTER}(?:{_LETTER}|\p{{M}})*"
_WORD = regex.compile(
    rf"{_RUN}(?:(?:'(?=\p{{L}})|(?<=\d)[.,](?=\d)){_RUN})*|[{_UNSPACED}]\p{{M}}*|\p{{Emoji_Presentation}}",
    regex.V1,
)
# The same rule for ASCII alone, several times quicker.
_ASCII_WORD = re.compile(r"[a-zA-Z0-9]+(?:(?:'(?=[a-zA-Z])|(?<=[0-9])[.,](?=[0-9]))[a-zA-Z0-9]+)*")
_GAP = regex.compile(r"[\s\p{Cc}\p{Cs}\u200b\ufeff]+")
_GAP_IN_UNSPACED = regex.compile(rf"(?<=[{_UNSPACED}]\p{{M}}*) (?=[{_UNSPACED}])")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
# NFKC would glue a trade mark sign to its word as "tm".
_SIGNS = str.maketrans({"’": "'", "™": " ", "℠": " "})


def normalise(text: str) -> str:
    """Lower case, with plain forms of characters and single spaces. Accents and punctuation stay."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_SIGNS))
    text = text.lower()
    return " ".join((text if text.isprintable() else _GAP.sub(" ", text)).split())


def words(text: str) -> list[str]:
    """The words of a normalised text. `don't` and `1.5` are one word each."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words(text)` starts and ends."""
    return [match.span() for match in (_ASCII_WORD if text.isascii() else _WORD).finditer(text)]


def join(parts: Iterable[str]) -> str:
    """Words back to text, with no spaces inside scripts that use none."""
    text = " ".join(parts)
    return text if text.isascii() else _GAP_IN_UNSPACED.sub("", text)


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def numbers(text: str) -> list[str]:
    """The numbers in a text, those inside sizes and model codes included."""
    return _NUMBER.findall(text)
