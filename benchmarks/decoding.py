"""Times the exported char-LSTM decoder against an eager PyTorch beam search on the same weights.

Trains a model, then decodes the top 10 completions of held-out prefixes both ways, on one thread.
"""

import argparse
import asyncio
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import torch

from altquery.decode.alphabet import Alphabet
from altquery.decode.completer import Completer
from altquery.decode.layout import END, PADDING, RESERVED_SYMBOLS, START
from altquery.hosts.protocol import ExportedModel
from altquery.hosts.torchscript import load, run
from altquery.parse.words import normalise
from altquery_trainer.models.char_lstm import CharLstm
from altquery_trainer.models.char_lstm_ngrams import ORDERS, NgramMixer
from altquery_trainer.models.char_lstm_training import export_char_lstm, fit_char_lstm
from altquery_trainer.settings import ModelSettings

LIMIT = 10
REQUIRED_RATIO = 4
TURN = 25  # prefixes


class SameThreadHost:
    """Calls the exported file directly, so that neither decoder pays for a hop between threads."""

    def __init__(self, model: ExportedModel, device: str) -> None:
        self.module, self.device = load(model.cpu if device == "cpu" else model.gpu, device), device

    async def infer(self, model, tensors):
        inputs = [torch.from_numpy(array).to(self.device) for array in tensors.values()]
        return [output.numpy(force=True) for output in run(self.module, inputs)]


class EagerSearch:
    """The usual way: all beams take a step in one batch, and Python keeps the books.

    It has the same width, length and n-grams, and stops once no beam can enter the results.
    """

    def __init__(self, alphabet: Alphabet, network: CharLstm, ngrams: NgramMixer, device: str) -> None:
        self.alphabet, self.device = alphabet, device
        self.network, self.ngrams = network.to(device), ngrams.to(device)

    @torch.inference_mode()
    def complete(self, prefix: str) -> list[str]:
        prompt = [START, *self.alphabet.encode(prefix)]
        history = [PADDING] * max(ORDERS) + prompt
        inputs, state = torch.tensor([prompt], device=self.device), None
        beams: list[tuple[float, list[int]]] = [(0.0, [])]
        finished: list[tuple[float, list[int]]] = []
        for _ in range(self.alphabet.shape.length):
            hidden, state = self.network.lstm(self.network.embedding(inputs), state)
            recent = torch.tensor([(history + text)[-max(ORDERS) :] for _, text in beams], device=self.device)
            mass = self.ngrams(self.network.output(hidden[:, -1]).softmax(1), recent)
            scores = (mass / mass.sum(1, keepdim=True)).log()
            scores += torch.tensor([[score] for score, _ in beams], device=self.device)
            finished += zip(scores[:, END].tolist(), [text for _, text in beams], strict=True)
            finished = sorted(finished, reverse=True)[:LIMIT]

            scores[:, :RESERVED_SYMBOLS] = -torch.inf
            best, chosen = scores.flatten().topk(min(self.alphabet.shape.width, scores.numel()))
            moves = [divmod(choice, scores.size(1)) for choice in chosen.tolist()]
            beams = [
                (score, [*beams[parent][1], symbol])
                for score, (parent, symbol) in zip(best.tolist(), moves, strict=True)
            ]
            if len(finished) == LIMIT and beams[0][0] <= finished[-1][0]:
                break
            parents = torch.tensor([parent for parent, _ in moves], device=self.device)
            state = state[0][:, parents], state[1][:, parents]
            inputs = torch.tensor([[symbol] for _, symbol in moves], device=self.device)
        texts = [prefix + self.alphabet.decode(text) for _, text in finished]
        return [text for text in texts if text == " ".join(text.split()) and text != prefix]


async def compare(exported: Completer, eager: EagerSearch, prefixes: list[str]) -> float:
    """Prints the figures and returns the ratio of the medians."""
    expected, found, eager_seconds, exported_seconds = [], [], [], []
    # They take turns, to share any noise, but not at every prefix, which would time only cold caches.
    for first in range(0, len(prefixes), TURN):
        for prefix in prefixes[first : first + TURN]:
            start = time.perf_counter()
            expected.append(eager.complete(prefix))
            eager_seconds.append(time.perf_counter() - start)
        for prefix in prefixes[first : first + TURN]:
            start = time.perf_counter()
            found.append([item.text async for item in exported.complete(prefix, limit=LIMIT)])
            exported_seconds.append(time.perf_counter() - start)
    pairs = list(zip(expected, found, strict=True))
    same_first = [theirs[:1] == ours[:1] for theirs, ours in pairs]
    shared = [text in ours for theirs, ours in pairs for text in theirs]
    p50, p99 = np.percentile([eager_seconds, exported_seconds], [50, 99], axis=1) * 1000
    for column, name in enumerate(["eager", "exported"]):
        print(f"{name:<9} p50 {p50[column]:6.2f} ms   p99 {p99[column]:6.2f} ms")
    print(f"ratio     {p50[0] / p50[1]:.1f} at p50 (at least {REQUIRED_RATIO} is required)")
    print(f"agreement {np.mean(same_first):.1%} of first results, {np.mean(shared):.1%} of the top {LIMIT}")
    return p50[0] / p50[1]


def read_queries(log: Path | None) -> list[str]:
    if log:
        rows = pl.read_csv(log, infer_schema=False)
    else:
        from altquery_trainer.demo.simulate import simulated_log

        print("The log is simulated. Give --log FILE for a real one.")
        rows = simulated_log(0)
    return [query for text in rows["query"].drop_nulls() if len(query := normalise(text)) > 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=Path, help="a CSV file with a query column (default: a simulated log)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the training steps")
    parser.add_argument("--hidden-size", type=int, default=ModelSettings.hidden_size)
    options = parser.parse_args()

    rng = random.Random(0)
    queries = read_queries(options.log)
    rng.shuffle(queries)
    held_out = min(500, len(queries) // 10)
    prefixes = [query[: rng.randrange(2, len(query))] for query in queries[:held_out]]
    sessions = [[query] for query in queries[held_out:]]
    settings = ModelSettings(effort=options.effort, hidden_size=options.hidden_size)
    alphabet, network, ngrams, _ = fit_char_lstm(sessions, settings)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        host = SameThreadHost(export_char_lstm(alphabet, network, ngrams, Path(folder)), options.device)
    eager = EagerSearch(alphabet, network, ngrams, options.device)
    ratio = asyncio.run(compare(Completer(host, alphabet), eager, prefixes))
    raise SystemExit(int(ratio < REQUIRED_RATIO))


if __name__ == "__main__":
    main()
