import pytest
import torch
from huggingface_hub import constants

from altquery.errors import BadInput, Unavailable
from altquery_trainer.models.pretrained import FILES, _download, load_pretrained
from altquery_trainer.settings import ModelSettings

TEXTS = ["lawn sprinkler", "", "a device that waters the grass in a garden", "tax return"]


@pytest.fixture(scope="module")
def encoder():
    return load_pretrained(ModelSettings.pretrained) or pytest.skip("the default cannot be downloaded")


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))


def test_vectors_are_those_of_sentence_transformers(encoder):
    # The start of SentenceTransformer(...).encode("lawn sprinkler", normalize_embeddings=True).
    assert encoder.embed(TEXTS)[0, :4].tolist() == pytest.approx(
        [-0.0916, -0.0401, 0.01464, -0.03702], abs=1e-4
    )


def test_a_vector_does_not_depend_on_its_batch(encoder):
    alone = torch.cat([encoder.embed([text]) for text in TEXTS])
    torch.testing.assert_close(encoder.embed(TEXTS), alone, atol=1e-5, rtol=0)
    assert encoder.embed([]).shape == (0, encoder.token_embeddings.size(1))
    assert encoder.embed(["word " * 5000]).norm() == pytest.approx(1)


def test_a_folder_works_like_a_name(encoder):
    folder = _download(ModelSettings.pretrained, FILES[0]).parent
    assert torch.equal(load_pretrained(str(folder)).embed(TEXTS), encoder.embed(TEXTS))


def test_offline_the_default_is_skipped_with_one_line_but_a_chosen_model_is_an_error(offline, capsys):
    assert load_pretrained("none") is None
    assert load_pretrained(ModelSettings.pretrained) is None
    assert capsys.readouterr().err.count("\n") == 1
    with pytest.raises(Unavailable, match="acme/encoder"):
        load_pretrained("acme/encoder")


@pytest.mark.parametrize("config", [None, "{", '{"model_type": "t5", "hidden_act": "relu"}'])
def test_a_folder_without_a_bert_model_is_refused(config, tmp_path):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(BadInput, match="must be a BERT model"):
        load_pretrained(str(tmp_path))
