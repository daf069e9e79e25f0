import pytest
from hypothesis import given
from hypothesis import strategies as st

from altquery.errors import BadInput
from altquery.parse.fields import values_at
from altquery.parse.query import parse
from altquery.parse.words import join, normalise, words


@pytest.mark.parametrize(
    ("typed", "text", "required", "excluded"),
    [
        ('"lawn mower" red', "lawn mower red", ["lawn mower"], []),
        ("“lawn mower”", "lawn mower", ["lawn mower"], []),
        ('sofa -leather -"faux fur"', "sofa", [], ["leather", "faux fur"]),
        ('36" tv 40"', '36" tv 40"', [], []),
        ("freezer -10 t-shirt", "freezer -10 t-shirt", [], []),
        ('"unclosed quote', '"unclosed quote', [], []),
        ('"" - "?"', '"" - "?"', [], []),
    ],
)
def test_operators(typed, text, required, excluded):
    query = parse(typed, operators=True)
    assert (query.text, list(query.required), list(query.excluded)) == (text, required, excluded)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Don’t  ＳＴＯＰ", ["don't", "stop"]),
        ("XYZ-123, 1.5in", ["xyz", "123", "1.5in"]),
        ("Café™ 🍕", ["café", "🍕"]),
        ("北京hotel", ["北", "京", "hotel"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
    ],
)
def test_words(typed, expected):
    assert words(normalise(typed)) == expected


@given(st.text(), st.booleans())
def test_any_text_parses_or_is_called_empty(typed, operators):
    try:
        query = parse(typed, operators)
    except BadInput:
        assert operators or not normalise(typed)
        return
    assert query.text == " ".join(query.text.split()) != ""
    assert words(join(query.words)) == list(query.words)
    assert operators or not (query.required or query.excluded)


@given(st.text("aZ19'.,- _"))
def test_ascii_is_cut_as_any_other_text_is(text):
    assert [*words(text), "é"] == words(f"{text} é")


def test_values_are_found_through_objects_lists_and_dotted_keys():
    source = {"a": [{"b": 1}, {"b": [2, None]}], "a.b": 3, "ab": 4}
    assert values_at(source, "a.b") == [1, 2, 3]
    assert values_at(source, "a") == values_at(None, "a") == []
