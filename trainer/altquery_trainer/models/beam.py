"""Beam search and sampling inside the script, for any model that can take one step."""

import torch
from torch import Tensor, nn

from altquery.decode.layout import DEAD, END, BeamShape


class BeamSearch(nn.Module):
    """Advances the beams by a few steps. `altquery.decode.layout` describes the tensors.

    `step(state, written, context)` reads the last symbol of each row of `written`, and returns the
    log-probabilities of the next symbol and the new state. Its rows are requests x live beams.
    """

    def __init__(self, step: nn.Module, shape: BeamShape) -> None:
        super().__init__()
        self.step = step
        self.width, self.length, self.steps = shape.width, shape.length, shape.steps
        self.results, self.end, self.dead = shape.results, END, DEAD

    def forward(self, beams: Tensor, controls: Tensor, context: list[Tensor]) -> tuple[Tensor, Tensor]:
        requests = beams.size(0)
        temperature, seed, best = controls[:, 0], controls[:, 1].long(), controls[:, 2:]
        sampling = bool(temperature.max() > 0)
        request_rows = torch.arange(requests, device=beams.device).unsqueeze(1)
        live = max(1, _live(beams[:, :, 0], best))
        ranks, scores = beams[:, :live, 0], beams[:, :live, 1]
        written = beams[:, :live, 2 : 2 + self.length].flatten(0, 1).long()
        state = beams[:, :live, 2 + self.length :].flatten(0, 1)
        ended_ranks: list[Tensor] = []
        ended_scores: list[Tensor] = []
        ended_texts: list[Tensor] = []
        for step in range(self.steps):
            log_probabilities, state = self.step(state, written, context)
            symbols = log_probabilities.size(1)
            next_scores = log_probabilities.view(requests, live, symbols).add_(scores.unsqueeze(2))
            next_ranks = next_scores
            if sampling:
                next_ranks = _sample(next_scores, ranks, temperature, seed * self.steps + step)

            ended_ranks.append(self._take_endings(next_ranks))
            ended_scores.append(self._take_endings(next_scores) if sampling else ended_ranks[-1])
            ended_texts.append(written)
            best = torch.cat([best, ended_ranks[-1]], 1).topk(self.results)[0]

            # Ranks only fall, so a beam below the last of the results can never enter them.
            ranks, chosen = next_ranks.view(requests, -1).topk(min(self.width, live * symbols))
            surviving = _live(ranks, best)
            if surviving < ranks.size(1):
                ranks, chosen = ranks[:, : max(1, surviving)], chosen[:, : max(1, surviving)]
            scores = next_scores.view(requests, -1).gather(1, chosen) if sampling else ranks
            parents = chosen.div(symbols, rounding_mode="floor")
            if requests > 1:
                parents.add_(request_rows, alpha=live)
            parents = parents.view(-1)
            state = state.index_select(0, parents)
            written = torch.cat([written.index_select(0, parents)[:, 1:], (chosen % symbols).view(-1, 1)], 1)
            live = ranks.size(1)
            if surviving == 0:
                break

        floor = best[:, -1:]
        rows = torch.cat([ranks.reshape(-1, 1), scores.reshape(-1, 1), written.float(), state], 1)
        rows = rows.view(requests, live, -1)
        finished = self._finished(ended_ranks, ended_scores, ended_texts)
        beams = self._fixed(rows, ranks > floor, self.width)
        return beams, self._fixed(finished, finished[:, :, 0] >= floor, self.results)

    def _take_endings(self, candidates: Tensor) -> Tensor:
        column = candidates.select(2, self.end)
        endings = column.clone()
        column.fill_(self.dead)
        return endings

    def _finished(self, ranks: list[Tensor], scores: list[Tensor], texts: list[Tensor]) -> Tensor:
        """The best of the texts that ended at each step."""
        requests = ranks[0].size(0)
        widths = torch.tensor([part.size(1) for part in ranks], device=ranks[0].device)
        steps = torch.repeat_interleave(widths).float().expand(requests, -1)
        heads = torch.stack([torch.cat(ranks, 1), torch.cat(scores, 1), steps], 2)
        written = torch.cat([text.view(requests, -1, self.length) for text in texts], 1)
        rows = torch.cat([heads, written.float()], 2)
        top = heads[:, :, 0].topk(min(self.results, rows.size(1)))[1]
        return rows.gather(1, top.unsqueeze(2).expand(-1, -1, rows.size(2)))

    def _fixed(self, rows: Tensor, keep: Tensor, size: int) -> Tensor:
        """Exactly `size` rows. The rest are blanked, as how many were computed depends on the batch."""
        fixed = rows.new_zeros([rows.size(0), size, rows.size(2)])
        fixed[:, :, :2] = self.dead
        filled = fixed[:, : rows.size(1)]
        filled.copy_(torch.where(keep.unsqueeze(2), rows, filled))
        return fixed


def example_search(shape: BeamShape) -> tuple[Tensor, Tensor]:
    """The beams and controls of one request, for export."""
    return torch.zeros(1, shape.width, 2 + shape.length + shape.state), torch.zeros(1, 2 + shape.results)


def _live(ranks: Tensor, best: Tensor) -> int:
    """The most beams that any request still needs. Both arguments are sorted, best first."""
    above = ranks > best[:, -1:]
    return int(above.count_nonzero() if above.size(0) == 1 else above.sum(1).max())


def _sample(scores: Tensor, parent_ranks: Tensor, temperature: Tensor, seed: Tensor) -> Tensor:
    """Ranks that make the search draw texts without replacement, for requests with a temperature.

    This is stochastic beam search: Gumbel noise, shifted so that a beam's best child keeps the beam's rank.
    """
    temperature = temperature.view(-1, 1, 1)
    uniform = _uniform(seed, scores.size(1) * scores.size(2)).view_as(scores)
    noisy = scores.clamp(min=-1e9) / temperature.clamp(min=0.01) - uniform.log().neg().log()
    below_best = (noisy - noisy.amax(2, keepdim=True)).expm1().neg().log()
    ranks = -torch.logaddexp(-parent_ranks.unsqueeze(2), below_best - noisy)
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
