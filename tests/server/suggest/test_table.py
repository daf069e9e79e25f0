from hypothesis import given
from hypothesis import strategies as st

from altquery.suggest.lookup import completions, endings, mistyped
from altquery.suggest.table import KEY_BYTES, Entry, PrefixTable, Suggestions, fold

texts = st.text("abé 한😀", max_size=4)


@given(st.sets(st.tuples(st.sampled_from("xy"), texts)), texts, st.sampled_from([0, KEY_BYTES - 2, 60]))
def test_a_span_holds_exactly_the_tenants_texts_with_that_beginning(pairs, prefix, shared):
    stem = "a" * shared
    table = PrefixTable.of(Entry(tenant, stem + text, 1.0) for tenant, text in pairs)
    wanted = {stem + text for tenant, text in pairs if tenant == "x" and fold(text).startswith(fold(prefix))}
    assert {table.texts[row] for row in table.span("x", stem + prefix)} == wanted


def test_the_shortcut_for_long_spans_finds_the_weightiest():
    weights = {f"{number:04}": float(number * 7919 % 5003) for number in range(5000)}
    table = PrefixTable.of(Entry("", text, weight) for text, weight in weights.items())
    for prefix in ("", "1", "12", "123"):
        wanted = sorted((text for text in weights if text.startswith(prefix)), key=weights.get, reverse=True)
        assert [found.text for found in completions(table, "", prefix, 10)[0]] == wanted[:10]


def test_chances_and_what_is_left_add_up_to_one():
    table = PrefixTable.of([Entry("", "lamp", 6.5, 0.5), Entry("", "ladder", 2, 0.5), Entry("", "oven", 9)])
    found, left = completions(table, "", "la", 10)
    assert ([each.chance for each in found], left) == ([0.65, 0.2], 1 - 0.85)


def test_a_longer_context_outweighs_a_commoner_word():
    table = PrefixTable.of([Entry("", "dog", 50), Entry("", "district", 5), Entry("", "school district", 4)])
    assert (
        max(endings(table, "", "elm school d", 5), key=lambda each: each.chance).text == "elm school district"
    )


def test_each_kind_of_slip_is_repaired():
    queries = PrefixTable.of(Entry("", text, 1) for text in ("garden hose", "garage door", "oven"))
    tables = Suggestions(queries, characters="abcdeghnors ")
    for typed in ("gadren h", "garen h", "garrden h", "garsen h", "harden h"):
        assert [each.text for each in mistyped(tables, "", typed, 5)] == ["garden hose"]
    assert not mistyped(tables, "", "gxrdxn h", 5)
