"""A small encoder and a simulated log, for the tests of tasks."""

import random
from datetime import datetime, timedelta

import polars as pl
from sklearn.feature_extraction.text import HashingVectorizer

from altquery_trainer.read.rows import SCHEMA
from altquery_trainer.tasks.concepts import concept_table
from altquery_trainer.tasks.training import train_tasks

NO_CONCEPTS = concept_table()
_TRIGRAMS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=128)


def encode(texts):
    return _TRIGRAMS.transform([*texts, ""]).toarray()[:-1]


def default_model(concepts=NO_CONCEPTS):
    return train_tasks(None, None, encode, concepts, 0)[0]


def log_of(rows):
    return pl.concat(
        [SCHEMA.to_frame(), pl.DataFrame(rows, infer_schema_length=None)], how="diagonal_relaxed"
    )


def simulated_log(people, *, share_a_word, seconds_in_task, seconds_between_tasks):
    """Each person has four tasks of three queries. A task's queries all click one document."""
    rng = random.Random(0)

    def word():
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=7))

    rows = []
    for person in range(people):
        time = datetime(2024, 1, 1)
        for task in map(str, range(4)):
            subject = word()
            for step in range(3):
                time += timedelta(seconds=seconds_in_task if step else seconds_between_tasks)
                query = f"{subject if share_a_word else word()} {word()}"
                rows.append(
                    {"user": f"u{person}", "time": time, "query": query, "doc_id": subject, "task": task}
                )
    return log_of(rows)
