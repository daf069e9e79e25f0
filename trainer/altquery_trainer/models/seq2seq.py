"""The seq2seq decoder: an LSTM over words that attends to the encoded query and can copy from it."""

import math

import torch
from torch import Tensor, nn

from altquery.decode.layout import PADDING, START, BeamShape
from altquery.decode.lexicon import SOURCE_WORDS
from altquery_trainer.models.beam import BeamSearch, without_reserved
from altquery_trainer.models.beam_cell import PINS, FoldedLstm, as_gates, pinned_linear

SIZE = 128  # of the LSTM and of every vector around it
EMBEDDING_SIZE = 64
SAMPLED_WORDS = 192  # stand in for the words that a training batch lacks
TYPICAL_WORDS = 6  # of a target. Dividing by a batch's own count would favour batches of short targets.


class QueryReader(nn.Module):
    """Turns the encoder's vectors into what each step needs. Runs once a call, and stays in float."""

    def __init__(self, vector_size: int, embedding: nn.Embedding) -> None:
        super().__init__()
        self.embedding = embedding
        self.topic = nn.Sequential(_float(vector_size, 2 * SIZE), nn.ReLU(), _float(2 * SIZE, SIZE))
        self.word = _float(vector_size + EMBEDDING_SIZE, 2 * SIZE + 1)
        self.places = nn.Parameter(torch.zeros(SOURCE_WORDS, 2 * SIZE + 1))
        self.size, self.start, self.padding = SIZE, START, PADDING

    def forward(self, source: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The topic [requests, size]; keys [requests, size, words], their bias, and values."""
        vectors = vectors * (vectors.square().mean(2, keepdim=True) + 1e-12).rsqrt()
        # Knowing the word before it lets a word be found once that one is written.
        before = self.embedding(nn.functional.pad(source[:, :-1], (1, 0), value=float(self.start)))
        words = self.word(torch.cat([vectors[:, 1:], before], 2)) + self.places[: source.size(1)]
        keys, values, bias = words.split(self.size, 2)
        bias = bias.transpose(1, 2).masked_fill((source == self.padding).unsqueeze(1), -1e4)
        return (
            _standardised(self.topic(vectors[:, 0])),
            keys.transpose(1, 2) / math.sqrt(self.size),
            bias,
            values,
        )


class Seq2Seq(nn.Module):
    """One softmax covers writing a word of the lexicon and copying one of the query."""

    def __init__(self, first_copy: int, vector_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(first_copy + SOURCE_WORDS, EMBEDDING_SIZE)
        self.reader = QueryReader(vector_size, self.embedding)
        self.steer = nn.Linear(SIZE, EMBEDDING_SIZE, bias=False)  # adds the topic to each word read
        self.lstm = nn.LSTM(EMBEDDING_SIZE, SIZE, batch_first=True)
        self.heads = nn.Linear(SIZE, 3 * SIZE)  # what to attend to, what to copy, what to write
        self.output = nn.Linear(SIZE, first_copy)
        # The lexicon is in order of frequency, so Zipf's law is a good first guess.
        self.output.bias.data = 3 - torch.arange(10.0, 10 + first_copy).log()

    def loss(self, source: Tensor, vectors: Tensor, targets: Tensor) -> Tensor:
        longest = max(1, int(source.count_nonzero(1).max()))
        source, vectors = source[:, :longest], vectors[:, : 1 + longest]
        topic, keys, bias, values = self.reader(source, vectors)
        inputs = self.embedding(nn.functional.pad(targets[:, :-1], (1, 0), value=START))
        topic = topic.unsqueeze(1)
        hidden = self.lstm(inputs + self.steer(topic))[0]
        features, copy_logits = _attend(self.heads(hidden), topic, keys, bias, values)

        real = targets != PADDING
        copies = (source.unsqueeze(1) == targets.unsqueeze(2))[real]
        features, copy_logits, targets = features[real], copy_logits[real], targets[real]
        words, correction = self._candidates(targets)
        weight = self.output.weight.index_select(0, words)
        logits = nn.functional.linear(features, weight, self.output.bias[words] + correction)
        log_probabilities = torch.cat([logits, copy_logits], 1).log_softmax(1)
        place = torch.searchsorted(words, targets).clamp(max=len(words) - 1)
        copy_places = torch.arange(source.size(1), device=place.device).expand_as(copies) + len(words)
        ways = log_probabilities.gather(1, torch.cat([place.unsqueeze(1), copy_places], 1))
        right = torch.cat([(words[place] == targets).unsqueeze(1), copies], 1)
        return -ways.masked_fill(~right, -1e4).logsumexp(1).sum() / (len(source) * TYPICAL_WORDS)

    def _candidates(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """A sampled softmax: the batch's words and a sample of the rest, each with its log weight."""
        symbols = self.output.out_features
        rate = min(1.0, SAMPLED_WORDS / symbols) if self.training else 1.0
        weights = (torch.rand(symbols, device=targets.device) < rate) / rate
        weights[targets[targets < symbols]] = 1.0
        words = weights.nonzero()[:, 0]
        return words, weights[words].log()


class WordStep(nn.Module):
    pins: Tensor

    def __init__(self, network: Seq2Seq) -> None:
        super().__init__()
        self.lstm = FoldedLstm(network.embedding, network.lstm, network.heads.weight, network.heads.bias)
        self.output = pinned_linear(network.output.weight, without_reserved(network.output.bias))
        self.register_buffer("pins", torch.tensor(PINS))

    def forward(
        self, state: list[Tensor], symbols: Tensor, written: Tensor, context: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        source, topic_gates, topic, keys, bias, values = context
        requests, rows = source.size(0), symbols.size(0)
        live = rows // requests
        input_gates = self.lstm.symbol_gates.index_select(0, symbols).view(requests, live, -1)
        heads, state = self.lstm(state, input_gates.add_(topic_gates).view(rows, -1))
        features, copy_logits = _attend(heads.view(requests, live, -1), topic, keys, bias, values)
        logits = self.output(torch.cat([features.view(rows, -1), self.pins.expand(rows, -1)], 1))
        probabilities = torch.cat([logits.view(requests, live, -1), copy_logits], 2).softmax(2)
        # A copy of a word in the lexicon is the same text as writing it, so the two add up.
        copy_columns = probabilities.narrow(2, -source.size(2), source.size(2))
        copies = copy_columns.clone()
        copy_columns.zero_()
        probabilities.scatter_add_(2, source.expand(-1, live, -1), copies)
        # No word is written twice, so there are no loops.
        return probabilities.log_().view(rows, -1).scatter_(1, written, -torch.inf), state


class Seq2SeqDecoder(nn.Module):
    topic_weights: Tensor

    def __init__(self, network: Seq2Seq, shape: BeamShape) -> None:
        super().__init__()
        self.reader = network.reader
        steering = network.lstm.state_dict()["weight_ih_l0"] @ network.steer.weight
        self.register_buffer("topic_weights", as_gates(steering.T))
        step = WordStep(network)
        self.search = BeamSearch(step, shape, step.lstm.sizes)

    def forward(
        self, source: Tensor, vectors: Tensor, beams: Tensor, controls: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`vectors` is the thought vector, then one for each word of `source`."""
        source = source.long()
        topic, keys, bias, values = self.reader(source, vectors)
        topic = topic.unsqueeze(1)
        context = [source.unsqueeze(1), topic @ self.topic_weights, topic, keys.contiguous(), bias, values]
        beams, finished = self.search(beams, controls, context)
        return beams, finished


def _attend(
    heads: Tensor, topic: Tensor, keys: Tensor, bias: Tensor, values: Tensor
) -> tuple[Tensor, Tensor]:
    """Features for choosing a word, and the logit of copying each of the query's words."""
    attend, copy, write = heads.chunk(3, 2)
    attention = torch.baddbmm(bias, attend, keys).softmax(2)
    features = _standardised(torch.baddbmm(write + topic, attention, values)).tanh()
    return features, torch.baddbmm(bias, copy, keys)


def _standardised(values: Tensor) -> Tensor:
    """Without this, early steps saturate what follows and a large lexicon stalls."""
    return torch.layer_norm(values, [values.size(-1)])


def _float(inputs: int, outputs: int) -> nn.Linear:
    """Left out of int8: its inputs have no bounds, so their scale would depend on the batch."""
    layer = nn.Linear(inputs, outputs)
    layer.keep_float = True  # type: ignore[assignment]
    return layer
