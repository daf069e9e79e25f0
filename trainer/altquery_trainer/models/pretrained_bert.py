"""BERT's forward pass, small enough to script."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True)
class BertConfig:
    """The fields of a checkpoint's config.json that shape the network."""

    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    layer_norm_eps: float


class Layer(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.heads = config.num_attention_heads
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attention_out = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, config.layer_norm_eps)
        self.widen = nn.Linear(width, config.intermediate_size)
        self.narrow = nn.Linear(config.intermediate_size, width)
        self.norm = nn.LayerNorm(width, config.layer_norm_eps)

    def forward(self, states: Tensor, attention_bias: Tensor) -> Tensor:
        texts, length, _ = states.shape
        qkv = self.query_key_value(states).view(texts, length, 3, self.heads, -1)
        query, key, value = qkv.permute(2, 0, 3, 1, 4).unbind(0)  # each [texts, heads, length, head width]
        attended = F.scaled_dot_product_attention(query, key, value, attention_bias)
        states = self.attention_norm(states + self.attention_out(attended.transpose(1, 2).flatten(2)))
        # A contiguous tensor would go to oneDNN, whose set-up costs more than one query's GELU.
        wide = F.gelu(self.widen(states).mT).mT
        result: Tensor = self.norm(states + self.narrow(wide))
        return result


class Bert(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.positions = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers))

    def forward(self, tokens: Tensor) -> Tensor:
        """Token ids [texts, length], padded with -1, to each layer's mean state [texts, layers, width]."""
        # Callers pad to a fixed length. The cost follows the longest text instead.
        tokens = tokens[:, : max(1, int((tokens >= 0).sum(1).max()))]
        mask = tokens >= 0
        states = self.norm(self.tokens(tokens.clamp(min=0)) + self.positions.weight[: tokens.size(1)])
        shares = (mask / mask.sum(1, keepdim=True).clamp(min=1)).unsqueeze(1)
        attention_bias = torch.where(mask, 0.0, -1e9)[:, None, None, :]
        means = []
        for layer in self.layers:
            states = layer(states, attention_bias)
            means.append(shares @ states)
        return torch.cat(means, 1)


_LAYER_NAMES = {
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "norm": "output.LayerNorm",
}


def from_checkpoint(config: BertConfig, checkpoint: dict[str, Tensor]) -> Bert:
    """A frozen Bert, from weights named as Hugging Face's BertModel names them."""
    saved = {name.removeprefix("bert."): tensor.float() for name, tensor in checkpoint.items()}
    # Every text is one segment, so the first segment's vector folds into the positions.
    segment = saved["embeddings.token_type_embeddings.weight"][0]
    weights = {
        "tokens.weight": saved["embeddings.word_embeddings.weight"],
        "positions.weight": saved["embeddings.position_embeddings.weight"] + segment,
    }
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = saved[f"embeddings.LayerNorm.{kind}"]
        for number in range(config.num_hidden_layers):
            source, target = f"encoder.layer.{number}", f"layers.{number}"
            weights[f"{target}.query_key_value.{kind}"] = torch.cat(
                [saved[f"{source}.attention.self.{name}.{kind}"] for name in ("query", "key", "value")]
            )
            for ours, theirs in _LAYER_NAMES.items():
                weights[f"{target}.{ours}.{kind}"] = saved[f"{source}.{theirs}.{kind}"]
    bert = Bert(config)
    bert.load_state_dict(weights)
    return bert.requires_grad_(False).eval()
