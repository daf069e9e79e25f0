"""The category model, trained on simulated queries and asked through the real host."""

from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from altquery.errors import BadInput
from altquery.hosts.calls import warm_up
from altquery.hosts.embedded import EmbeddedHost
from altquery.understand.intent import MODEL, IntentClassifier
from altquery_trainer.intent.calibration import SACRIFICE, abstention_threshold, calibrate
from altquery_trainer.intent.categories import train_intents
from altquery_trainer.intent.examples import gather, split
from altquery_trainer.models.pretrained import load_pretrained
from altquery_trainer.settings import ModelSettings

OFFLINE = ModelSettings(pretrained="none")
THINGS = {
    "garden": ["lawn mower", "garden hose", "hedge trimmer", "flower seeds"],
    "kitchen": ["frying pan", "coffee maker", "chef knife", "toaster oven"],
    "computers": ["gaming laptop", "wireless mouse", "usb keyboard", "graphics card"],
}
ROWS = [
    (f"{quality} {thing}", intent, 1.0)
    for intent, things in THINGS.items()
    for thing, quality in product(things, ["cheap", "best", "small", "new"])
]


def frame(rows):
    return pl.DataFrame(rows, {"query": pl.String, "intent": pl.String, "weight": pl.Float64}, orient="row")


@asynccontextmanager
async def trained(rows, folder):
    part, model, _, _ = train_intents(frame(rows), OFFLINE, folder)
    host = EmbeddedHost({MODEL: model})
    await warm_up(host, {MODEL: model})
    yield IntentClassifier(host, part)
    await host.close()


async def test_n_grams_classify_new_wordings_and_typos_and_abstain_on_the_rest(tmp_path):
    async with trained(ROWS, tmp_path) as classifier:
        for query, label in [("Red LAWN mower", "garden"), ("cofee maker", "kitchen")]:
            intents = await classifier.classify(query)
            assert intents[0].label == label
            assert intents == sorted(intents, key=lambda intent: -intent.confidence)
        for query in ["", " ?! ", "symphony tickets", "天气", "\ud800", "zq " * 10_000]:
            assert await classifier.classify(query) == []


async def test_the_sentence_encoder_knows_words_that_no_example_has(tmp_path):
    if load_pretrained(ModelSettings.pretrained) is None:
        pytest.skip("the default sentence encoder cannot be downloaded")
    part, model, _, _ = train_intents(frame(ROWS), ModelSettings(), tmp_path)
    host = EmbeddedHost({MODEL: model})
    await warm_up(host, {MODEL: model})
    careful, eager = IntentClassifier(host, part), IntentClassifier(host, replace(part, threshold=0))
    assert (await eager.classify("macbook"))[0].label == "computers"
    assert (await eager.classify("saucepan and skillet"))[0].label == "kitchen"
    assert (await careful.classify("usb keyboard " * 500))[0].label == "computers"
    assert await careful.classify("who won the election in 1996") == []
    await host.close()


async def test_clicks_split_between_categories_rank_both(tmp_path):
    rows = [*ROWS, ("apple", "computers", 70.0), ("apple", "kitchen", 30.0)]
    async with trained(rows, tmp_path) as classifier:
        assert [intent.label for intent in await classifier.classify("apple")][:2] == ["computers", "kitchen"]


async def test_examples_without_an_intent_teach_what_is_out_of_scope(tmp_path):
    rows = [
        *ROWS,
        *((f"{thing} recall lawsuit", None, 1.0) for things in THINGS.values() for thing in things),
    ]
    async with trained(rows, tmp_path) as classifier:
        assert await classifier.classify("best frying pan recall lawsuit") == []
        assert (await classifier.classify("frying pan"))[0].label == "kitchen"


async def test_one_example_is_enough(tmp_path):
    async with trained([("garden hose", "garden", 1.0)], tmp_path) as classifier:
        assert [intent.label for intent in await classifier.classify("garden hose")] == ["garden"]
        assert await classifier.classify("laptop") == []


def test_training_repeats_itself_and_stores_no_query_text(tmp_path):
    first, again = (train_intents(frame(ROWS), OFFLINE, tmp_path / name) for name in "ab")
    assert first[2:] == again[2:]
    assert first[3]["accuracy"] == 1
    assert b"trimmer" not in first[1].gpu.read_bytes()


@pytest.mark.parametrize(
    "rows", [[], [("hose", None, 1.0)], [("?", "garden", 1.0)], [("hose", "garden", 0.0)]]
)
def test_examples_with_nothing_to_learn_are_refused(rows, tmp_path):
    with pytest.raises(BadInput, match="--intents"):
        train_intents(frame(rows), OFFLINE, tmp_path)


def test_the_split_keeps_every_class_and_each_query_on_one_side():
    examples = gather(frame([*ROWS, ("Cheap  LAWN mower", "garden", 1.0), ("piano", "music", 1.0)]))
    training, held_out = split(examples, 0.5, seed=0)
    assert len(training) + len(held_out) == len(ROWS) + 1
    assert len(held_out) == len(ROWS) / 2
    assert set(examples.classes[training]) == {0, 1, 2, 3}


def test_calibration_cools_an_overconfident_expert_and_mutes_a_useless_one():
    random = np.random.default_rng(0)
    honest, noise = 2 * random.normal(size=(2, 4000, 5))
    truth = np.eye(5)[(honest + random.gumbel(size=honest.shape)).argmax(1)]
    calibration = calibrate(np.stack([4 * honest, noise]), truth)
    assert calibration.weights == pytest.approx([0.25, 0], abs=0.03)
    assert calibration.figures["calibration_error"] < 0.03


def test_the_threshold_gives_up_a_small_share_of_right_answers_and_none_of_a_few():
    many = np.linspace(0.3, 1, 2000)
    assert SACRIFICE / 3 < (many <= abstention_threshold(many, 0.1)).mean() < SACRIFICE
    assert 0.1 < abstention_threshold(np.array([0.6, 0.9]), 0.1) < 0.6
