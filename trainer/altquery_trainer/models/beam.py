"""Beam search and sampling inside the script, for any model that can take one step."""

import torch
from torch import Tensor, nn

from altquery.decode.layout import DEAD, END, PADDING, START, UNKNOWN, BeamShape


class BeamSearch(nn.Module):
    """Advances the beams by a few steps. `altquery.decode.layout` describes the tensors.

    `step(state, symbols, written, context)` reads `symbols`, the last column of `written`, and returns the
    log-probabilities of the next symbol and the new state. Its rows are requests x live beams,
    and its state is a list of tensors of `state_sizes` columns. A step with no `context` need not know
    whose rows they are, so it is given only those that are needed: most of a batch would be padding.

    Ranks only fall, so a beam below the last of a request's results is dropped, which changes nothing.
    """

    blank: Tensor

    def __init__(self, step: nn.Module, shape: BeamShape, state_sizes: list[int]) -> None:
        super().__init__()
        self.step, self.columns = step, [1, 1, shape.length, *state_sizes]
        self.width, self.length, self.steps = shape.width, shape.length, shape.steps
        self.end, self.dead = END, DEAD
        self.register_buffer("blank", torch.tensor([DEAD, DEAD] + [0.0] * (shape.length + shape.state)))

    def forward(self, beams: Tensor, controls: Tensor, context: list[Tensor]) -> tuple[Tensor, Tensor]:
        # The books are kept in lists: at these sizes a tensor operation costs more than a short loop.
        options: list[list[float]] = controls.tolist()
        sampling = max([row[0] for row in options]) > 0
        bests = [sorted(row[2:]) for row in options]  # the ranks of each request's results, worst first
        # For each request: rank, log-probability, step, row of `texts`.
        results = [torch.jit.annotate(list[list[float]], []) for _ in options]
        texts = [beams.new_zeros([1, self.length], dtype=torch.long)]  # first, a row for empty results
        first_row = 1

        hopeful = _hopeful(beams.select(2, 0), bests)
        requests, live = beams.size(0), max(1, max(hopeful))
        columns = beams.narrow(1, 0, live).flatten(0, 1).split_with_sizes(self.columns, 1)
        ranks, scores, written, state = columns[0], columns[1], columns[2].long(), list(columns[3:])
        symbols = written.select(1, -1)
        packed, needed = requests > 1 and len(context) == 0 and max(hopeful) > 0, symbols
        if packed:
            needed = _needed(hopeful, live, beams)
            state = [part.index_select(0, needed) for part in state]
        for step in range(self.steps):
            if packed:
                own, state = self.step(state, symbols.take(needed), written.index_select(0, needed), context)
                log_probabilities = own.new_full([requests * live, own.size(1)], self.dead)
                log_probabilities.index_copy_(0, needed, own)
            else:
                log_probabilities, state = self.step(state, symbols, written, context)
            choices = log_probabilities.size(1)
            next_scores = log_probabilities.add_(scores.reshape(-1, 1))
            next_ranks = next_scores
            if sampling:
                seed = controls[:, 1].long() * self.steps + step
                next_ranks = _sample(next_scores.view(requests, live, -1), ranks, controls[:, 0], seed)

            ended = self._take_endings(next_ranks)
            ended_scores = self._take_endings(next_scores) if sampling else ended
            for request, best in enumerate(bests):
                floor, size, found = best[0], len(best), results[request]
                for row in range(request * live, request * live + hopeful[request]):
                    if ended[row] > floor:
                        best.append(ended[row])
                        found.append([ended[row], ended_scores[row], float(step), float(first_row + row)])
                bests[request] = sorted(best)[-size:]
            texts.append(written)
            first_row += len(ended)

            ranks, chosen = next_ranks.view(requests, -1).topk(min(self.width, live * choices))
            hopeful = _hopeful(ranks, bests)
            if max(hopeful) == 0:
                break
            if requests > 1:
                chosen = chosen + torch.arange(requests, device=chosen.device).unsqueeze(1) * (live * choices)
            live = max(hopeful)
            if live < ranks.size(1):
                ranks, chosen = ranks.narrow(1, 0, live), chosen.narrow(1, 0, live)
            chosen = chosen.flatten()
            scores = next_scores.take(chosen) if sampling else ranks
            parents = chosen.div(choices, rounding_mode="trunc")
            symbols = chosen.sub(parents, alpha=choices)
            inherited = parents
            if packed:
                before, needed = needed, _needed(hopeful, live, beams)
                inherited = torch.searchsorted(before, parents.take(needed))
            state = [part.index_select(0, inherited) for part in state]
            recent = written.narrow(1, 1, self.length - 1).index_select(0, parents)
            written = torch.cat([recent, symbols.unsqueeze(1)], 1)

        # What a request no longer needs is blanked, as how much of it was computed depends on the batch.
        beams = self.blank.expand_as(beams).clone()
        if max(hopeful) > 0:
            books = torch.cat([ranks.reshape(-1, 1), scores.reshape(-1, 1), written.float()], 1)
            rows = torch.cat([books.index_select(0, needed) if packed else books, torch.cat(state, 1)], 1)
            start = 0
            for request, count in enumerate(hopeful):
                beams[request, :count] = rows.narrow(0, start, count)
                start += count if packed else live
        kept = [_kept(results[request], best, self.dead) for request, best in enumerate(bests)]
        heads, places = torch.tensor(kept, device=beams.device).split_with_sizes([3, 1], 2)
        ended_texts = torch.cat(texts).index_select(0, places.flatten().long())
        finished = torch.cat([heads, ended_texts.view(requests, -1, self.length).float()], 2)
        return beams, finished

    def _take_endings(self, candidates: Tensor) -> list[float]:
        column = candidates.select(1, self.end)
        endings: list[float] = column.tolist()
        column.fill_(self.dead)
        return endings


def without_reserved(bias: Tensor) -> Tensor:
    """An output layer's bias, changed so that of the reserved symbols only the end mark is ever written."""
    return bias.detach().index_fill(0, torch.tensor([PADDING, START, UNKNOWN]), -1e4)


def example_search(shape: BeamShape) -> tuple[Tensor, Tensor]:
    """The beams and controls of one request, for export."""
    return torch.zeros(1, shape.width, 2 + shape.length + shape.state), torch.zeros(1, 2 + shape.results)


def _kept(results: list[list[float]], best: list[float], dead: float) -> list[list[float]]:
    """Those still among the best, padded to a fixed number."""
    kept: list[list[float]] = []
    for result in results:
        if result[0] >= best[0]:
            kept.append(result)
    return (kept + [[dead, dead, 0.0, 0.0]] * len(best))[: len(best)]


def _hopeful(ranks: Tensor, bests: list[list[float]]) -> list[int]:
    """How many beams each request still needs. `ranks` is [requests, beams], best first."""
    ranked: list[list[float]] = ranks.tolist()
    counts: list[int] = []
    for request, row in enumerate(ranked):
        count, floor = len(row), bests[request][0]
        while count > 0 and row[count - 1] <= floor:
            count -= 1
        counts.append(count)
    return counts


def _needed(hopeful: list[int], live: int, like: Tensor) -> Tensor:
    """The hopeful beams' rows, among `live` for each request."""
    counts = torch.tensor(hopeful, device=like.device).unsqueeze(1)
    return (torch.arange(live, device=like.device) < counts).flatten().nonzero().flatten()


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
