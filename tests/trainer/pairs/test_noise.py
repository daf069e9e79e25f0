import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from altquery_trainer.pairs.noise import mistype


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(max_size=12) | st.text("abs 12-é電", max_size=12), st.integers(0, 1000))
def test_a_slip_is_one_edit_and_keeps_every_number(query, seed):
    mistyped = mistype(query, random.Random(seed))
    assert OSA.distance(query, mistyped) <= 1
    assert re.findall(r"\d+", mistyped) == re.findall(r"\d+", query)


def test_every_kind_of_slip_occurs():
    rng = random.Random(0)
    seen = {mistype("lawn sprinkler", rng) for _ in range(3000)}
    assert seen >= {
        "lawn sprimkler",
        "lawn sprinler",
        "lawn sprinkller",
        "lawn spriknler",
        "lawn sprinklar",
        "lawnsprinkler",
        "lawn sprin kler",
        "lawn sprinklers",
    }
