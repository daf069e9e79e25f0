from itertools import count, repeat
from types import SimpleNamespace

import torch

from altquery.settings import ClusterSettings
from altquery_trainer.demo.simulate import simulated_log
from altquery_trainer.models import loop
from altquery_trainer.steps import TIME_SHARES
from harness import train_small


class Slope(torch.nn.Module):
    """Under Adam, each step moves it by the learning rate."""

    def __init__(self):
        super().__init__()
        self.place = torch.nn.Parameter(torch.zeros(1))
        self.visited = []

    def loss(self):
        self.visited.append(self.place.item())
        return -self.place.sum()


def moves(monkeypatch, seconds):
    """Of 100 steps, on a clock by which each takes a second."""
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=count().__next__))
    model = Slope()
    loop.fit("slope", model, repeat(()), [], loop.Schedule(100, 1.0, seconds))
    return torch.tensor([*model.visited, model.place.item()]).diff().tolist()


def test_a_budget_that_suffices_changes_nothing(monkeypatch):
    assert moves(monkeypatch, 103) == moves(monkeypatch, 1e9)


def test_a_short_budget_winds_the_learning_rate_down_by_its_end(monkeypatch):
    taken = moves(monkeypatch, 40)
    assert len(taken) == 40 and max(taken) > 0.9 and sum(taken[-3:]) < 0.2


def test_the_shares_fill_the_budget():
    assert round(sum(TIME_SHARES.values()), 6) == 1


def test_a_budget_ends_a_training_that_would_take_hours(tmp_path, capsys):
    rows = simulated_log(searches=200).to_dicts()
    assert (
        "char_lstm" in train_small(ClusterSettings(), tmp_path, rows, effort=1000.0, time_budget=1.0).models
    )
    assert "--time-budget ended the char-LSTM" in capsys.readouterr().err
