"""The char-LSTM: the network that is trained, and the decoder that is exported."""

import torch
from torch import Tensor, nn

from altquery.decode.layout import PADDING, BeamShape
from altquery_trainer.models.beam import BeamSearch, without_reserved
from altquery_trainer.models.beam_cell import FoldedLstm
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
    def __init__(self, network: CharLstm, ngrams: NgramMixer) -> None:
        super().__init__()
        output = network.output.weight, without_reserved(network.output.bias)
        self.lstm = FoldedLstm(network.embedding, network.lstm, *output)
        self.ngrams = ngrams

    def forward(
        self, state: list[Tensor], symbols: Tensor, written: Tensor, context: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        logits, state = self.lstm(state, self.lstm.symbol_gates.index_select(0, symbols))
        return self.ngrams(logits.softmax(1), written).log_().log_softmax(1), state


class CharDecoder(nn.Module):
    def __init__(self, network: CharLstm, ngrams: NgramMixer, shape: BeamShape) -> None:
        super().__init__()
        step = CharStep(network, ngrams)
        self.lstm, self.state_size = step.lstm, shape.state
        self.search = BeamSearch(step, shape, step.lstm.sizes)

    def forward(self, prompt: Tensor, beams: Tensor, controls: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Reads `prompt` into the first beam, then searches. Also returns the state after reading."""
        beams = beams.clone()
        first = beams.select(1, 0).narrow(1, -self.state_size, self.state_size)
        state = first.split_with_sizes(self.lstm.sizes, 1)
        lengths: list[int] = (prompt > 0).sum(1).tolist()
        shortest = min(lengths)
        inputs = nn.functional.embedding(prompt.narrow(1, 0, max(lengths)), self.lstm.symbol_gates)
        for place, input_gates in enumerate(inputs.unbind(1)):
            _, after = self.lstm(state, input_gates)
            if place >= shortest:
                reading = prompt.narrow(1, place, 1) > 0
                after = [torch.where(reading, after[part], state[part]) for part in range(len(state))]
            state = after
        read = torch.cat(state, 1)
        first.copy_(read)
        beams, finished = self.search(beams, controls, [])
        return beams, finished, read
