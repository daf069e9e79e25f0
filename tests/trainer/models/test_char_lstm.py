import asyncio
from contextlib import aclosing
from dataclasses import replace

import numpy as np
import pytest
import torch

from altquery.decode.completer import CHAR_LSTM, Completer, PrefixMemory
from altquery.errors import BadInput
from altquery.hosts.embedded import EmbeddedHost
from altquery_trainer.models.beam_cell import FoldedLstm
from altquery_trainer.models.char_lstm import CharLstm
from altquery_trainer.models.char_lstm_training import train_char_lstm
from altquery_trainer.settings import ModelSettings
from contract import assert_meets_libtorch_contract

LONG = "replacement filter for a tall vacuum"
SESSIONS = [
    *[["red shoes"]] * 60,
    *[["red hat"]] * 20,
    *[["tent", "sleeping bag"]] * 30,
    *[["phone", "screen cover"]] * 30,
    *[["東京タワー"], ["café 🍰"], [LONG]] * 10,
]


class RecordingHost(EmbeddedHost):
    def __init__(self, models):
        super().__init__(models)
        self.calls = []

    async def infer(self, model, tensors):
        self.calls.append(tensors)
        return await super().infer(model, tensors)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    settings = ModelSettings(hidden_size=32, effort=0.8, learning_rate=0.03, validation_share=0.2)
    return train_char_lstm(SESSIONS, settings, tmp_path_factory.mktemp("char_lstm"))


@pytest.fixture
async def host(trained):
    host = RecordingHost({CHAR_LSTM: trained[1]})
    yield host
    await host.close()


@pytest.fixture
def completer(host, trained):
    return Completer(host, trained[0])


async def collect(generated):
    return [item async for item in generated]


async def texts(generated):
    return [item.text async for item in generated]


async def test_completions_follow_the_logs_frequencies(completer):
    shoes, hat = await collect(completer.complete("red ", limit=2))
    assert (shoes.text, hat.text) == ("red shoes", "red hat")
    assert np.exp([shoes.log_probability, hat.log_probability]) == pytest.approx([0.75, 0.25], abs=0.1)


@pytest.mark.parametrize(("prefix", "query"), [("東", "東京タワー"), ("caf", "café 🍰"), ("rep", LONG)])
async def test_completes_any_script_and_across_calls(completer, prefix, query):
    assert await texts(completer.complete(prefix, limit=1)) == [query]


@pytest.mark.parametrize("prefix", ["", "שלום red sh", "🦄", "red shoes " * 30])
async def test_any_prefix_gives_distinct_texts_best_first(completer, prefix):
    found = await collect(completer.complete(prefix))
    scores = [item.log_probability for item in found]
    assert 0 < len({item.text for item in found}) == len(found) <= 10
    assert all(item.text.startswith(prefix) for item in found)
    assert scores == sorted(scores, reverse=True)


async def test_earlier_queries_steer_what_is_written(completer):
    assert await texts(completer.follow("tent", limit=1)) == ["sleeping bag"]
    assert await texts(completer.complete("s", earlier=["phone"], limit=1)) == ["screen cover"]


async def test_dropping_hopeless_beams_loses_no_result(completer):
    assert (
        await texts(completer.complete("r", limit=3)) == (await texts(completer.complete("r", limit=20)))[:3]
    )


async def test_a_seed_fixes_the_sample(completer):
    async def sample(seed):
        return await texts(completer.complete("", seed=seed, temperature=1, limit=4))

    assert await sample(1) == await sample(1) != await sample(2)


async def test_samples_follow_the_models_probabilities(completer):
    (best,) = await collect(completer.complete("red ", limit=1))
    draws = await asyncio.gather(
        *(collect(completer.complete("red ", seed=seed, temperature=1, limit=1)) for seed in range(200))
    )
    assert draws.count([best]) / 200 == pytest.approx(np.exp(best.log_probability), abs=0.1)


async def test_a_keystroke_reads_only_what_is_new(completer, host):
    memory = PrefixMemory()
    for prefix, read in [("red", 3), ("red s", 2), ("red h", 0), ("te", 2)]:
        host.calls.clear()
        found = await collect(completer.complete(prefix, memory=memory))
        assert np.count_nonzero(host.calls[0]["prompt"]) == read
        assert found == await collect(completer.complete(prefix))


async def test_leaving_the_loop_stops_decoding(completer, host):
    async with aclosing(completer.complete("re")) as generated:
        assert (await anext(generated)).text == "red shoes"
    assert len(host.calls) == 1
    assert LONG in await texts(completer.complete("re"))
    assert len(host.calls) > 2


async def test_a_mixed_batch_changes_no_answer(completer, host, trained):
    await collect(completer.complete("re", earlier=["tent"]))
    await collect(completer.complete("東", limit=1))
    await collect(completer.follow("phone", seed=5, temperature=0.8))
    inputs = [torch.from_numpy(np.concatenate([call[name] for call in host.calls])) for name in host.calls[0]]
    assert_meets_libtorch_contract(trained[1], inputs)


async def test_a_bad_temperature_is_refused(completer):
    with pytest.raises(BadInput, match="temperature"):
        await collect(completer.complete("r", temperature=float("nan")))


@pytest.mark.parametrize("layers", [1, 3])
@torch.no_grad()
def test_the_folded_lstm_is_the_trained_one(layers):
    torch.manual_seed(0)
    network = CharLstm(symbols=9, hidden_size=16, layers=layers)
    folded = FoldedLstm(network.embedding, network.lstm, network.output.weight, network.output.bias)
    symbols, state = torch.randint(9, (2, 5)), [torch.zeros(2, size) for size in folded.sizes]
    for column in symbols.T:
        logits, state = folded(state, folded.symbol_gates[column])
    torch.testing.assert_close(logits, network(symbols)[:, -1])


def test_one_query_is_enough_and_none_is_refused(tmp_path):
    settings = replace(ModelSettings(), hidden_size=16, layers=2, effort=0.01)
    assert train_char_lstm([["a"]], settings, tmp_path)[0].characters == "a"
    with pytest.raises(BadInput, match="no query"):
        train_char_lstm([[""], []], settings, tmp_path)
