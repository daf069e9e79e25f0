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
        self.results, self.end, self.dead = shape.results, END, DEAD

    def forward(self, beams: Tensor, controls: Tensor, context: list[Tensor]) -> tuple[Tensor, Tensor]:
        requests = beams.size(0)
        temperature, seed, best = controls[:, 0], controls[:, 1].long(), controls[:, 2:]
        sampling = bool(temperature.max() > 0)
        live = max(1, _live(beams.select(2, 0), best))
        rows = beams.narrow(1, 0, live).flatten(0, 1)
        ranks, scores, written, packed = rows.split([1, 1, self.length, rows.size(1) - 2 - self.length], 1)
        written, state = written.long(), list(packed.chunk(self.parts, 1))
        symbols = written.select(1, -1)
        ended_ranks: list[Tensor] = []
        ended_scores: list[Tensor] = []
        ended_texts: list[Tensor] = []
        for step in range(self.steps):
            log_probabilities, state = self.step(state, symbols, written, context)
            choices = log_probabilities.size(1)
            next_scores = log_probabilities.add_(scores.reshape(-1, 1)).view(requests, live, choices)
            next_ranks = next_scores
            if sampling:
                next_ranks = _sample(next_scores, ranks, temperature, seed * self.steps + step)

            ended_ranks.append(self._take_endings(next_ranks))
            ended_scores.append(self._take_endings(next_scores) if sampling else ended_ranks[-1])
            ended_texts.append(written)
            best = torch.cat([best, ended_ranks[-1]], 1).topk(self.results)[0]

            # Ranks only fall, so a beam below the last of the results can never enter them.
            ranks, chosen = next_ranks.view(requests, -1).topk(min(self.width, live * choices))
            surviving = _live(ranks, best)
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

        floor = best.narrow(1, -1, 1)
        rows = torch.cat(
            [ranks.reshape(-1, 1), scores.reshape(-1, 1), written.float(), torch.cat(state, 1)], 1
        )
        beams = self._fixed(rows.view(requests, live, -1), ranks.view(requests, live) > floor, self.width)
        finished = self._finished(ended_ranks, ended_scores, ended_texts)
        return beams, self._fixed(finished, finished.select(2, 0) >= floor, self.results)

    def _take_endings(self, candidates: Tensor) -> Tensor:
        column = candidates.select(2, self.end)
        endings = column.clone()
        column.fill_(self.dead)
        return endings

    def _finished(self, ranks: list[Tensor], scores: list[Tensor], texts: list[Tensor]) -> Tensor:
        """The best of the texts that ended at each step."""
        requests = ranks[0].size(0)
        steps: list[float] = []
        for step, part in enumerate(ranks):
            steps += [float(step)] * part.size(1)
        ranked = torch.cat(ranks, 1)
        step_column = torch.tensor(steps, device=ranked.device).expand_as(ranked)
        heads = torch.stack([ranked, torch.cat(scores, 1), step_column], 2)
        written = torch.cat([text.view(requests, -1, self.length) for text in texts], 1)
        rows = torch.cat([heads, written.float()], 2)
        top = ranked.topk(min(self.results, len(steps)))[1]
        return rows.gather(1, top.unsqueeze(2).expand(-1, -1, rows.size(2)))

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


def _live(ranks: Tensor, best: Tensor) -> int:
    """The most beams that any request still needs. Both arguments are sorted, best first."""
    ranked: list[list[float]] = ranks.tolist()  # cheaper than tensor operations at this size
    finished: list[list[float]] = best.tolist()
    most = 0
    for request, row in enumerate(ranked):
        live = len(row)
        while live > most and row[live - 1] <= finished[request][-1]:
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
    return torch.where(temperature > 0, ranks, scores)


def _uniform(seed: Tensor, count: int) -> Tensor:
    """[requests, count] within (0, 1): a hash of each request's seed, as a generator would be state."""
    bits = _scramble(_scramble(seed).unsqueeze(1) + torch.arange(count, device=seed.device) * 0x9E3779B1)
    return ((bits >> 9).float() + 0.5) / 8388608.0


def _scramble(bits: Tensor) -> Tensor:
    bits = bits & 0xFFFFFFFF
    for _ in range(2):
        bits = ((bits ^ (bits >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return bits ^ (bits >> 16)
