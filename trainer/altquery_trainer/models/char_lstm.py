"""The char-LSTM: the network that is trained, and the decoder that is exported."""

import torch
from torch import Tensor, nn

from altquery.decode.layout import END, PADDING, RESERVED_SYMBOLS, BeamShape
from altquery_trainer.models.beam import BeamSearch
from altquery_trainer.models.beam_cell import BoundedLinear, FoldedLstm
from altquery_trainer.models.char_lstm_ngrams import NgramMixer

EMBEDDING_SIZE = 32


class CharLstm(nn.Module):
    def __init__(self, symbols: int, hidden_size: int, layers: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, EMBEDDING_SIZE)
        self.lstm = nn.LSTM(EMBEDDING_SIZE, hidden_size, layers, batch_first=True)
        self.output = nn.Linear(hidden_size, symbols)

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.output(self.lstm(self.embedding(inputs))[0])
        return logits

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.cross_entropy(
            self(inputs).flatten(0, 1), targets.flatten(), ignore_index=PADDING
        )


class CharStep(nn.Module):
    unwritable: Tensor

    def __init__(self, network: CharLstm, ngrams: NgramMixer) -> None:
        super().__init__()
        self.lstm = FoldedLstm(network.embedding, network.lstm)
        self.output = BoundedLinear(network.output.weight, network.output.bias)
        self.ngrams = ngrams
        symbols = torch.arange(network.output.out_features)
        self.register_buffer("unwritable", (symbols < RESERVED_SYMBOLS) & (symbols != END))

    def forward(self, state: Tensor, written: Tensor, context: list[Tensor]) -> tuple[Tensor, Tensor]:
        hidden, state = self.lstm(state, written[:, -1], None)
        mass = self.ngrams(self.output(hidden).softmax(1), written)
        return mass.div_(mass.sum(1, keepdim=True)).log_().masked_fill_(self.unwritable, -torch.inf), state


class CharDecoder(nn.Module):
    def __init__(self, network: CharLstm, ngrams: NgramMixer, shape: BeamShape) -> None:
        super().__init__()
        self.search = BeamSearch(CharStep(network, ngrams), shape)
        self.state_size = shape.state

    def forward(self, prompt: Tensor, beams: Tensor, controls: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Reads `prompt` into the first beam, then searches. Also returns the state after reading."""
        read = beams[:, 0, -self.state_size :]
        lengths: list[int] = prompt.count_nonzero(1).tolist()
        for place in range(max(lengths)):
            symbols = prompt[:, place]
            state = self.search.step.lstm(read, symbols, None)[1]  # type: ignore[operator]
            read = state if place < min(lengths) else torch.where(symbols.unsqueeze(1) > 0, state, read)
        beams = beams.clone()
        beams[:, 0, -self.state_size :] = read
        beams, finished = self.search(beams, controls, [prompt])
        return beams, finished, read.contiguous()
