"""Pairs of texts as the seq2seq model's lexicon and batches."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache

import polars as pl
import torch
from torch import Tensor

from altquery.decode.layout import END, PADDING
from altquery.decode.lexicon import SOURCE_WORDS, Lexicon
from altquery.parse.words import normalise, words
from altquery_trainer.models.loop import Batch

Encode = Callable[[Sequence[str]], tuple[Tensor, Tensor]]

TARGET_WORDS = 10
MOST_WORDS = 5000
FORGETTING = 0.1  # how often a word of the source is treated as unknown, to teach copying
BATCH_SIZE = 64
SORTED_BATCHES = 4  # drawn together and sorted by length, so that little of each is padding


def frequent_words(pairs: pl.DataFrame, allowed: Container[str]) -> list[str]:
    weights: Counter[str] = Counter()
    targets = pairs.group_by("target", maintain_order=True).agg(pl.col("weight").sum())
    for target, weight in targets.iter_rows():
        for word in _target_words(target):
            weights[word] += weight
    return [word for word, _ in weights.most_common() if word in allowed][:MOST_WORDS]


def endless_batches(pairs: pl.DataFrame, lexicon: Lexicon, encode: Encode) -> Iterator[Batch]:
    while True:
        drawn = sample(pairs, SORTED_BATCHES * BATCH_SIZE)
        lengths = pl.Series([len(_target_words(target)) for target in drawn["target"]])
        for alike in drawn.sort(lengths, maintain_order=True).iter_slices(BATCH_SIZE):
            yield batch(alike, lexicon, encode, FORGETTING)


def with_running_weight(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.with_columns(running=pl.col("weight").cast(pl.Float64).cum_sum())


def sample(pairs: pl.DataFrame, count: int) -> pl.DataFrame:
    """Draws by weight from the result of `with_running_weight`."""
    running = pairs["running"]
    draws = torch.rand(count, dtype=torch.float64) * running[-1]
    return pairs[running.search_sorted(pl.Series(draws.numpy()))]


def batch(pairs: pl.DataFrame, lexicon: Lexicon, encode: Encode, forgetting: float = 0.0) -> Batch:
    """Source symbols, the encoder's vectors and target symbols."""
    sources = [normalise(source) for source in pairs["source"]]
    forgotten = (torch.rand(len(sources), SOURCE_WORDS) < forgetting).tolist()
    source_rows, target_rows = [], []
    for source, target, forget in zip(sources, pairs["target"], forgotten, strict=True):
        source_words = words(source)[:SOURCE_WORDS]
        symbols = lexicon.encode_source(source_words)
        for place, word in enumerate(source_words):
            if forget[first := source_words.index(word)]:
                symbols[place] = lexicon.first_copy + first
        own = dict(zip(source_words, symbols, strict=False))
        # A word that can be neither written nor copied is skipped.
        row = [s for word in _target_words(target) if (s := own.get(word) or lexicon.symbols.get(word))]
        source_rows.append(symbols)
        target_rows.append([*row, END])
    longest = max(map(len, target_rows))
    with torch.no_grad():
        thoughts, word_vectors = encode(sources)
    return (
        torch.tensor(source_rows),
        torch.cat([thoughts.unsqueeze(1), word_vectors[:, :SOURCE_WORDS]], 1),
        torch.tensor([row + [PADDING] * (longest - len(row)) for row in target_rows]),
    )


@lru_cache(maxsize=1 << 14)
def _target_words(target: str) -> list[str]:
    """Each word once, as the decoder never repeats one."""
    return list(dict.fromkeys(words(normalise(target))))[:TARGET_WORDS]
