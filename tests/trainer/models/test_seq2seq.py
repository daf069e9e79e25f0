import zlib

import numpy as np
import polars as pl
import pytest
import torch

from altquery.decode.rewriter import SEQ2SEQ, Rewriter
from altquery.errors import BadInput
from altquery.hosts.embedded import EmbeddedHost
from altquery.parse.words import words
from altquery_trainer.models.seq2seq_training import train_seq2seq
from altquery_trainer.settings import ModelSettings
from contract import assert_meets_libtorch_contract

TRIGRAMS = torch.randn(4096, 24, generator=torch.Generator().manual_seed(0))
PAIRS = [
    ("mw3", "Modern Warfare 3", 60.0),
    ("bf3", "Battlefield 3", 60.0),
    ("telly", "television secret", 60.0),
    ("echo", "la la la land", 60.0),
    *((f"x{n * 7919} charger", f"x{n * 7919} power adapter", 1.0) for n in range(200)),
]
PUBLIC = set(words("modern warfare 3 battlefield television la land power adapter"))


def encode(texts):
    vectors = torch.zeros(len(texts), 32, 24)
    for row, text in enumerate(texts):
        for place, word in enumerate(words(text)[:32]):
            trigrams = [zlib.crc32(f"<{word}>"[n : n + 3].encode()) % 4096 for n in range(len(word))]
            vectors[row, place] = TRIGRAMS[trigrams].sum(0)
    return torch.nn.functional.normalize(vectors.sum(1)), vectors


def table(rows):
    return pl.DataFrame(rows, schema=["source", "target", "weight"], orient="row")


class RecordingHost(EmbeddedHost):
    def __init__(self, models):
        super().__init__(models)
        self.calls = []

    async def infer(self, model, tensors):
        self.calls.append(tensors)
        return await super().infer(model, tensors)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seq2seq")
    return train_seq2seq(table(PAIRS), encode, ModelSettings(effort=0.08), folder, PUBLIC)


@pytest.fixture
async def host(trained):
    host = RecordingHost({SEQ2SEQ: trained[1]})
    yield host
    await host.close()


@pytest.fixture
def rewrite(host, trained):
    async def rewrite(query, **options):
        thoughts, vectors = encode([query])
        found = Rewriter(host, trained[0]).rewrite(
            words(query), thoughts[0].numpy(), vectors[0].numpy(), **options
        )
        return [item.text async for item in found]

    return rewrite


async def test_writes_the_clicked_title_in_one_call(rewrite, host):
    assert await rewrite("mw3", limit=1) == ["modern warfare 3"]
    assert await rewrite("bf3", limit=1) == ["battlefield 3"]
    assert len(host.calls) == 2


async def test_copies_a_word_it_never_saw(rewrite):
    assert await rewrite("x404ü charger", limit=1) == ["x404ü power adapter"]


async def test_writes_only_allowed_words(rewrite, trained):
    assert set(trained[0].words) == PUBLIC
    assert await rewrite("telly", limit=1) == ["television"]


@pytest.mark.parametrize("query", ["echo", "", "zz zz zz", " ".join(f"w{n}" for n in range(40))])
async def test_never_repeats_a_word(rewrite, query):
    found = await rewrite(query, limit=8) + await rewrite(query, limit=8, temperature=3)
    assert found
    assert all(len(set(words(text))) == len(words(text)) for text in found)


async def test_a_mixed_batch_changes_no_answer(rewrite, host, trained):
    await rewrite("mw3", limit=1)
    await rewrite("old x9 charger", limit=8)
    await rewrite("telly", seed=3, temperature=1)
    inputs = [torch.from_numpy(np.concatenate([call[name] for call in host.calls])) for name in host.calls[0]]
    assert_meets_libtorch_contract(trained[1], inputs)


def test_one_pair_is_enough_and_none_is_refused(tmp_path):
    settings = ModelSettings(effort=0.01)
    assert not len(train_seq2seq(table([("a", "b", 1.0)]), encode, settings, tmp_path, set())[0].words)
    with pytest.raises(BadInput, match="no pair"):
        train_seq2seq(table([("a", "b", 0.0)]), encode, settings, tmp_path, set())
