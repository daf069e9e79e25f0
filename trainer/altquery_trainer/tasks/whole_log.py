"""`altquery tasks`: fits the similarity on the spot, and labels a log with it."""

from collections import Counter

import polars as pl

from altquery.errors import BadInput
from altquery.parse.words import words
from altquery_trainer.clean.log import clean
from altquery_trainer.inputs import say_skipped
from altquery_trainer.models.encoder_everyday import everyday_encoder
from altquery_trainer.models.pretrained import load_pretrained
from altquery_trainer.read.labels import read_tasks
from altquery_trainer.read.log import read_logs
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, ModelSettings
from altquery_trainer.tasks.concepts import build_concepts
from altquery_trainer.tasks.label import label_tasks
from altquery_trainer.tasks.training import train_tasks

COLUMNS = ("tenant", "user", "session", "time", "query", "doc_id", "url", "task")


def with_tasks(data: DataSettings, reading: ReadSettings, settings: ModelSettings) -> pl.DataFrame:
    log = clean(read_logs(data.log, reading))
    say_skipped(log)
    rows = log.rows
    if not rows["session_number"].count() and not rows["user"].count():
        raise BadInput("The log has no user or session column, so it has no tasks. Name one with --column.")
    labelled = read_tasks(data.tasks, reading) if data.tasks else None
    counts = Counter(word for query in rows["query"].unique(maintain_order=True) for word in words(query))
    encode = everyday_encoder(counts, load_pretrained(settings.pretrained), settings).thoughts
    model, _ = train_tasks(rows, labelled, encode, build_concepts(data.concepts), settings.seed)
    rows = rows.with_columns(label_tasks(model, rows, encode), pl.col("tenant").replace("", None))
    return rows.select(name for name in COLUMNS if rows[name].count())
