"""A trained LSTM rearranged to take one step quickly."""

import torch
from torch import Tensor, nn


class BoundedLinear(nn.Module):
    """A linear layer for inputs within [-1, 1].

    int8 scales its input by the range of the whole batch. Two extra columns pin that range,
    so that a request's answer does not depend on the requests beside it.
    """

    bounds: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.linear = nn.Linear(weight.shape[1] + 2, len(weight))
        self.linear.load_state_dict({"weight": nn.functional.pad(weight, (0, 2)), "bias": bias})
        self.register_buffer("bounds", torch.tensor([[-1.0, 1.0]]))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.linear(torch.cat([inputs, self.bounds.expand(inputs.size(0), 2)], 1))
        return outputs


class FoldedLstm(nn.Module):
    """Each symbol's share of the first layer's gates is looked up, not multiplied out."""

    symbol_gates: Tensor

    def __init__(self, embedding: nn.Embedding, lstm: nn.LSTM) -> None:
        super().__init__()
        weights = lstm.state_dict()
        self.size = lstm.hidden_size
        symbol_weights = weights["weight_ih_l0"][:, : embedding.embedding_dim]
        self.register_buffer("symbol_gates", embedding.weight.detach() @ symbol_weights.T)
        self.first = BoundedLinear(weights["weight_hh_l0"], weights["bias_ih_l0"] + weights["bias_hh_l0"])
        self.upper = nn.ModuleList(
            BoundedLinear(
                torch.cat([weights[f"weight_ih_l{layer}"], weights[f"weight_hh_l{layer}"]], 1),
                weights[f"bias_ih_l{layer}"] + weights[f"bias_hh_l{layer}"],
            )
            for layer in range(1, lstm.num_layers)
        )

    def forward(self, state: Tensor, symbols: Tensor, extra_gates: Tensor | None) -> tuple[Tensor, Tensor]:
        """The top layer's output and the new state: [rows, hidden and cell of each layer]."""
        before = state.split(self.size, 1)
        gates = self.first(before[0]).add_(self.symbol_gates.index_select(0, symbols))
        if extra_gates is not None:
            gates.add_(extra_gates)
        after = _cell(gates, before[1])
        for layer in self.upper:
            done = len(after)
            after += _cell(layer(torch.cat([after[-2], before[done]], 1)), before[done + 1])
        return after[-2], torch.cat(after, 1)


def _cell(gates: Tensor, cell: Tensor) -> list[Tensor]:
    admit, keep, _, show = gates.sigmoid().chunk(4, 1)
    candidate = gates.narrow(1, 2 * cell.size(1), cell.size(1)).tanh()
    cell = (keep * cell).addcmul_(admit, candidate)
    return [cell.tanh().mul_(show), cell]
