"""Which of the team's own categories a query belongs to, if any."""

from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from altquery.arrays import Array
from altquery.hosts.protocol import ModelHost
from altquery.parse.words import normalise, words
from altquery.understand.intent_grams import MAX_CHARACTERS, MAX_GRAMS, all_grams, padded

MODEL = "intent"

MAX_INTENTS = 5
MIN_RUNNER_UP = 0.01


@dataclass(frozen=True)
class Intent:
    label: str
    confidence: float


@dataclass(frozen=True)
class IntentPart:
    labels: list[str]  # the model's columns; one more, the last, is "out of scope"
    threshold: float  # a best confidence at or under this is no answer
    tokenizer: Array  # the sentence encoder's tokenizer.json, as bytes
    tokens: int  # the length of that encoder's input; 0 when the model reads only n-grams


class IntentClassifier:
    def __init__(self, host: ModelHost, part: IntentPart) -> None:
        self._host = host
        self._part = part
        self._tokenizer = (
            Tokenizer.from_str(part.tokenizer.tobytes().decode()).compile() if part.tokens else None
        )

    async def classify(self, query: str) -> list[Intent]:
        """The likeliest categories, best first. Empty when the query is out of scope."""
        text = normalise(query[:MAX_CHARACTERS])
        if not (terms := words(text)):
            return []
        tensors = {"grams": padded(all_grams(terms), MAX_GRAMS)}
        if self._tokenizer is not None:
            tensors["tokens"] = padded(self._tokenizer.encode(text).ids, self._part.tokens)
        (probabilities,) = await self._host.infer(MODEL, tensors)
        confidences, out_of_scope = probabilities[0, :-1], probabilities[0, -1]
        if confidences.max() <= max(self._part.threshold, out_of_scope):
            return []
        best, *others = np.argsort(-confidences, kind="stable")[:MAX_INTENTS]
        shown = [best, *(column for column in others if confidences[column] >= MIN_RUNNER_UP)]
        return [Intent(self._part.labels[column], float(confidences[column])) for column in shown]
