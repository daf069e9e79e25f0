import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from altquery.parse.words import normalise, numbers
from altquery.spell.correct import corrections
from altquery_trainer.tables.spelling import build_spelling

TITLES = [
    "Oscillating Lawn Sprinkler",
    "Lawn Mower with Bag",
    "Xbox 360 Wireless Controller",
    "Spider-Man: Edge of Time",
    "DeckOver Wood Coating",
    "Deck Screws",
    "Over the Range Microwave",
    "Plywood Sheet 4 x 8",
    "Extension Ladder 12 ft.",
    "Café Table",
    "Kitchen Faucet",
    "Battlefield 3",
    "FIFA 11",
    "Final Fantasy XIII",
    "Pump XYZ-223",
    "Valve XYY-123",
    "Garden Hose Reel",
    "Bird House Kit",
]
TABLE = build_spelling(TITLES * 3, [])


def correct(query, table=TABLE, also_known=()):
    return corrections(table, query, lambda word: word in table.words or word in also_known)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("lawn sprkinler", "lawn sprinkler"),
        ("xbox360", "xbox 360"),
        ("x box 360", "xbox 360"),
        ("spiderman", "spider man"),
        ("deck over", "deckover"),
        ("gardenhosereel", "garden hose reel"),
        ("4x8", "4 x 8"),
        ("12ft", "12 ft"),
        ("batlefield3", "battlefield 3"),
        ("osilating lwan sprinklr", "oscillating lawn sprinkler"),
        ("cafe table", "café table"),
        ("wireless contr", "wireless controller"),
        ("kitchen fawset", "kitchen faucet"),
        ('36" (kichen) faucet!', '36" (kitchen) faucet!'),
        ("garden houe", "garden hose"),
        ("bird houe", "bird house"),
    ],
)
def test_the_best_correction_is_what_was_meant(typed, meant):
    best = correct(typed)[0]
    assert best.text == meant
    assert best.probability > 0.5


def test_a_correction_names_the_words_it_replaced():
    assert correct("deck over wood coatng")[0].replaced == ("deck", "over", "coatng")


@pytest.mark.parametrize(
    "query",
    ["", "?", "lawn sprinkler", "xyz-123", "xyx-123", "xyx 123", "fifa 12", "1 2", "fantasy xii", "電視"],
)
def test_right_words_numbers_and_codes_are_left_alone(query):
    assert correct(query) == []


def test_a_word_that_the_index_matches_is_not_respelled():
    assert correct("lawn mowed")[0].text == "lawn mower"
    assert correct("lawn mowed", also_known={"mowed"}) == []


def test_a_rare_word_gives_way_only_to_strong_context():
    table = build_spelling(["dining chair", "oak table"] * 10_000 + ["dinning bell"], [])
    assert correct("dinning chair", table)[0].text == "dining chair"
    assert correct("dinning bell", table) == []
    assert correct("dinning", table) == []


def test_gibberish_is_left_alone():
    rng = random.Random(0)
    queries = [
        " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 7))) for _ in range(2))
        for _ in range(300)
    ]
    assert sum(bool(correct(query)) for query in queries) <= 6


PIECES = st.sampled_from(["xbox", "sprinklr", "deck", "over", "x", "ft", "1", "2", "360", " ", "-", ".", "é"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(max_size=30) | st.lists(PIECES, max_size=8).map("".join))
def test_any_text_keeps_its_numbers_and_gets_a_distribution(text):
    query = normalise(text)
    found = correct(query)
    assert all(numbers(one.text) == numbers(query) and one.text != query for one in found)
    assert sum(one.probability for one in found) <= 1 + 1e-9
