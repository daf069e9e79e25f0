"""Trains the char-LSTM on a log's sessions."""

import math
import random
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain
from pathlib import Path

import torch
from torch import Tensor

from altquery.bundle.report import LossPoint
from altquery.decode.alphabet import PROMPT_LENGTH, Alphabet
from altquery.decode.layout import START, BeamShape
from altquery.errors import BadInput
from altquery.hosts.protocol import ExportedModel
from altquery_trainer.export.torchscript import export
from altquery_trainer.models.beam import example_search
from altquery_trainer.models.beam_cell import state_sizes
from altquery_trainer.models.char_lstm import CharDecoder, CharLstm
from altquery_trainer.models.char_lstm_ngrams import NgramMixer, count_ngrams, fit_trust
from altquery_trainer.models.char_lstm_stream import (
    endless_batches,
    frequent_characters,
    symbol_stream,
    windows,
)
from altquery_trainer.models.loop import Schedule, fit
from altquery_trainer.settings import ModelSettings

BATCH_SYMBOLS = 2048
EPOCHS = 8  # for each distinct query; its repeats count once each
FEWEST_STEPS, MOST_STEPS = 150, 2700
MOST_MADE_UP_STEPS = 450  # made-up queries teach little but spelling, which the n-grams also hold
MOST_COUNTED, MOST_HELD_OUT = 2_000_000, 50_000  # symbols


def train_char_lstm(
    sessions: Sequence[Sequence[str]], settings: ModelSettings, folder: Path, made_up: bool = False
) -> tuple[Alphabet, ExportedModel, list[LossPoint]]:
    """Each session is its normalised queries, in order. `made_up` says that most of them are not real."""
    alphabet, network, ngrams, curve = fit_char_lstm(sessions, settings, made_up)
    return alphabet, export_char_lstm(alphabet, network, ngrams, folder), curve


def fit_char_lstm(
    sessions: Sequence[Sequence[str]], settings: ModelSettings, made_up: bool = False
) -> tuple[Alphabet, CharLstm, NgramMixer, list[LossPoint]]:
    sessions = [queries for session in sessions if (queries := [query for query in session if query])]
    if not sessions:
        raise BadInput("The char-LSTM has no query to learn from. Give --log a file with queries in it.")
    torch.manual_seed(settings.seed)
    random.Random(settings.seed).shuffle(sessions)
    steps = math.ceil(settings.effort * min(MOST_MADE_UP_STEPS if made_up else MOST_STEPS, _steps(sessions)))
    lengths = list(accumulate(sum(len(query) + 1 for query in session) for session in sessions))
    del sessions[1 + bisect(lengths, max(MOST_COUNTED, steps * BATCH_SYMBOLS)) :]  # training reads no more
    state = sum(state_sizes(settings.hidden_size, settings.layers))
    shape = BeamShape(width=16, length=48, steps=16, results=20, state=state)
    alphabet = Alphabet(frequent_characters(sessions), shape)
    stream = symbol_stream(sessions, alphabet)
    training, held_out = _split(stream, settings.validation_share)

    network = CharLstm(len(alphabet), settings.hidden_size, settings.layers)
    size = BATCH_SYMBOLS // settings.unroll
    batches = endless_batches(training, settings.unroll, size)
    inputs, targets = windows(held_out, settings.unroll)
    validation = list(zip(inputs.split(4 * size), targets.split(4 * size), strict=True))
    schedule = Schedule(steps, settings.learning_rate, settings.time_budget, weight_decay=0.1)
    curve = fit("char-LSTM", network, batches, validation, schedule)
    trust = fit_trust(count_ngrams(training[:MOST_COUNTED]), held_out, _probabilities(network, held_out))
    return alphabet, network, NgramMixer(count_ngrams(stream[:MOST_COUNTED]), trust), curve


def export_char_lstm(
    alphabet: Alphabet, network: CharLstm, ngrams: NgramMixer, folder: Path
) -> ExportedModel:
    example = torch.zeros(1, PROMPT_LENGTH, dtype=torch.int32), *example_search(alphabet.shape)
    return export(CharDecoder(network, ngrams, alphabet.shape), example, folder)


def _steps(sessions: Sequence[Sequence[str]]) -> float:
    counts = Counter(chain.from_iterable(sessions))
    symbols = sum((len(query) + 2) * (EPOCHS + count - 1) for query, count in counts.items())
    return FEWEST_STEPS + symbols / BATCH_SYMBOLS


def _split(stream: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """Training and held-out streams, cut between sessions. A single session has to be both."""
    starts = (stream == START).nonzero()[1:, 0]
    if not len(starts):
        return stream, stream[:MOST_HELD_OUT]
    cut = int(starts[(starts - min(MOST_HELD_OUT, share * len(stream))).abs().argmin()])
    return stream[cut:], stream[: min(cut, MOST_HELD_OUT)]


@torch.no_grad()
def _probabilities(network: CharLstm, stream: Tensor) -> Tensor:
    """What the network gives each symbol of the stream after the first."""
    hidden = network.lstm(network.embedding(stream[None, :-1]))[0][0]
    blocks = zip(hidden.split(BATCH_SYMBOLS), stream[1:, None].split(BATCH_SYMBOLS), strict=True)
    chosen = [network.output(states).softmax(1).gather(1, symbols) for states, symbols in blocks]
    return torch.cat(chosen)[:, 0].clamp(min=1e-12)
