"""Trains the model of Broder's types, which needs only the query, on weak labels from the log."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from altquery.arrays import Ints
from altquery.bundle.report import LossPoint
from altquery.hosts.protocol import ExportedModel
from altquery.understand.broder import BroderPart
from altquery.understand.broder_cues import Broder, query_votes
from altquery.understand.intent_grams import MAX_GRAMS
from altquery_trainer.export.torchscript import export
from altquery_trainer.intent.broder_evidence import gather_evidence
from altquery_trainer.intent.broder_labels import weak_labels
from altquery_trainer.intent.grams import GramBag, gram_batch, gram_table, shuffled_batches
from altquery_trainer.models.loop import Batch, Schedule, fit
from altquery_trainer.settings import ModelSettings

BATCH = 512
STEPS = 200
LEARNING_RATE = 0.05


class BroderModel(nn.Module):
    """Learns how the log's labels depart from the cues. A log that shows nothing leaves them in charge."""

    def __init__(self, table: csr_array) -> None:
        super().__init__()
        self.bag = GramBag(table, len(Broder))

    def forward(self, grams: Tensor, votes: Tensor) -> Tensor:
        """Probabilities [requests, types]."""
        return torch.softmax(votes + self.bag(grams), 1)

    def loss(self, grams: Tensor, votes: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        return (weights * F.cross_entropy(votes + self.bag(grams), labels, reduction="none")).mean()


def train_broder(
    rows: pl.DataFrame, titles: Sequence[str] | None, settings: ModelSettings, folder: Path
) -> tuple[BroderPart, ExportedModel, list[LossPoint]]:
    """From the cleaned log, whose `document` is the clicked document's position in `titles`, or null."""
    queries = gather_evidence(rows, titles)
    table = gram_table([query.terms for query in queries])
    model = BroderModel(table)
    curve = []
    if queries:
        votes = np.array([query_votes(query.text, query.terms) for query in queries])
        weights = np.log1p([max(query.searchers, 1) for query in queries])
        columns = [
            torch.from_numpy(column).float() for column in (votes, weak_labels(queries, votes), weights)
        ]

        def batch(chosen: Ints) -> Batch:
            return gram_batch(table, chosen), *(column[chosen] for column in columns)

        # Nothing is held out: much of what the log teaches is the type of one particular query.
        batches = map(batch, shuffled_batches(np.arange(len(queries)), BATCH, settings.seed))
        schedule = Schedule(math.ceil(STEPS * settings.effort), LEARNING_RATE, settings.time_budget)
        curve = fit("Broder's types", model, batches, [], schedule)
    example = (torch.zeros(1, MAX_GRAMS, dtype=torch.int32), torch.zeros(1, len(Broder)))
    return BroderPart(MAX_GRAMS), export(model, example, folder), curve
