"""A trained LSTM rearranged to take one step in few operations.

int8 scales a layer's input by its range over the whole batch. Every int8 input here lies within [-1, 1]
and ends in two pinned values, -1 and 1, so a request's answer does not depend on the requests beside it.
"""

import torch
from torch import Tensor, nn

PINS = (-1.0, 1.0)
FEWEST_INT8_WEIGHTS = 40_000  # a smaller layer spends more on quantising than it saves


def pinned_linear(weight: Tensor, bias: Tensor) -> nn.Module:
    """A layer that ignores the pins at the end of its input."""
    return _linear(_widen(weight), bias)


def state_size(hidden_size: int, layers: int) -> int:
    return 2 * layers * (hidden_size + len(PINS))


def as_gates(values: Tensor) -> Tensor:
    """From nn.LSTM's gates on the last axis to FoldedLstm's.

    The pins get idle units. Candidates and cells are doubled: 2 sigmoid(2x) - 1 is a cheaper tanh(x).
    """
    gates = values.detach().unflatten(-1, (4, -1)) * torch.tensor([[1], [1], [2], [1]])
    return _widen(gates).flatten(-2)


class FoldedLstm(nn.Module):
    """Each symbol's share of the first layer's gates is looked up, not multiplied out."""

    symbol_gates: Tensor
    pins: Tensor

    def __init__(self, embedding: nn.Embedding, lstm: nn.LSTM) -> None:
        super().__init__()
        weights = lstm.state_dict()
        symbol_weights = weights["weight_ih_l0"][:, : embedding.embedding_dim]
        self.register_buffer("symbol_gates", as_gates(embedding.weight @ symbol_weights.T))
        self.register_buffer("pins", torch.cat([torch.zeros(lstm.hidden_size), torch.tensor(PINS)]))
        layers = []
        for layer in range(lstm.num_layers):
            inputs = [
                _widen(weights[f"weight_{kind}_l{layer}"]) for kind in (["ih", "hh"] if layer else ["hh"])
            ]
            bias = weights[f"bias_ih_l{layer}"] + weights[f"bias_hh_l{layer}"]
            layers.append(_linear(as_gates(torch.cat(inputs, 1).T).T, as_gates(bias)))
        self.first, self.upper = layers[0], nn.ModuleList(layers[1:])

    def forward(self, state: list[Tensor], input_gates: Tensor) -> list[Tensor]:
        """The state is each layer's cell, then its output. `input_gates` starts from `symbol_gates`."""
        after = self._cell(self.first(state[1]).add_(input_gates), state[0])
        for layer in self.upper:
            done = len(after)
            after += self._cell(layer(torch.cat([after[-1], state[done + 1]], 1)), state[done])
        return after

    def _cell(self, gates: Tensor, cell: Tensor) -> list[Tensor]:
        admit, keep, candidate, show = gates.sigmoid_().chunk(4, 1)
        cell = (keep * cell).addcmul_(admit, candidate, value=4).sub_(admit, alpha=2)
        return [cell, (self.pins - show).addcmul_(cell.sigmoid(), show, value=2)]


class _SmallLinear(nn.Module):
    """Stays in float, with its weights laid out as a product of few rows is fastest."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight.detach().T.contiguous())
        self.register_buffer("bias", bias.detach())

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)


def _widen(values: Tensor) -> Tensor:
    return nn.functional.pad(values, (0, len(PINS)))


def _linear(weight: Tensor, bias: Tensor) -> nn.Module:
    if weight.numel() < FEWEST_INT8_WEIGHTS:
        return _SmallLinear(weight, bias)
    layer = nn.Linear(weight.size(1), weight.size(0))
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer
