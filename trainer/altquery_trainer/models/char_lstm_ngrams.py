"""Character n-grams mixed into the char-LSTM's prediction. They recall rare words that it blurs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from altquery.decode.layout import START, UNKNOWN

ORDERS = (3, 4, 5, 6, 8, 12)
FOLLOWERS = 4  # next characters kept for each context
MOST_CONTEXTS = 1_000_000
SLOTS = 4  # for each context. Of those that fall in one slot, the most frequent is kept.
BUCKETS = 10  # of counts, by powers of two


class NgramMixer(nn.Module):
    """Contexts are stored as hashes, each with its likeliest next symbols and their weights."""

    multipliers: Tensor
    slots: Tensor
    entries: Tensor

    def __init__(self, counts: "NgramCounts", trust: Tensor) -> None:
        super().__init__()
        self.register_buffer("multipliers", _multipliers())
        self.register_buffer("slots", counts.slots)
        weights = (counts.shares * trust[counts.kinds.int()]).clamp(max=1e4)
        self.register_buffer("entries", torch.stack([counts.followers.half(), weights.half()], 2).flatten(1))

    def forward(self, probabilities: Tensor, written: Tensor) -> Tensor:
        """Adds to probabilities [rows, symbols], which then need normalising."""
        longest = self.multipliers.size(1)
        hashes = _hashes(written.narrow(1, -longest, longest), self.multipliers)
        rows = _find(self.slots, hashes, self.entries.size(0)).view(-1)
        entries = self.entries.index_select(0, rows).float().view(written.size(0), -1, 2)
        followers, weights = entries.unbind(2)
        return probabilities.scatter_add_(1, followers.long(), weights)


@dataclass(frozen=True)
class NgramCounts:
    """The last row is empty and stands for every unknown context."""

    slots: Tensor  # at a hash's remainder: its row, xor the hash
    followers: Tensor  # [contexts, FOLLOWERS]
    shares: Tensor  # of the context's count
    kinds: Tensor  # the order and the two counts' buckets, which decide how far a share is trusted


def count_ngrams(stream: Tensor) -> NgramCounts:
    hashes, following = _contexts(stream)
    tables = []
    shorter = torch.zeros_like(following)
    for order in range(len(ORDERS)):
        unique, context, totals = hashes[:, order].unique(return_inverse=True, return_counts=True)
        # A context that occurs exactly where its shorter form does says nothing new.
        informative = totals[context] != shorter
        shorter = totals[context]
        kept, context = context[informative].unique(return_inverse=True)
        followers, counts = _likeliest(context, following[informative], len(kept))
        totals = totals[kept, None]
        kinds = (order * BUCKETS + _bucket(totals)) * BUCKETS + _bucket(counts)
        tables.append((totals[:, 0], unique[kept], followers, counts / totals, kinds.short()))
    totals, hashes, *columns = (torch.cat(column) for column in zip(*tables, strict=True))
    rows = totals.argsort(descending=True, stable=True)[:MOST_CONTEXTS]
    hashes = hashes[rows]
    slots = hashes.new_zeros(SLOTS * len(rows) + 1)
    places, winners = map(torch.from_numpy, np.unique((hashes % len(slots)).numpy(), return_index=True))
    slots[places] = winners ^ hashes[winners]
    return NgramCounts(slots, *(nn.functional.pad(column[rows], (0, 0, 0, 1)) for column in columns))


def fit_trust(counts: NgramCounts, held_out: Tensor, lstm_probabilities: Tensor) -> Tensor:
    """The weight of each kind of n-gram, against 1 for the LSTM, that best predicts a held-out stream.

    `lstm_probabilities` has the LSTM's probability of each symbol of the stream after the first.
    """
    hashes, following = _contexts(held_out)
    lstm_probabilities = lstm_probabilities[_predictable(held_out)]
    rows = _find(counts.slots, hashes, len(counts.shares))
    place, order, slot = counts.shares[rows].nonzero().unbind(1)
    entries = rows[place, order], slot
    shares, kinds = counts.shares[entries], counts.kinds[entries].long()
    right = counts.followers[entries] == following[place]
    by_order = torch.zeros(len(ORDERS), 1, requires_grad=True)
    by_counts = torch.zeros(1, BUCKETS**2, requires_grad=True)
    by_both = torch.zeros(len(ORDERS), BUCKETS**2, requires_grad=True)
    optimiser = torch.optim.Adam([by_order, by_counts, by_both], lr=0.15)
    for _ in range(60):
        weights = shares * (by_order + by_counts + by_both).exp().view(-1).index_select(0, kinds)
        mass = torch.ones_like(lstm_probabilities).index_add(0, place, weights)
        loss = (mass / lstm_probabilities.index_add(0, place, weights * right)).log().sum()
        optimiser.zero_grad()
        (loss + by_order.square().sum() + by_counts.square().sum() + by_both.square().sum()).backward()
        optimiser.step()
    return (by_order + by_counts + by_both).detach().exp().view(-1)


def _multipliers() -> Tensor:
    """[orders, longest order]. Small enough that no hash overflows."""
    longest = max(ORDERS)
    values = torch.randint(2**47, (len(ORDERS), longest), generator=torch.Generator().manual_seed(0))
    return values * (torch.arange(longest, 0, -1) <= torch.tensor(ORDERS)[:, None])


def _hashes(recent: Tensor, multipliers: Tensor) -> Tensor:
    return (recent.unsqueeze(1) * multipliers).sum(2)


def _predictable(stream: Tensor) -> Tensor:
    return (stream[1:] != START) & (stream[1:] != UNKNOWN)


def _contexts(stream: Tensor) -> tuple[Tensor, Tensor]:
    """The hashes [places, orders] before each symbol of the stream, and that symbol."""
    longest = max(ORDERS)
    places = torch.arange(len(stream))
    since_start = places - (places * (stream == START)).cummax(0).values
    recent = nn.functional.pad(stream, (longest - 1, 0)).unfold(0, longest, 1)
    ages, multipliers = torch.arange(longest - 1, -1, -1), _multipliers()
    blocks = _predictable(stream).nonzero()[:, 0].split(5_000)
    hashes = [_hashes(recent[block] * (ages <= since_start[block, None]), multipliers) for block in blocks]
    return torch.cat(hashes), stream[1:][_predictable(stream)]


def _likeliest(context: Tensor, following: Tensor, contexts: int) -> tuple[Tensor, Tensor]:
    """The most frequent followers of each context, and their counts: both [contexts, FOLLOWERS]."""
    pairs, counts = (context << 16 | following).unique(return_counts=True)
    order = ((pairs >> 16 << 32) - counts).argsort(stable=True)
    pairs, counts = pairs[order], counts[order]
    context = pairs >> 16
    rank = torch.arange(len(pairs)) - torch.searchsorted(context, context)
    top = rank < FOLLOWERS
    table = torch.zeros(contexts, FOLLOWERS, 2, dtype=torch.long)
    table[context[top], rank[top]] = torch.stack([pairs & 0xFFFF, counts], 1)[top]
    return table[..., 0].short(), table[..., 1]


def _bucket(counts: Tensor) -> Tensor:
    return counts.clamp(min=1).log2().ceil().long().clamp(max=BUCKETS - 1)


def _find(slots: Tensor, hashes: Tensor, rows: int) -> Tensor:
    """A slot that is empty or holds another hash gives a huge number, and so the last row."""
    return slots.take(hashes % slots.size(0)).bitwise_xor_(hashes).clamp_max_(rows - 1)
