import numpy as np
import polars as pl
import pytest

from altquery.request import PastQuery
from altquery.tasks.features import FEATURES, Overlaps
from altquery.tasks.history import History
from altquery_trainer.tasks.concepts import IS_A, concept_table
from task_examples import encode

CONCEPTS = concept_table(pl.DataFrame([("pet", "cat", 1), ("pet", "dog", 1)], IS_A, orient="row"))


def first_pair(queries):
    history = History.of(queries, encode([query.text for query in queries]), CONCEPTS)
    return dict(zip(FEATURES, Overlaps.of(history).features(np.array([0]), np.array([1]))[:, 0], strict=True))


@pytest.mark.parametrize("others", [0, 60])  # long histories use sparse matrices
def test_each_family(others):
    texts = ["big red cat", "big red dog toy", *(f"big dog {number}" for number in range(others))]
    found = first_pair([PastQuery(text, 600 * number) for number, text in enumerate(texts)])
    expected = {
        "word 1-gram Jaccard": 2 / 5,
        "word 1-gram containment": 2 / 3,
        "word 2-gram Jaccard": 1 / 4,
        "word 5-gram Jaccard": 0,
        "character 5-gram Jaccard": 2 / 11,
        "edit similarity": 9 / 15,
        "within 10 minutes": 1 / 2,
        "adjacency": 1,
        "concept cosine": 1,
        "thought cosine": np.dot(*encode(texts[:2])),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_repeated_queries_are_as_close_as_their_closest_uses():
    found = first_pair(list(map(PastQuery, "abcad", [0, 9000, 9030, 9060, None])))
    assert found["within a minute"] == 0.5
    assert found["adjacency"] == 1


def test_web_addresses_share_no_word_for_being_addresses():
    found = first_pair([PastQuery("http://www.ups.com"), PastQuery("http://www.cnn.com")])
    assert found["word 1-gram Jaccard"] == 0
