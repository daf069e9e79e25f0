from altquery.spell.correct import corrections
from altquery_trainer.tables.spelling import build_spelling

TITLES = ["garden hose", "garden rose", "lawn sprinkler"] * 5


def best(table, query):
    return corrections(table, query, table.words.__contains__)[0].text


def test_the_log_decides_between_equally_near_words():
    for popular in ("garden hose", "garden rose"):
        assert best(build_spelling(TITLES, [(popular, 10_000.0)]), "garden zose") == popular


def test_a_frequent_misspelling_is_neither_stored_nor_a_target():
    table = build_spelling(TITLES, [("lawn sprinkeler", 10_000.0)])
    assert "sprinkeler" not in table.words
    assert best(table, "lawn sprinkeler") == best(table, "lawn sprinkelor") == "lawn sprinkler"


def test_no_documents_give_no_corrections():
    assert corrections(build_spelling([], [("lawn", 3.0)]), "lawn sprinklr", lambda word: False) == []
