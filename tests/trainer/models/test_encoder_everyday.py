from collections import Counter

import pytest

from altquery_trainer.models.encoder_everyday import everyday_encoder
from altquery_trainer.models.pretrained import load_pretrained
from altquery_trainer.settings import ModelSettings


def test_words_that_no_query_had_are_near_their_synonyms():
    if (pretrained := load_pretrained(ModelSettings.pretrained)) is None:
        pytest.skip("the pretrained model cannot be downloaded")
    encoder = everyday_encoder(Counter(["tent"]), pretrained, ModelSettings())
    doctor, physician, guitar = encoder.thoughts(["doctor", "physician", "guitar"])
    assert doctor @ physician > doctor @ guitar + 0.2


def test_without_a_pretrained_model_spelling_decides():
    encoder = everyday_encoder(Counter(["doctor", "guitar"]), None, ModelSettings())
    doctor, doctors, guitar = encoder.thoughts(["doctor", "doctors", "guitar"])
    assert doctor @ doctors > doctor @ guitar + 0.2
