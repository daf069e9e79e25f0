"""Beam search and sampling inside the script, for any model that can take one step."""

import torch
from torch import Tensor, nn

from altquery.decode.layout import DEAD, END, PADDING, START, UNKNOWN, BeamShape


class BeamSearch(nn.Module):
    """Advances the beams by a few steps. `altquery.decode.layout` describes the tensors.

    `step(state, symbols, written, context)` reads `symbols`, the last column of `written`, and returns the
    log-probabilities of the next symbol and the new state. Its rows are requests x live beams,
    and its state is a list of `parts` tensors of one size.
    """

    def __init__(self, step: nn.Module, shape: BeamShape, parts: int) -> None:
        super().__init__()
        self.step, self.parts = step, parts
        self.width, self.length, self.steps = shape.width, shape.length, shape.steps
        self.end, self.dead = END, DEAD

    def forward(self, beams: Tensor, controls: Tensor, context: list[Tensor]) -> tuple[Tensor, Tensor]:
        # The books are kept in lists: at these sizes a tensor operation costs more than a short loop.
        options: list[list[float]] = controls.tolist()
        sampling = max([row[0] for row in options]) > 0
        # For each request, best first: rank, log-probability, step (-1 for earlier calls), row of `texts`.
        results = [[[rank, 0.0, -1.0, 0.0] for rank in row[2:]] for row in options]
        texts: list[Tensor] = []
        first_row = 0

        requests, live = beams.size(0), max(1, _live(beams.select(2, 0), results))
        rows = beams.narrow(1, 0, live).flatten(0, 1)
        ranks, scores, written, packed = rows.split([1, 1, self.length, rows.size(1) - 2 - self.length], 1)
        written, state = written.long(), list(packed.chunk(self.parts, 1))
        symbols = written.select(1, -1)
        for step in range(self.steps):
            log_probabilities, state = self.step(state, symbols, written, context)
            choices = log_probabilities.size(1)
            next_scores = log_probabilities.add_(scores.reshape(-1, 1))
            next_ranks = next_scores
            if sampling:
                seed = controls[:, 1].long() * self.steps + step
                next_ranks = _sample(next_scores.view(requests, live, -1), ranks, controls[:, 0], seed)

            ended = self._take_endings(next_ranks)
            _record(results, ended, self._take_endings(next_scores) if sampling else ended, step, first_row)
            texts.append(written)
            first_row += len(ended)

            # Ranks only fall, so a beam below the last of the results can never enter them.
            ranks, chosen = next_ranks.view(requests, -1).topk(min(self.width, live * choices))
            surviving = _live(ranks, results)
            if surviving < ranks.size(1):
                ranks, chosen = ranks.narrow(1, 0, max(1, surviving)), chosen.narrow(1, 0, max(1, surviving))
            scores = next_scores.view(requests, -1).gather(1, chosen) if sampling else ranks
            if requests > 1:
                chosen = chosen + torch.arange(requests, device=chosen.device).unsqueeze(1) * (live * choices)
            chosen = chosen.view(-1)
            parents = chosen.div(choices, rounding_mode="trunc")
            symbols = chosen.sub(parents, alpha=choices)
            state = [part.index_select(0, parents) for part in state]
            kept = written.index_select(0, parents).narrow(1, 1, self.length - 1)
            written = torch.cat([kept, symbols.unsqueeze(1)], 1)
            live = ranks.size(1)
            if surviving == 0:
                break

        heads, places = torch.tensor(results, device=beams.device).split([3, 1], 2)
        ended_texts = torch.cat(texts).index_select(0, places.flatten().long())
        finished = torch.cat([heads, ended_texts.view(requests, -1, self.length).float()], 2)
        rows = torch.cat(
            [ranks.reshape(-1, 1), scores.reshape(-1, 1), written.float(), torch.cat(state, 1)], 1
        )
        alive = ranks.view(requests, live) > heads[:, -1:, 0]
        beams = self._fixed(rows.view(requests, live, -1), alive, self.width)
        return beams, self._fixed(finished, heads.select(2, 2) >= 0, finished.size(1))

    def _take_endings(self, candidates: Tensor) -> list[float]:
        column = candidates.select(1, self.end)
        endings: list[float] = column.tolist()
        column.fill_(self.dead)
        return endings

    def _fixed(self, rows: Tensor, keep: Tensor, size: int) -> Tensor:
        """Exactly `size` rows. The rest are blanked, as how many were computed depends on the batch."""
        fixed = rows.new_zeros([rows.size(0), size, rows.size(2)])
        fixed.narrow(2, 0, 2).fill_(self.dead)
        filled = fixed.narrow(1, 0, rows.size(1))
        filled.copy_(torch.where(keep.unsqueeze(2), rows, filled))
        return fixed


def without_reserved(bias: Tensor) -> Tensor:
    """An output layer's bias, changed so that of the reserved symbols only the end mark is ever written."""
    return bias.detach().index_fill(0, torch.tensor([PADDING, START, UNKNOWN]), -1e4)


def example_search(shape: BeamShape) -> tuple[Tensor, Tensor]:
    """The beams and controls of one request, for export."""
    return torch.zeros(1, shape.width, 2 + shape.length + shape.state), torch.zeros(1, 2 + shape.results)


def _record(
    results: list[list[list[float]]], ranks: list[float], scores: list[float], step: int, first_row: int
) -> None:
    """Enters the texts that end at this step, if they beat the last of their request's results."""
    live = len(ranks) // len(results)
    for request, best in enumerate(results):
        floor = best[-1][0]
        for row in range(request * live, (request + 1) * live):
            rank = ranks[row]
            if rank > floor:
                best.pop()
                place = len(best)
                while place > 0 and best[place - 1][0] < rank:
                    place -= 1
                best.insert(place, [rank, scores[row], float(step), float(first_row + row)])
                floor = best[-1][0]


def _live(ranks: Tensor, results: list[list[list[float]]]) -> int:
    """The most beams that any request still needs. `ranks` is [requests, beams], best first."""
    ranked: list[list[float]] = ranks.tolist()
    most = 0
    for request, row in enumerate(ranked):
        live, floor = len(row), results[request][-1][0]
        while live > most and row[live - 1] <= floor:
            live -= 1
        most = live
    return most


def _sample(scores: Tensor, parent_ranks: Tensor, temperature: Tensor, seed: Tensor) -> Tensor:
    """Ranks that make the search draw texts without replacement, for requests with a temperature.

    This is stochastic beam search: Gumbel noise, shifted so that a beam's best child keeps the beam's rank.
    """
    temperature = temperature.view(-1, 1, 1)
    uniform = _uniform(seed, scores.size(1) * scores.size(2)).view_as(scores)
    noisy = scores.clamp(min=-1e9) / temperature.clamp(min=0.01) - uniform.log().neg().log()
    below_best = (noisy - noisy.amax(2, keepdim=True)).expm1().neg().log()
    ranks = -torch.logaddexp(-parent_ranks.reshape(scores.size(0), -1, 1), below_best - noisy)
    return torch.where(temperature > 0, ranks, scores).flatten(0, 1)


def _uniform(seed: Tensor, count: int) -> Tensor:
    """[requests, count] within (0, 1): a hash of each request's seed, as a generator would be state."""
    bits = _scramble(_scramble(seed).unsqueeze(1) + torch.arange(count, device=seed.device) * 0x9E3779B1)
    return ((bits >> 9).float() + 0.5) / 8388608.0


def _scramble(bits: Tensor) -> Tensor:
    bits = bits & 0xFFFFFFFF
    for _ in range(2):
        bits = ((bits ^ (bits >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return bits ^ (bits >> 16)
