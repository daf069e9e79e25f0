"""How likely a slip of the hand or ear is. A cost is a negative log probability."""

import re

from rapidfuzz.distance import OSA, Levenshtein

from altquery.parse.words import without_accents

_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
# Each row sits half a key to the right of the one above it.
_ADJACENT = ((0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0))
NEIGHBOURING_KEYS = {
    key: "".join(
        _KEYBOARD_ROWS[row + down][column + right]
        for down, right in _ADJACENT
        if 0 <= row + down < len(_KEYBOARD_ROWS) and 0 <= column + right < len(_KEYBOARD_ROWS[row + down])
    )
    for row, keys in enumerate(_KEYBOARD_ROWS)
    for column, key in enumerate(keys)
}

_VOWELS = "aeiouy"
_ALIKE = (_VOWELS, "ckq", "csz", "gj", "mn", "dt", "bp", "fv")
_ALIKE_PAIRS = {one + other for group in _ALIKE for one in group for other in group}
_SOUND_RULES = [
    (re.compile(spelling), sound)
    for spelling, sound in (
        ("ph", "f"),
        ("(?<=[aeiou])gh|^[kw](?=[nr])|(?<=[^cs])h|'", ""),
        ("c(?=[eiy])|z|t(?=io)", "s"),
        ("[cq]", "k"),
        ("x", "ks"),
        ("^[aeiou]", "a"),
        (r"(.)\1+", r"\1"),
        ("(?<=.)[aeiouyw]", ""),
    )
]

_ACCENT = 1.0
_EASY_SLIP = 4.0  # a letter doubled or left single, a vowel left out
_COMMON_SLIP = 5.0  # a consonant left out, two letters swapped, a letter that sounds alike
_STRAY_KEY = 6.5
_ANY_LETTER = 8.5
_AT_FIRST_LETTER = 2.0
_BY_EAR, _BY_EAR_PER_EDIT = 4.0, 2.0


def sound_key(word: str) -> str:
    """The consonants as they are heard, so that `fawset` and `faucet` have one key."""
    for spelling, sound in _SOUND_RULES:
        word = spelling.sub(sound, word)
    return word


def slip_cost(typed: str, meant: str, *, sounds_alike: bool) -> float:
    typed, meant = without_accents(typed), without_accents(meant)
    if typed == meant:
        return _ACCENT
    edits = Levenshtein.editops(typed, meant)
    distance = OSA.distance(typed, meant)
    if distance < len(edits):
        cost = _COMMON_SLIP + _STRAY_KEY * (distance - 1)
    else:
        cost = sum(_edit_cost(edit.tag, typed, edit.src_pos, meant, edit.dest_pos) for edit in edits)
    if typed[0] != meant[0]:
        cost += _AT_FIRST_LETTER
    return min(cost, _BY_EAR + _BY_EAR_PER_EDIT * distance) if sounds_alike else cost


def _edit_cost(kind: str, typed: str, at: int, meant: str, meant_at: int) -> float:
    if kind == "insert":
        easy = meant[meant_at] in _VOWELS or meant[meant_at] in _beside(meant, meant_at)
        return _EASY_SLIP if easy else _COMMON_SLIP
    letter = typed[at]
    near = NEIGHBOURING_KEYS.get(letter, "")
    if kind == "delete":
        beside = _beside(typed, at)
        if letter in beside:
            return _EASY_SLIP
        return _STRAY_KEY if letter in _VOWELS or any(key in near for key in beside) else _ANY_LETTER
    if letter + meant[meant_at] in _ALIKE_PAIRS:
        return _COMMON_SLIP
    return _STRAY_KEY if meant[meant_at] in near else _ANY_LETTER


def _beside(word: str, at: int) -> str:
    return word[max(at - 1, 0) : at] + word[at + 1 : at + 2]
