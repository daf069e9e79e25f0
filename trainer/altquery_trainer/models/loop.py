"""The training loop that every model shares."""

import math
import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from altquery.bundle.report import LossPoint
from altquery.errors import BadInput
from altquery_trainer.progress import say, track

Batch = tuple[Tensor, ...]

WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Schedule:
    steps: int  # the most to take; the learning rate falls to zero over them
    learning_rate: float
    seconds: float = math.inf  # if the steps would take longer, the rate falls to zero by then instead
    weight_decay: float = 0.0
    checks: int = 10  # how often the validation loss is measured
    patience: int = 3  # checks in a row without a better loss before stopping


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    name: str, model: Any, batches: Iterator[Batch], validation: Sequence[Batch], schedule: Schedule
) -> list[LossPoint]:
    """Lower `model.loss(*batch)`. Leaves the model on the CPU, in eval mode, at its best validation loss."""
    device = training_device()
    model.to(device).train()
    optimisers, dense = _optimisers(model, schedule)
    curve: list[LossPoint] = []
    losses: list[float] = []
    best_loss, best_weights, misses = math.inf, None, 0
    started = time.monotonic()
    for step in track(range(1, schedule.steps + 1), name):
        loss = model.loss(*(tensor.to(device) for tensor in next(batches)))
        loss.backward()
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise BadInput(f"Training the {name} diverged. Lower --learning-rate.")
        nn.utils.clip_grad_norm_(dense, 1.0)
        time_left = max(1 - (time.monotonic() - started) / schedule.seconds, 0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _learning_rate(step, time_left, schedule)
            optimiser.step()
            optimiser.zero_grad()
        if step % math.ceil(schedule.steps / schedule.checks) and step < schedule.steps and time_left:
            continue
        held_out = _validation_loss(model, validation, device) if validation else None
        curve.append(LossPoint(step, fmean(losses), held_out))
        losses.clear()
        if held_out is not None and held_out < best_loss:
            best_loss, best_weights, misses = held_out, deepcopy(model.state_dict()), 0
        elif held_out is not None and (misses := misses + 1) == schedule.patience:
            break
        if not time_left:
            say(f"--time-budget ended the {name} at step {step:,} of {schedule.steps:,}.")
            break
    if best_weights:
        model.load_state_dict(best_weights)
    model.cpu().eval()
    return curve


def _learning_rate(step: int, time_left: float, schedule: Schedule) -> float:
    rising = step / (WARM_UP_SHARE * schedule.steps)
    falling = 1 - (step - 1) / schedule.steps
    # Doubled, so that the clock never changes a run that keeps pace with it.
    return schedule.learning_rate * min(rising, falling, 2 * time_left)


def _optimisers(model: nn.Module, schedule: Schedule) -> tuple[list[torch.optim.Optimizer], list[Tensor]]:
    """Large embedding tables get sparse updates; everything else gets AdamW."""
    tables = [m.weight for m in model.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag) and m.sparse]
    dense: list[Tensor] = [
        p for p in model.parameters() if p.requires_grad and not any(p is table for table in tables)
    ]
    optimisers: list[torch.optim.Optimizer] = []
    if dense:
        optimisers.append(torch.optim.AdamW(dense, weight_decay=schedule.weight_decay, fused=True))
    if tables:
        optimisers.append(torch.optim.SparseAdam(tables))
    return optimisers, dense


@torch.no_grad()
def _validation_loss(model: Any, validation: Sequence[Batch], device: torch.device) -> float:
    model.eval()
    loss = fmean(model.loss(*(tensor.to(device) for tensor in batch)).item() for batch in validation)
    model.train()
    return loss
