"""Numbers, sizes and model codes are never turned into different ones."""

import re
from collections import Counter

from altquery.parse.words import numbers

# A number, with the letters and the gap on each side of it.
_CODE = re.compile(r"(?:([a-z]+)([ -]?))?(\d+(?:[.,]\d+)*)(?=([ -]?)([a-z]*))")
SERIAL_DIGITS, SERIES_LETTERS = 3, 3


def changes_protected(original: str, alternative: str) -> bool:
    """Leaving one out, or spelling it out (`bf3`, `battlefield 3`), is not changing it."""
    before, after = Counter(numbers(original)), Counter(numbers(alternative))
    if not before:
        return False
    # A number gave way to another, or 1/2 became 1 1/2.
    if (before.keys() - after.keys() and after - before) or (after - before).keys() & before.keys():
        return True
    offered = _CODE.findall(alternative)
    return any(
        code[2] in after and not any(_is_kept(code, other) for other in offered)
        for code in _CODE.findall(original)
    )


def _is_kept(code: tuple[str, ...], other: tuple[str, ...]) -> bool:
    (series, gap, number, space, unit), (new_series, _, new_number, new_space, new_unit) = code, other
    is_serial = gap == "-" or (not gap and len(number) >= SERIAL_DIGITS and len(series) <= SERIES_LETTERS)
    if number != new_number or (series and is_serial and not new_series.endswith(series)):
        return False
    # Letters that touch the number on either side of the change are part of it: 4s, 12ft, 123b.
    touching = (unit and not space) or (new_unit and not new_space)
    spelled_out = len(unit) > 1 and len(new_unit) > 3 and unit[0] == new_unit[0]
    return not touching or unit == new_unit or spelled_out
