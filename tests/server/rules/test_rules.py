import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from altquery.errors import BadInput
from altquery.parse.query import parse
from altquery.rules.querqy import parse_querqy
from altquery.rules.rulebook import read_rules
from altquery.rules.solr import parse_synonyms
from harness import serving
from messages import expand, ids, search, titles

QUERQY = """\
# seating
Settee =>
    SYNONYM: sofa
    SYNONYM(0.4): arm chair
    UP(10): leather

"tv" =>
    synonym: television
cheap* =>
    SYNONYM: budget $1
"""


def alternatives(tmp_path, text, query):
    (tmp_path / "rules.txt").write_text(text)
    return list(read_rules(tmp_path / "rules.txt").alternatives(parse(query)))


def test_querqy_synonyms_apply_and_every_other_line_is_reported(tmp_path, caplog):
    assert alternatives(tmp_path, QUERQY, "red settee, 3-seat") == [
        ("red sofa, 3-seat", 1),
        ("red arm chair, 3-seat", 0.4),
    ]
    assert [message.split(": ")[1][:7] for message in caplog.messages] == ["line 5 ", "line 10"]
    assert alternatives(tmp_path, QUERQY, "TV") == [("television", 1)]
    assert alternatives(tmp_path, QUERQY, "tv stand") == []


def test_solr_synonyms(tmp_path):
    text = "\ufeff# sizes\r\nGB, giga byte\r\n\r\nipod, i-pod => music player\r\na\\,a => b\\=>b\r\n"
    assert alternatives(tmp_path, text, "8 giga byte") == [("8 gb", 1)]
    assert alternatives(tmp_path, text, "i pod case") == [("music player case", 1)]
    assert alternatives(tmp_path, text, "music player") == []
    assert parse_synonyms(text[1:])["a,a"] == ["b=>b"]


@given(st.text('ab ,=>\\#:"*\n(SYNOM)1'))
def test_any_text_is_read_or_refused_by_line(text):
    for read in (parse_synonyms, parse_querqy):
        try:
            read(text)
        except BadInput as error:
            assert str(error).startswith("Line ")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pins = []", "pins"),
        ("[[pin]]\nquery = 'a'", "alternative"),
        ("=", "line 1"),
        ("never_expand = ['?']", "no word"),
    ],
)
def test_a_faulty_rule_names_its_cause(tmp_path, text, cause):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_rules(tmp_path / "rules.toml")


def test_rules_override_the_models_and_reload(shop, tmp_path):
    own, synonyms = tmp_path / "rules.toml", tmp_path / "synonyms.txt"
    own.write_text("")
    synonyms.write_text("chesterfield => sofa")

    def change(text):
        own.write_text(text)
        time.sleep(0.6)

    with serving(shop.bundle, shop.cluster, rules=(own, synonyms)) as client:
        assert "sofa" in titles(search(client, "chesterfield"))[0]
        assert "television" in titles(search(client, "telly"))[0]
        assert any("sprinkler" in reply.text for reply in expand(client, "sprkinler"))
        change("""
            never_expand = ["BBQ", "cordless drill"]
            pin = [{query = "Telly", alternative = "lawn mower"}]
            forbid = [{alternative = "sprinkler"}]
        """)
        assert "mower" in titles(search(client, "telly"))[0]
        assert [reply.text for reply in expand(client, "telly")] == ["lawn mower"]
        assert not search(client, "bbq").hits and not expand(client, "bbq")
        assert ids(search(client, "cordless drill")) == ids(search(client, "cordless drill", mode="MODE_OFF"))
        assert not any("sprinkler" in reply.text for reply in expand(client, "sprkinler"))
        change("half = written [")
        assert "mower" in titles(search(client, "telly"))[0]
