import pytest

from altquery.errors import NotFound
from altquery.parse import files
from altquery.parse.words import words
from altquery.vet.blocklist import Blocklist


def blocked(blocklist, text, typed=""):
    return blocklist.blocks(words(text), words(typed))


@pytest.mark.parametrize(
    "text", ["free porn", "fucking lamp", "blow-job", "sex videos", "whore", "freeporn.com", "nudes", "shít"]
)
def test_obscenities_are_blocked_by_default(text):
    assert blocked(Blocklist(None), text, text[:2])


@pytest.mark.parametrize(
    "text",
    [
        *("scunthorpe hotels", "assassin's creed", "cocktail glass", "a lamp", "garden hoe", "gay marriage"),
        *(
            "how to kill weeds",
            "breast pump",
            "big black sofa",
            "god of war",
            "pipe nipple",
            "lesbian history",
        ),
    ],
)
def test_innocent_words_are_not(text):
    assert not blocked(Blocklist(None), text)


def test_an_obscenity_that_may_be_half_a_word_admits_only_itself():
    assert not blocked(Blocklist(None), "fuck that shit", "fuck that s")
    assert not blocked(Blocklist(None), "ass breeding", "ass")
    assert blocked(Blocklist(None), "asshole", "ass")


def test_a_word_of_the_index_can_be_spared_but_not_from_the_teams_list(tmp_path):
    (tmp_path / "list").write_text("valve\n")
    blocklist = Blocklist(tmp_path / "list")
    assert not blocklist.blocks(["drain", "cock"], [], indexed=lambda _: True)
    assert blocklist.blocks(["drain", "valve"], ["valve"], indexed=lambda _: True)


def test_the_teams_list_matches_whole_phrases_in_any_script(tmp_path):
    (tmp_path / "list").write_text("# rivals\nCafé Noir\n\n東京\n", "utf-8")
    blocklist = Blocklist(tmp_path / "list")
    verdicts = {"best cafe-noir mug": True, "東京タワー": True, "cafe noirs": False, "rivals": False}
    assert {text: blocked(blocklist, text) for text in verdicts} == verdicts


def test_the_file_reloads_and_a_broken_or_vanished_one_keeps_the_last_list(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHECK_SECONDS", -1)
    path = tmp_path / "list"
    with pytest.raises(NotFound):
        Blocklist(path)
    path.write_text("lamp\n")
    blocklist = Blocklist(path)
    for change in (lambda: path.write_text("sofas\n"), lambda: path.write_bytes(b"\xff"), path.unlink):
        change()
        assert blocked(blocklist, "sofas") and not blocked(blocklist, "lamp")
