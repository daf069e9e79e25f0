"""The log as one stream of symbols, and the windows of it that the char-LSTM trains on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from altquery.decode.alphabet import Alphabet
from altquery.decode.layout import END, PADDING, START
from altquery_trainer.models.loop import Batch

MOST_CHARACTERS = 2040  # the n-gram table holds symbols in float16, which is exact up to 2048


def frequent_characters(sessions: Sequence[Sequence[str]]) -> str:
    counts = Counter("".join(chain.from_iterable(sessions)))
    return "".join(sorted(character for character, _ in counts.most_common(MOST_CHARACTERS)))


def symbol_stream(sessions: Sequence[Sequence[str]], alphabet: Alphabet) -> Tensor:
    return torch.from_numpy(
        np.fromiter(chain.from_iterable(map(alphabet.encode_session, sessions)), np.int64)
    )


def windows(stream: Tensor, unroll: int, offset: int = 0) -> Batch:
    """Inputs and targets, each [windows, unroll], that cover the stream about once.

    Every window opens at a query as if a session began there, which is how a prefix with no context is read.
    """
    padded = torch.cat([stream, stream.new_full([unroll], PADDING)])
    openings = (((stream == START) | (stream == END)) & (padded[1 : len(stream) + 1] > START)).nonzero()[:, 0]
    nearest = torch.searchsorted(openings, torch.arange(0, len(stream), unroll) + offset)
    rows = padded[openings[(nearest % len(openings)).unique(), None] + torch.arange(unroll + 1)]
    rows[:, 0] = START
    targets = rows[:, 1:]
    return rows[:, :-1], targets.masked_fill(targets == START, PADDING)


def endless_batches(stream: Tensor, unroll: int, size: int) -> Iterator[Batch]:
    while True:
        inputs, targets = windows(stream, unroll, int(torch.randint(unroll, [])))
        for rows in torch.randperm(len(inputs)).tensor_split(max(1, len(inputs) // size)):
            yield inputs[rows], targets[rows]
