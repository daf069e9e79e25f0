"""The encoder: from a text's pieces to a vector for each word, and one thought vector."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 128
SHARPNESS = 12.0  # the contrastive loss's inverse temperature


class Encoder(nn.Module):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = nn.Parameter(table)  # [pieces, WIDTH]

    def word_vectors(self, pieces: Tensor) -> Tensor:
        """[words, MAX_PIECES] -> [words, WIDTH]. A word's length of vector is its importance."""
        known = (pieces != 0).sum(1, keepdim=True).clamp(min=1)
        return functional.embedding_bag(pieces, self.table, mode="sum", padding_idx=0) / known.sqrt()

    def forward(self, pieces: Tensor) -> tuple[Tensor, Tensor]:
        """[requests, MAX_WORDS, MAX_PIECES] -> [requests, WIDTH] and [requests, MAX_WORDS, WIDTH]."""
        words = self.word_vectors(pieces.flatten(0, 1)).view(pieces.size(0), pieces.size(1), -1)
        return functional.normalize(words.sum(1), dim=1), words

    def pool(self, pieces: Tensor, words: Tensor, offsets: Tensor) -> Tensor:
        """Thought vectors for texts of any length, each a run of `words`, which index `pieces`."""
        summed = functional.embedding_bag(words, self.word_vectors(pieces), offsets, mode="sum")
        return functional.normalize(summed, dim=1)

    def loss(self, pieces: Tensor, words: Tensor, offsets: Tensor, related: Tensor) -> Tensor:
        """The texts are sources, then their targets. Each source must pick its own target from the batch."""
        sources, targets = self.pool(pieces, words, offsets).chunk(2)
        logits = (SHARPNESS * sources @ targets.T).masked_fill(related, -1e4)
        return functional.cross_entropy(logits, torch.arange(len(sources), device=logits.device))
