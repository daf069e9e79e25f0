"""Numbers, sizes and model codes are never turned into different ones."""

import regex

from altquery.parse.words import numbers

# Letters and digits run together or joined by a hyphen: xyz-123, mw3, 12ft.
_CODE = regex.compile(r"\b(?=[a-z-]*\d)(?=[\d-]*[a-z])[a-z\d]+(?:-[a-z\d]+)*\b")
_SEPARATORS = regex.compile(r"[\W_]+")


def changes_protected(original: str, alternative: str) -> bool:
    """Leaving one out, or spelling it out (`bf3`, `battlefield 3`), is not changing it."""
    before, after = set(numbers(original)), set(numbers(alternative))
    if not before:
        return False
    if before - after and after - before:
        return True
    return _has_code_missing_from(original, alternative) and _has_code_missing_from(alternative, original)


def _has_code_missing_from(text: str, other: str) -> bool:
    squeezed = _SEPARATORS.sub("", other)
    return any(_SEPARATORS.sub("", code) not in squeezed for code in _CODE.findall(text))
