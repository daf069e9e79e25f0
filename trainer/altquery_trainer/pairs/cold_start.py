"""Queries made up from the documents, so that there is something to learn before there is a log."""

import random
from collections.abc import Sequence

import polars as pl

from altquery.bundle.documents import STOP, Vocabulary
from altquery.parse.words import join, words
from altquery_trainer.index.snapshot import Document

FEWEST, MOST = 20_000, 100_000
MOST_EACH = 40
LEAD = 100  # words from which key phrases are taken
LONGEST = 4

NO_QUERIES = pl.DataFrame(schema={"source": pl.String, "document": pl.Int32})


def made_up_queries(documents: Sequence[Document], vocabulary: Vocabulary, seed: int) -> pl.DataFrame:
    """Source and document: a run or a few words of the title, or a key phrase of the text."""
    rng = random.Random(seed)
    rows = rng.sample(range(len(documents)), min(len(documents), MOST))
    made = []
    for row in rows:
        title, lead = words(documents[row].heading), documents[row].first_words(LEAD)
        for _ in range(min(max(FEWEST // len(rows), 1), MOST_EACH) if title else 0):
            if len(lead) > 2 * len(title) and rng.random() < 0.4:
                runs = [_run(lead, rng) for _ in range(4)]
                chosen = max(runs, key=lambda run: vocabulary.idf[vocabulary.content(run)].sum() / len(run))
            elif rng.random() < 0.5:
                chosen = _run(title, rng)
            else:
                count = min(rng.randint(2, LONGEST + 1), len(title))
                chosen = [title[at] for at in sorted(rng.sample(range(len(title)), count))]
            if chosen := _trimmed(chosen, vocabulary):
                made.append((join(chosen), row))
    return pl.DataFrame(made, NO_QUERIES.schema, orient="row")


def _run(text: list[str], rng: random.Random) -> list[str]:
    length = rng.randint(1, LONGEST)
    start = rng.randrange(max(len(text) - length + 1, 1))
    return text[start : start + length]


def _trimmed(phrase: list[str], vocabulary: Vocabulary) -> list[str]:
    content = [at for at, word in enumerate(phrase) if vocabulary.term(word) != STOP]
    return phrase[content[0] : content[-1] + 1] if content else []
