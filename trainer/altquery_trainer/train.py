"""read -> clean -> tasks -> pairs -> fit models -> fit weights -> bundle."""

import asyncio
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import polars as pl

from altquery.arrays import unit
from altquery.bundle.contents import Bundle, Parts
from altquery.bundle.documents import STOP, Documents
from altquery.bundle.report import LossPoint, TrainingReport
from altquery.bundle.store import check_destination, write_bundle
from altquery.decode.completer import CHAR_LSTM
from altquery.decode.rewriter import SEQ2SEQ
from altquery.hosts.protocol import ExportedModel
from altquery.parse.words import words
from altquery.settings import ClusterSettings
from altquery.understand.thought import ENCODER
from altquery_trainer.index.snapshot import Snapshot
from altquery_trainer.inputs import Inputs, log_digest
from altquery_trainer.intent.broder import train_broder
from altquery_trainer.intent.categories import train_intents
from altquery_trainer.intent.from_clicks import clicked_categories
from altquery_trainer.models.char_lstm_training import train_char_lstm
from altquery_trainer.models.encoder_everyday import everyday_encoder
from altquery_trainer.models.encoder_training import TextEncoder, export_encoder, start_encoder, train_encoder
from altquery_trainer.models.pretrained import load_pretrained
from altquery_trainer.models.seq2seq_training import train_seq2seq
from altquery_trainer.pairs.cold_start import NO_QUERIES, made_up_queries
from altquery_trainer.pairs.mine import PairMiner
from altquery_trainer.pairs.sessions import query_stream
from altquery_trainer.progress import say
from altquery_trainer.settings import DataSettings, ModelSettings
from altquery_trainer.suggest.build import build_suggestions
from altquery_trainer.tables.documents import build_documents
from altquery_trainer.tables.past_queries import build_past_queries
from altquery_trainer.tables.privacy import build_privacy
from altquery_trainer.tables.real_words import find_real_words
from altquery_trainer.tables.spelling import build_spelling
from altquery_trainer.tasks.concepts import build_concepts
from altquery_trainer.tasks.label import label_tasks
from altquery_trainer.tasks.training import train_tasks
from altquery_trainer.weights.fit import DEFAULT_WEIGHTS, FEWEST_TRIALS, fit_weights
from altquery_trainer.weights.held_out import cases, hold_out

T = TypeVar("T")

TRIAL_EFFORT = 0.4  # of the generators that only serve to fit the weights
CATCHING_UP = 0.4  # of the encoder's steps, taken again once the held-out rows are back
FEWEST_SESSIONS = 2000  # a shorter log is filled up with made-up queries


def train(
    inputs: Inputs, data: DataSettings, settings: ModelSettings, cluster: ClusterSettings, out: Path
) -> Bundle:
    check_destination(out)
    with TemporaryDirectory(prefix="altquery-") as scratch:
        training = _Training(inputs, data, settings, Path(scratch))
        training.learn_intents()
        if inputs.snapshot or len(inputs.rows) or inputs.tasks is not None:
            encoder = training.new_encoder()
            rows = training.learn_tasks(encoder)
            earlier, later = hold_out(rows, settings.seed)
            if len(held_out := cases(later, settings.seed)) >= FEWEST_TRIALS:
                say(f"Holding out {len(later):,} rows to fit the sources' weights.")
                training.learn_queries(earlier, encoder, generator_effort=TRIAL_EFFORT)
                weights, figures = asyncio.run(fit_weights(training.bundle(), held_out, cluster))
                training.parts = replace(training.parts, weights=weights)
                training.report.held_out.update(figures)
                say("Training on every row.")
                training.learn_queries(rows, encoder, encoder_effort=CATCHING_UP)
            else:
                training.learn_queries(rows, encoder)
            suggestions = build_suggestions(rows, inputs.snapshot, data, cluster)
            training.parts = replace(training.parts, suggestions=suggestions)
        bundle = training.bundle()
        return replace(bundle, id=write_bundle(bundle, out))


