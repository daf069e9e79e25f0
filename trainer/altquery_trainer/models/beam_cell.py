"""A trained LSTM rearranged to take one step in few operations.

int8 scales a layer's input by its range over the whole batch. Every int8 input here lies within [-1, 1]
and ends in two pinned values, -1 and 1, so a request's answer does not depend on the requests beside it.
"""

import torch
from torch import Tensor, nn

PINS = (-1.0, 1.0)


def pinned_linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    """A layer that ignores the pins at the end of its input."""
    layer = nn.Linear(weight.size(1) + len(PINS), weight.size(0))
    layer.load_state_dict({"weight": _widen(weight), "bias": bias})
    return layer


def state_sizes(hidden_size: int, layers: int) -> list[int]:
    """For each layer: its cell, and its own share of its next gates."""
    units = hidden_size + len(PINS)
    return [units, 4 * units] * layers


def as_gates(values: Tensor) -> Tensor:
    """From nn.LSTM's gates on the last axis to FoldedLstm's.

    The pins get idle units. Candidates and cells are doubled: 2 sigmoid(2x) - 1 is a cheaper tanh(x).
    """
    gates = values.detach().unflatten(-1, (4, -1)) * torch.tensor([[1], [1], [2], [1]])
    return _widen(gates).flatten(-2)


class FoldedLstm(nn.Module):
    """An LSTM and the linear layer after it, in one product for each LSTM layer.

    Each symbol's share of the first layer's gates is looked up, not multiplied out.
    """

    symbol_gates: Tensor

    def __init__(self, embedding: nn.Embedding, lstm: nn.LSTM, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.sizes = state_sizes(lstm.hidden_size, lstm.num_layers)
        inputs, recurrent = [], []
        for input_weight, recurrent_weight, input_bias, recurrent_bias in lstm.all_weights:
            inputs.append((as_gates(input_weight.T).T, as_gates(input_bias + recurrent_bias)))
            recurrent.append(as_gates(recurrent_weight.T).T)
        (symbol_weight, symbol_bias), *onward = *inputs, (weight, bias)
        symbol_gates = embedding.weight.detach() @ symbol_weight.T
        self.register_buffer("symbol_gates", symbol_gates + symbol_bias)
        self.layers = nn.ModuleList(_Layer(own, *after) for own, after in zip(recurrent, onward, strict=True))

    def forward(self, state: list[Tensor], values: Tensor) -> tuple[Tensor, list[Tensor]]:
        """`values` starts from `symbol_gates`, and is overwritten. Returns the output and the new state."""
        after: list[Tensor] = []
        for number, layer in enumerate(self.layers):
            cell, recurrent, values = layer(state[2 * number], values.add_(state[2 * number + 1]))
            after += [cell, recurrent]
        return values, after


class _Layer(nn.Module):
    pins: Tensor

    def __init__(self, recurrent: Tensor, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("pins", torch.cat([torch.zeros(weight.size(1)), torch.tensor(PINS)]))
        self.gate_sizes, self.output_sizes = [len(self.pins)] * 4, [len(recurrent), len(weight)]
        self.linear = pinned_linear(
            torch.cat([recurrent, weight]), nn.functional.pad(bias, (len(recurrent), 0))
        )

    def forward(self, cell: Tensor, gates: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        admit, keep, candidate, show = gates.sigmoid_().split_with_sizes(self.gate_sizes, 1)
        cell = (keep * cell).addcmul_(admit, candidate, value=4).sub_(admit, alpha=2)
        hidden = (self.pins - show).addcmul_(cell.sigmoid(), show, value=2)
        recurrent, onward = self.linear(hidden).split_with_sizes(self.output_sizes, 1)
        return cell, recurrent, onward


def _widen(values: Tensor) -> Tensor:
    return nn.functional.pad(values, (0, len(PINS)))
