"""Whether a query is navigational, informational or transactional."""

from dataclasses import dataclass

import numpy as np

from altquery.hosts.protocol import ModelHost
from altquery.parse.words import normalise, words
from altquery.understand.broder_cues import Broder, host_votes, parse_url, path_votes, query_votes
from altquery.understand.intent_grams import MAX_CHARACTERS, all_grams, padded

__all__ = ["MODEL", "Broder", "BroderClassifier", "BroderPart"]

MODEL = "broder"


@dataclass(frozen=True)
class BroderPart:
    grams: int  # the length of the model's input


class BroderClassifier:
    def __init__(self, host: ModelHost, part: BroderPart) -> None:
        self._host = host
        self._part = part

    async def classify(self, query: str, url: str = "") -> tuple[Broder, float]:
        """The likeliest type and its probability. `url` is the page that was clicked, when known."""
        text = normalise(query[:MAX_CHARACTERS])
        terms = words(text)
        votes = query_votes(text, terms)
        if url.strip():
            address = parse_url(url)
            votes = votes + host_votes(terms, address) + path_votes(address)
        tensors = {
            "grams": padded(all_grams(terms), self._part.grams),
            "votes": votes[None].astype(np.float32),
        }
        (probabilities,) = await self._host.infer(MODEL, tensors)
        best = int(probabilities[0].argmax())
        return Broder(best), float(probabilities[0, best])
