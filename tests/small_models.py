"""Small real models for testing the export and the hosts."""

import torch
from torch import Tensor, nn


class Tagger(nn.Module):
    """Has what hosts get wrong: several types, one number per request, and a strided output."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = nn.Embedding(20, 32)
        self.hidden = nn.Linear(32, 32)
        self.dropout = nn.Dropout(0.5)
        self.head = nn.Linear(32, 3)
        self.head.keep_float = True

    def forward(self, tokens: Tensor, mask: Tensor, offset: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        positions = torch.arange(tokens.size(1), device=self.embedding.weight.device)
        scores = self.head(self.dropout(self.hidden(self.embedding(tokens)).tanh()))
        return scores.transpose(1, 2), (tokens * mask).sum(1) + offset, mask & (positions > 0)

    @staticmethod
    def example(requests):
        generator = torch.Generator().manual_seed(requests)
        tokens = torch.randint(20, (requests, 5), generator=generator)
        return tokens, tokens % 3 > 0, torch.arange(requests)


class Counter(nn.Module):
    """Breaks the contract to show a host's batches: it works for `rounds`, then tells the batch's size."""

    def forward(self, rounds: Tensor) -> Tensor:
        work = torch.ones(128, 128, device=rounds.device)
        for _ in range(int(rounds.sum())):
            work = (work @ work) / 128
        return (work[0, 0] * rounds.size(0)).expand(rounds.size(0))

    @staticmethod
    def example(requests):
        return (torch.zeros(requests, dtype=torch.int64),)
