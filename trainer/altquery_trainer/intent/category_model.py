"""Two experts that each score every category, and the served modules that mix them."""

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from altquery_trainer.intent.grams import GramBag
from altquery_trainer.models.pretrained_bert import Bert

GRAM_WIDTH = 64
HIDDEN_WIDTH = 512
# Smoothed targets keep scores from growing without bound, so unfamiliar queries stand out.
SMOOTHING = 0.1
SENTENCE_SCALE = 20.0
SURE_OF_GRAMS = 0.95  # from this confidence on, the sentence encoder is not worth its time


class Expert(nn.Module):
    def loss(self, inputs: Tensor, shares: Tensor, weights: Tensor) -> Tensor:
        losses = F.cross_entropy(self(inputs), shares, reduction="none", label_smoothing=SMOOTHING)
        return (weights * losses).mean()


class GramExpert(Expert):
    """Knows the team's own words. It has no bias, so a query of unknown words favours nothing."""

    def __init__(self, table: csr_array, columns: int) -> None:
        super().__init__()
        self.bag = GramBag(table, GRAM_WIDTH)
        self.dropout = nn.Dropout(0.2)
        self.scores = nn.Linear(GRAM_WIDTH, columns, bias=False)
        self.scores.keep_float = True  # type: ignore[assignment]

    def forward(self, grams: Tensor) -> Tensor:
        scores: Tensor = self.scores(self.dropout(self.bag(grams)))
        return scores


class SentenceExpert(Expert):
    """Knows paraphrases. Reads what `Whitening` makes of a frozen sentence encoder's states."""

    def __init__(self, width: int, columns: int) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(width, HIDDEN_WIDTH),
            nn.GELU(),
            nn.Dropout(0.3),
            nn.Linear(HIDDEN_WIDTH, columns),
        )

    def forward(self, vectors: Tensor) -> Tensor:
        scores: Tensor = self.network(vectors)
        return scores


class Whitening(nn.Module):
    """Shrinks the directions in which the queries of one category differ from each other."""

    centre: Tensor

    def __init__(self, layer_means: Tensor, classes: Tensor) -> None:
        super().__init__()
        vectors = self._joined(layer_means)
        count, width = vectors.shape
        sizes = classes.bincount().clamp(min=1).unsqueeze(1)
        centroids = torch.zeros(len(sizes), width).index_add(0, classes, vectors) / sizes
        spread = vectors - centroids[classes]
        variances, directions = torch.linalg.eigh(spread.T @ spread / count)
        # The fewer the examples, the less their covariance is trusted.
        floor = (1 + width / count) * variances.mean() + 1e-6
        self.register_buffer("centre", vectors.mean(0))
        self.scale = SENTENCE_SCALE
        self.project = nn.Linear(width, width, bias=False).requires_grad_(False)
        self.project.weight.copy_((directions * (variances + floor).rsqrt()).T)

    def _joined(self, layer_means: Tensor) -> Tensor:
        return F.normalize(layer_means, dim=2).flatten(1)

    def forward(self, layer_means: Tensor) -> Tensor:
        """[queries, layers, width] to [queries, layers * width]."""
        return self.scale * F.normalize(self.project(self._joined(layer_means) - self.centre), dim=1)


class GramModel(nn.Module):
    def __init__(self, expert: Expert, weight: float) -> None:
        super().__init__()
        self.expert = expert
        self.weight = weight

    def forward(self, grams: Tensor) -> Tensor:
        """Probabilities [requests, categories + 1]."""
        return torch.softmax(self.weight * self.expert(grams), 1)


class MixedModel(nn.Module):
    def __init__(
        self,
        bert: Bert,
        layers: slice,
        whitening: Whitening,
        experts: list[Expert],
        weights: list[float],
        lone_weight: float,
    ) -> None:
        """`lone_weight` calibrates the n-gram expert when it answers alone."""
        super().__init__()
        self.lone_weight, self.sure = lone_weight, SURE_OF_GRAMS
        self.bert = bert
        self.first_layer, self.layer_step = layers.start, layers.step
        self.whitening = whitening
        self.gram_expert, self.sentence_expert = experts
        self.gram_weight, self.sentence_weight = weights

    def forward(self, grams: Tensor, tokens: Tensor) -> Tensor:
        """Probabilities [requests, categories + 1]."""
        scores = self.gram_expert(grams)
        alone = torch.softmax(self.lone_weight * scores, 1)
        sure = alone.amax(1, keepdim=True) >= self.sure
        if bool(sure.all()):
            return alone
        vectors = self.whitening(self.bert(tokens)[:, self.first_layer :: self.layer_step])
        mixed = torch.softmax(
            self.gram_weight * scores + self.sentence_weight * self.sentence_expert(vectors), 1
        )
        return torch.where(sure, alone, mixed)
