"""Trains the encoder with a contrastive loss on the pairs."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import polars as pl
import torch
from torch import Tensor

from altquery.arrays import Floats, Ints
from altquery.bundle.ragged import Ragged
from altquery.bundle.report import LossPoint
from altquery.hosts.protocol import ExportedModel
from altquery.parse.words import words
from altquery.understand.pieces import MAX_PIECES, Pieces, piece_hashes
from altquery_trainer.export.torchscript import export
from altquery_trainer.models.encoder import WIDTH, Encoder
from altquery_trainer.models.loop import Batch, Schedule, fit
from altquery_trainer.settings import ModelSettings

BATCH = 512
MOST_PIECES = 60_000
EPOCHS = 3
FEWEST_STEPS, MOST_STEPS = 200, 800
LEARNING_RATE = 0.03
AT_ONCE = 20_000  # texts or words
NOISE = 0.5  # of the starting vectors: keeps apart the words that share a topic


@dataclass(frozen=True)
class TextEncoder:
    """The encoder with its vocabulary, for use while training."""

    model: Encoder
    pieces: Pieces

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Thought vectors and word vectors of normalised queries, as the server gets them."""
        return self.model.forward(torch.from_numpy(self.pieces.encoder_input([words(t) for t in texts])))

    @torch.no_grad()
    def thoughts(self, texts: Iterable[str]) -> Floats:
        """Thought vectors of any number of normalised texts, of any length."""
        bags = _Bags(texts, self.pieces)
        vectors = np.zeros((len(bags.texts), WIDTH), np.float32)
        for start in range(0, len(vectors), AT_ONCE):
            rows = np.arange(start, min(start + AT_ONCE, len(vectors)))
            vectors[rows] = self.model.pool(*bags.take(rows)).numpy()
        return vectors


def start_encoder(
    word_counts: Mapping[str, int], topics: Mapping[str, Floats], settings: ModelSettings
) -> TextEncoder:
    """An untrained encoder, in which a word starts near its topic vector and rare pieces count most."""
    hashes = np.fromiter(chain.from_iterable(map(piece_hashes, word_counts)), np.uint32)
    counts = np.repeat(np.fromiter(word_counts.values(), np.float64), MAX_PIECES)
    distinct, which = np.unique(np.append(0, hashes).astype(np.uint32), return_inverse=True)
    frequency = np.bincount(which[1:], counts, len(distinct))
    frequency[0] = np.inf
    kept = np.sort(np.argsort(-frequency, kind="stable")[:MOST_PIECES])
    pieces = Pieces(distinct[kept], _chance(Pieces(distinct[kept]), settings.seed))

    rows = _piece_rows(pieces, list(word_counts)).long()
    nothing = np.zeros(WIDTH, np.float32)
    word_topics = torch.from_numpy(np.array([topics.get(word, nothing) for word in word_counts], np.float32))
    table = torch.zeros(len(kept), WIDTH)
    for column in rows.T:
        table.index_add_(0, column, word_topics.view(-1, WIDTH))
    table /= torch.bincount(rows.flatten(), minlength=len(kept)).clamp(min=1)[:, None].sqrt()
    table = table / table.norm(dim=1, keepdim=True).clamp(min=1)
    noise = torch.randn(table.shape, generator=torch.Generator().manual_seed(settings.seed))
    table += NOISE * noise / WIDTH**0.5
    rarity = np.log1p(sum(word_counts.values()) / frequency[kept].clip(min=1)) / 2
    return TextEncoder(Encoder(table * torch.from_numpy(rarity).float()[:, None]), pieces)


def train_encoder(
    encoder: TextEncoder, pairs: pl.DataFrame, settings: ModelSettings, share_of_steps: float = 1.0
) -> list[LossPoint]:
    """Trains in place on rows of source, target, weight and origin: the source without its typos."""
    numbered = pl.concat([pairs["source"], pairs["target"]]).rank("dense").to_numpy().astype(np.int64) - 1
    bags = _Bags(pl.concat([pairs["source"], pairs["target"]]).unique().sort(), encoder.pieces)
    sources, targets = numbered.reshape(2, -1)
    origins = pairs["origin"].rank("dense").to_numpy().astype(np.int64)
    rng = np.random.default_rng(settings.seed)
    held_out = (rng.random(origins.max() + 1) < settings.validation_share)[origins]
    if held_out.sum() < BATCH / 8 or held_out.all():
        held_out[:] = False

    def batches(among: Ints) -> Iterator[Batch]:
        cumulative = np.cumsum(pairs["weight"].to_numpy()[among])
        while True:
            rows = among[cumulative.searchsorted(rng.random(BATCH) * cumulative[-1])]
            # Another right answer for the same query is no negative.
            related = (origins[rows] == origins[rows, None]) | (targets[rows] == targets[rows, None])
            np.fill_diagonal(related, False)
            yield *bags.take(np.append(sources[rows], targets[rows])), torch.from_numpy(related)

    validation = [next(batches(np.flatnonzero(held_out))) for _ in range(4 if held_out.any() else 0)]
    steps = np.clip(EPOCHS * len(pairs) / BATCH, FEWEST_STEPS, MOST_STEPS) * settings.effort * share_of_steps
    schedule = Schedule(max(int(steps), 1), LEARNING_RATE * share_of_steps**0.5, settings.time_budget)
    return fit("encoder", encoder.model, batches(np.flatnonzero(~held_out)), validation, schedule)


def export_encoder(encoder: TextEncoder, folder: Path) -> ExportedModel:
    return export(encoder.model, (torch.from_numpy(encoder.pieces.encoder_input([[]])),), folder)


def _chance(pieces: Pieces, seed: int) -> float:
    rng = random.Random(seed)
    gibberish = (
        ["".join(rng.choices(ascii_lowercase, k=rng.randint(3, 8))) for _ in range(rng.randint(1, 3))]
        for _ in range(2000)
    )
    return float(np.quantile([pieces.familiarity(words) for words in gibberish], 0.975))


def _piece_rows(pieces: Pieces, words: Sequence[str]) -> Tensor:
    chunks = [pieces.rows(words[start : start + AT_ONCE]) for start in range(0, len(words) or 1, AT_ONCE)]
    return torch.from_numpy(np.concatenate(chunks))


class _Bags:
    """Texts as runs of word numbers, so that a batch looks each word's pieces up once."""

    def __init__(self, texts: Iterable[str], pieces: Pieces) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self.texts = Ragged.from_rows(map(numbers.__getitem__, words(text)) for text in texts)
        self.pieces = _piece_rows(pieces, list(numbers))

    def take(self, rows: Ints) -> tuple[Tensor, Tensor, Tensor]:
        texts, at = self.texts.positions(rows)
        distinct, which = np.unique(self.texts.items[at], return_inverse=True)
        offsets = texts.searchsorted(np.arange(len(rows)))
        return self.pieces[distinct], torch.from_numpy(which), torch.from_numpy(offsets)
