import pytest

from altquery.errors import BadInput, NotFound
from altquery.request import PastQuery
from altquery.tasks.concepts import concepts_of, known_terms
from altquery.tasks.segment import segment
from altquery_trainer.tasks.concepts import build_concepts
from task_examples import default_model, encode

PROBASE = """golfer\tTiger Woods\t40
snake\tpython\t90
programming language\tpython\t60
programming language\tjava\t50
island\tjava\t70
snake\tcobra\t30
animal\ttiger\t200
material\twoods\t30
job\ttruck driving\t5
school\tdriving school\t5
unit\tin\t9
"""
INDEX_NOUN = """  1 The licence is indented.
cat n 1 1 @ 1 1 00000003
dog n 1 1 @ 1 1 00000002
hot_dog n 1 1 @ 1 0 00000005
"""
DATA_NOUN = """  1 The licence is indented.
00000001 05 n 01 domestic_animal 0 001 @ 00000004 n 0000 | lives with people
00000002 05 n 01 dog 0 001 @ 00000001 n 0000 | barks @ night
00000003 05 n 01 cat 0 001 @ 00000001 n 0000 | purrs
00000004 03 n 01 entity 0 000 | anything
00000005 13 n 01 hot_dog 0 001 @ 00000004 n 0000 | a sausage
"""


@pytest.fixture(autouse=True)
def no_system_wordnet(monkeypatch, tmp_path):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))


@pytest.fixture(scope="module")
def probase(tmp_path_factory):
    path = tmp_path_factory.mktemp("probase") / "concepts.txt"
    path.write_text(PROBASE)
    return build_concepts(path)


def ranked(table, text):
    concepts = concepts_of(table, text.split())
    return [table.names[concept] for concept in sorted(concepts, key=concepts.get, reverse=True)]


@pytest.mark.parametrize(
    ("text", "concept"),
    [("python vs java", "programming language"), ("python or cobra", "snake"), ("java", "island")],
)
def test_terms_disambiguate_each_other(probase, text, concept):
    assert ranked(probase, text)[0] == concept


def test_tiger_woods_is_no_animal(probase):
    assert ranked(probase, "tiger woods") == ["golfer"]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("truck driving school pay", ["truck driving", "driving school"]),
        ("tigers in javascript", ["tiger"]),
        ("tiger woodsman", ["tiger"]),
        ("", []),
    ],
)
def test_longest_known_terms(probase, text, terms):
    assert known_terms(probase, text.split()) == terms


def test_a_shared_concept_can_make_a_task(probase):
    queries = [PastQuery("cobra", 0), PastQuery("python", 5)]
    vectors = encode(["cobra", "python"])
    assert segment(default_model(), queries, vectors) == [[0], [1]]
    assert segment(default_model(probase), queries, vectors) == [[0, 1]]


def test_a_file_may_have_a_header(tmp_path):
    (path := tmp_path / "concepts.csv").write_text("concept,instance,count\nfruit,apple,3\n")
    assert list(build_concepts(path).names) == ["fruit"]


@pytest.mark.parametrize(
    ("text", "message"), [("a\tb\nc\td\n", "three columns"), ("a\tb\tc\nd\te\tf\n", "must be a count")]
)
def test_a_file_of_another_form_is_refused(tmp_path, text, message):
    (path := tmp_path / "concepts.tsv").write_text(text)
    with pytest.raises(BadInput, match=message):
        build_concepts(path)


def test_a_missing_source_is_refused(tmp_path):
    with pytest.raises(NotFound):
        build_concepts(tmp_path / "missing.tsv")
    with pytest.raises(BadInput, match="must hold index"):
        build_concepts(tmp_path)


def test_an_installed_wordnet_is_found(tmp_path):
    (tmp_path / "index.noun").write_text(INDEX_NOUN)
    (tmp_path / "data.noun").write_text(DATA_NOUN)
    table = build_concepts(None)
    assert ranked(table, "cats and dogs")[0].startswith("domestic animal")
    assert ranked(table, "hot dogs") == ["hot dog (00000005)"]


def test_categories_name_the_words_of_their_titles():
    titles = [
        ("Phones", "Apple iPhone case"),
        ("Fruit", "Apple, red"),
        ("Fruit", "Green apple"),
        ("Fruit", ""),
    ]
    table = build_concepts(None, titles)
    assert ranked(table, "apple")[0] == "Fruit"
    assert ranked(table, "apple iphone")[0] == "Phones"


def test_with_no_source_the_user_is_told_of_one(capsys):
    assert ranked(build_concepts(None), "cat") == []
    assert "wordnet-base" in capsys.readouterr().err
