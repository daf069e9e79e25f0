"""E-mail addresses, phone numbers and card numbers, told apart from SKUs, barcodes, ISBNs and sizes."""

import re

_EMAIL = re.compile(r"[\w.+-]@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}\b")
_IMAGE_SCALE = re.compile(r"@\dx\.")
_MANY_DIGITS = re.compile(r"\d(?:[ ().-]{0,2}\d){7}")
# A bare run of digits is far more often a product code, so a phone number must be laid out as one.
_PHONE = re.compile(
    r"""(?<![\w.-])(?:
        \+\ ?[1-9](?:[ ().-]{0,2}\d){7,14}                               # +44 20 7946 0958
      | (?:1[ .-]?)?\(\d{3}\)[ -]?\d{3}[ .-]?\d{4}                       # (212) 555-0123
      | (?:1[ .-])?\d{3}[ .-]\d{3}[.-]\d{4}                              # 212-555-0123
      | (?:1\ )?(?!\d\d0\ \d\d0)[2-9]\d\d\ \d{3}\ \d{4}                  # 212 555 0123, not 300 600 1200
      | (?=(?:[ ().-]{0,2}\d){10,12}(?![ .-]?\d))\(?0[1-9]\d{0,3}\)?
        (?:\ \d{6,8}|(?:[ .-]\d{2,4}){1,3}[ .-]\d{3,4}|(?:[ .-]\d\d){4})  # 020 7946 0958
      | (?:call|tel|phone|mobile|cell|fax|whatsapp)(?:\ me|\ at|\ on|\ number|[.:])*\ ?\d{10,11}
    )(?!\w|[.-]\d)""",
    re.VERBOSE,
)
# Cards of 13 or 14 digits cannot be told from barcodes.
_CARD = re.compile(
    r"(?<!\d)(?=(3[47]\d\d[ -]?\d{6}[ -]?\d{5}|3[47]\d\d(?:[ -]\d{4}){2}[ -]\d{3}"
    r"|(?:2[2-7]|[3-6]\d)\d\d(?:(?:[ -]?\d{4}){3}|\d{15}))(?!\d))"
)


def is_personal(query: str) -> bool:
    """Whether a normalised query holds an e-mail address, a phone number or a card number."""
    if "@" in query and _EMAIL.search(_IMAGE_SCALE.sub(" ", query)):
        return True
    if not _MANY_DIGITS.search(query):
        return False
    return bool(_PHONE.search(query)) or any(map(_passes_luhn, _CARD.findall(query)))


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
