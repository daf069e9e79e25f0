import csv
import io

import pytest
from opensearchpy import OpenSearch

from altquery.parse.query import parse
from altquery.rules.rulebook import read_rules
from altquery_trainer.share.rewrites import FORMATS, Rewrite
from commands import invoke

AWKWARD = [
    Rewrite('=cmd|"/c calc"!a1', "+1,000 => x", "spelling", 0.9, 3.0, None),
    Rewrite("#1 tv*", "@a\\b: c", "seq2seq", 0.8, 2.0, 0.5),
    Rewrite("!!!", "-", "seq2seq", 0.8, 2.0, 0.5),
]


@pytest.fixture(scope="module")
def exported(shop):
    def run(form):
        arguments = ["export", str(shop.folder / "bundle"), "--format", form, "--limit", "40"]
        return invoke(*arguments, "--opensearch", shop.cluster.opensearch)

    return run


def written(form, rewrites):
    FORMATS[form](rewrites, out := io.StringIO())
    return out.getvalue()


def test_csv_has_public_queries_with_their_evidence(shop, exported):
    rows = list(csv.DictReader(io.StringIO(exported("csv"))))
    assert {row["query"] for row in rows} <= set(shop.bundle.parts.past.texts) - {""}
    assert all(float(row["confidence"]) >= 0.6 and float(row["query_clicks"]) > 0 for row in rows)
    assert any(row["query"] == "telly" and "television" in row["alternative"] for row in rows)
    assert any(row["shared_clicks"] for row in rows)


def test_no_cell_can_run_as_a_formula():
    cells = [cell for row in csv.reader(io.StringIO(written("csv", AWKWARD))) for cell in row]
    assert '\'=cmd|"/c calc"!a1' in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_querqy_rules_read_back_with_nothing_left_over(exported, tmp_path, caplog):
    (tmp_path / "rules.txt").write_text(exported("querqy") + written("querqy", AWKWARD))
    rules = read_rules(tmp_path / "rules.txt")
    assert any("television" in text for text, _ in rules.alternatives(parse("telly")))
    assert list(rules.alternatives(parse("1 tv"))) == [("a b c", 0.8)]
    assert not caplog.messages


def test_opensearch_loads_the_synonyms(shop, exported, index_name):
    lines = (exported("synonyms") + written("synonyms", AWKWARD)).splitlines()
    analysis = {
        "filter": {"learned": {"type": "synonym_graph", "synonyms": lines}},
        "analyzer": {"learned": {"tokenizer": "standard", "filter": ["lowercase", "learned"]}},
    }
    with OpenSearch(shop.cluster.opensearch) as client:
        client.indices.create(index=index_name, body={"settings": {"analysis": analysis}})
        tokens = client.indices.analyze(index=index_name, body={"analyzer": "learned", "text": "Telly"})[
            "tokens"
        ]
    assert {"telly", "television"} <= {token["token"] for token in tokens}