class _Training:
    """Each step adds its parts and models."""

    def __init__(self, inputs: Inputs, data: DataSettings, settings: ModelSettings, scratch: Path) -> None:
        self._inputs, self._data, self._settings, self._scratch = inputs, data, settings, scratch
        self._models: dict[str, ExportedModel] = {}
        snapshot, rows = inputs.snapshot, inputs.rows
        self._documents = snapshot.documents if snapshot else []
        counts = {
            "documents": len(self._documents),
            "log rows": len(rows),
            "queries": rows["query"].n_unique(),
        }
        self.report = TrainingReport(
            counts, log_end=rows.select(pl.col("time").max()).item(), log_digest=log_digest(rows)
        )
        self.parts = Parts(build_privacy(rows.clear(), None, (), inputs.by_tenant), DEFAULT_WEIGHTS)
        made_up = NO_QUERIES
        if snapshot:
            documents = build_documents(snapshot, settings.seed)
            self.parts = replace(self.parts, target=snapshot.target, documents=documents)
            made_up = made_up_queries(snapshot.documents, documents.vocabulary, settings.seed)
        self._miner = PairMiner(self._documents, made_up, inputs.top_results, inputs.synonyms, settings.seed)
        self._labels = [] if inputs.intents is None else inputs.intents["intent"].unique().to_list()

    def bundle(self) -> Bundle:
        settings = asdict(self._settings) | {
            "min_users": self._data.min_users,
            "half_life": self._data.half_life,
        }
        return Bundle(self.parts, dict(self._models), self.report, settings)

    def learn_intents(self) -> None:
        rows, labelled, settings = self._inputs.rows, self._inputs.intents, self._settings
        examples = (
            clicked_categories(rows, self._documents)
            if labelled is None
            else labelled.with_columns(weight=1.0)
        )
        if labelled is not None or examples["intent"].n_unique() > 1:
            # Search waits for a category learned from clicks, so that model is the quick one.
            chosen = replace(settings, pretrained="none") if labelled is None else settings
            part, model, curve, figures = train_intents(examples, chosen, self._scratch / "intent")
            self.parts = replace(self.parts, intent=self._keep("intent", part, model, curve))
            self.report.held_out.update({f"intent {name}": value for name, value in figures.items()})
        if len(rows):
            titles = [document.heading for document in self._documents] or None
            broder = self._keep("broder", *train_broder(rows, titles, settings, self._scratch / "broder"))
            self.parts = replace(self.parts, broder=broder)
        self.parts = replace(
            self.parts, privacy=build_privacy(rows.clear(), None, self._labels, self._inputs.by_tenant)
        )
        categories = {category for document in self._documents for category in document.categories}
        if (target := self.parts.target) and not categories.intersection(examples["intent"]):
            self.parts = replace(self.parts, target=replace(target, category_field=""))

    def new_encoder(self) -> TextEncoder:
        inputs, documents = self._inputs, self.parts.documents
        counts = Counter(inputs.snapshot.word_counts if inputs.snapshot else {})
        texts = [
            *inputs.rows["query"],
            *(() if inputs.tasks is None else inputs.tasks["query"]),
            *inputs.synonyms,
        ]
        counts.update(word for text in dict.fromkeys(texts) for word in words(text))
        if not documents:
            return everyday_encoder(counts, load_pretrained(self._settings.pretrained), self._settings)
        directions, terms = unit(documents.vocabulary.topics), map(documents.vocabulary.term, counts)
        topics = {w: directions[t] for w, t in zip(counts, terms, strict=True) if t not in (None, STOP)}
        return start_encoder(counts, topics, self._settings)

    def learn_tasks(self, encoder: TextEncoder) -> pl.DataFrame:
        """The log with each row's task. It comes before the encoder learns from those very tasks."""
        rows = self._inputs.rows
        categories = [(category, each.heading) for each in self._documents for category in each.categories]
        concepts = build_concepts(self._data.concepts, categories)
        model, figures = train_tasks(
            rows, self._inputs.tasks, encoder.thoughts, concepts, self._settings.seed
        )
        self.parts = replace(self.parts, tasks=model)
        self.report.held_out.update(figures)
        return rows.with_columns(label_tasks(model, rows, encoder.thoughts))

    def learn_queries(
        self,
        rows: pl.DataFrame,
        encoder: TextEncoder,
        encoder_effort: float = 1.0,
        generator_effort: float = 1.0,
    ) -> None:
        pairs = self._miner.mine(rows)
        self.report.pairs.update(pairs.group_by("strategy", maintain_order=True).len().iter_rows())
        curve = (
            train_encoder(encoder, pairs.with_columns(target="text"), self._settings, encoder_effort)
            if len(pairs)
            else []
        )
        self.report.losses.setdefault(ENCODER, curve)
        self._models[ENCODER] = export_encoder(encoder, self._scratch / ENCODER)
        self.parts = replace(
            self.parts,
            pieces=encoder.pieces,
            past=build_past_queries(rows, encoder.thoughts, self._data.half_life),
            privacy=build_privacy(rows, self._inputs.snapshot, self._labels, self._inputs.by_tenant),
        )
        if self._inputs.snapshot and self.parts.documents:
            self._add_index_tables(self._inputs.snapshot, self.parts.documents, rows, encoder)
        if len(pairs):
            self._learn_generators(
                rows, pairs, encoder, replace(self._settings, effort=self._settings.effort * generator_effort)
            )

    def _add_index_tables(
        self, snapshot: Snapshot, documents: Documents, rows: pl.DataFrame, encoder: TextEncoder
    ) -> None:
        texts = (" ".join(field) for document in snapshot.documents for field in document.fields)
        public = rows.filter("public").group_by("query", maintain_order=True).agg(pl.col("weight").sum())
        thoughts = encoder.thoughts([document.summary for document in snapshot.documents])
        spelling = build_spelling(texts, public.iter_rows())
        documents = replace(
            documents, thoughts=thoughts, real_words=find_real_words(rows, documents, spelling)
        )
        self.parts = replace(self.parts, spelling=spelling, documents=documents)

    def _learn_generators(
        self, rows: pl.DataFrame, pairs: pl.DataFrame, encoder: TextEncoder, settings: ModelSettings
    ) -> None:
        known = {word for query in rows.filter("public")["query"].unique() for word in words(query)}
        known.update(self._inputs.snapshot.word_counts if self._inputs.snapshot else ())
        # Rare spellings may be copied, as the repeats teach, but are no target to write.
        writable = [text for text in pairs["target"].unique() if known.issuperset(words(text))]
        pairs = pairs.filter(pl.col("target").is_in(writable) | (pl.col("source") == pl.col("target")))
        lexicon = self._keep(
            SEQ2SEQ, *train_seq2seq(pairs, encoder.encode, settings, self._scratch / SEQ2SEQ, known)
        )
        sessions = query_stream(rows)
        if made_up := len(sessions) < FEWEST_SESSIONS and len(self._miner.made_up) > 0:
            sessions += [[query] for query in self._miner.made_up["source"]]
        alphabet = self._keep(
            CHAR_LSTM, *train_char_lstm(sessions, settings, self._scratch / CHAR_LSTM, made_up)
        )
        self.parts = replace(self.parts, lexicon=lexicon, alphabet=alphabet)

    def _keep(self, name: str, part: T, model: ExportedModel, curve: list[LossPoint]) -> T:
        self._models[name], self.report.losses[name] = model, curve
        return part
