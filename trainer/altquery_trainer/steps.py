"""The steps of a training. Each adds to the bundle, and hands on nothing but through the checkpoint."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from pydantic import TypeAdapter
from safetensors.torch import load_file, save_file

from altquery.arrays import unit
from altquery.bundle.contents import Bundle, Parts
from altquery.bundle.documents import STOP
from altquery.bundle.report import LossPoint, TrainingReport
from altquery.decode.completer import CHAR_LSTM
from altquery.decode.rewriter import SEQ2SEQ
from altquery.hosts.protocol import ExportedModel
from altquery.parse.words import words
from altquery.settings import ClusterSettings
from altquery.understand.thought import ENCODER
from altquery_trainer.checkpoint import Checkpoint
from altquery_trainer.inputs import Inputs, log_digest
from altquery_trainer.intent.broder import train_broder
from altquery_trainer.intent.categories import train_intents
from altquery_trainer.intent.from_clicks import clicked_categories
from altquery_trainer.models.char_lstm_training import train_char_lstm
from altquery_trainer.models.encoder import Encoder
from altquery_trainer.models.encoder_everyday import everyday_encoder
from altquery_trainer.models.encoder_training import TextEncoder, export_encoder, start_encoder, train_encoder
from altquery_trainer.models.pretrained import load_pretrained
from altquery_trainer.models.seq2seq_training import train_seq2seq
from altquery_trainer.pairs.cold_start import NO_QUERIES, made_up_queries
from altquery_trainer.pairs.mine import PairMiner
from altquery_trainer.pairs.sessions import query_stream
from altquery_trainer.progress import say
from altquery_trainer.settings import DataSettings, ModelSettings
from altquery_trainer.shards import in_shards
from altquery_trainer.suggest.build import build_suggestions
from altquery_trainer.tables.documents import build_documents
from altquery_trainer.tables.past_queries import build_past_queries
from altquery_trainer.tables.privacy import build_privacy
from altquery_trainer.tables.real_words import find_real_words
from altquery_trainer.tables.spelling import build_spelling
from altquery_trainer.tasks.concepts import build_concepts
from altquery_trainer.tasks.label import label_tasks
from altquery_trainer.tasks.long_log import link_steps
from altquery_trainer.tasks.training import train_tasks
from altquery_trainer.weights.fit import DEFAULT_WEIGHTS, FEWEST_TRIALS, fit_weights
from altquery_trainer.weights.held_out import Case, cases, hold_out

T = TypeVar("T")

TRIAL_EFFORT = 0.4  # of the generators that only serve to fit the weights
CATCHING_UP = 0.4  # of the encoder's steps, taken again once the held-out rows are back
FEWEST_SESSIONS = 2000  # a shorter log is filled up with made-up queries
MOST_SEGMENTED = 250_000  # rows; in a longer log, only the steps between queries are judged
CASES_A_SECOND = 5  # of the weights' time: few enough for a large index
# Fixed, so that a slow step cannot starve a later one.
TIME_SHARES = {
    "intents": 0.08,
    "Broder": 0.02,
    "trial encoder": 0.08,
    "trial seq2seq": 0.06,
    "trial char-LSTM": 0.06,
    "weights": 0.3,
    "encoder": 0.08,
    "seq2seq": 0.16,
    "char-LSTM": 0.16,
}

_CASES = TypeAdapter(list[Case])


class Training:
    def __init__(
        self,
        inputs: Inputs,
        data: DataSettings,
        settings: ModelSettings,
        cluster: ClusterSettings,
        checkpoint: Checkpoint,
    ) -> None:
        self._inputs, self._data, self._settings, self._cluster = inputs, data, settings, cluster
        self._checkpoint = checkpoint
        self._rows = rows = inputs.rows
        self._documents = inputs.snapshot.documents if inputs.snapshot else []
        self._labels = [] if inputs.intents is None else inputs.intents["intent"].unique().to_list()
        counts = {
            "documents": len(self._documents),
            "log rows": len(rows),
            "queries": rows["query"].n_unique(),
        }
        self.bundle = Bundle(
            Parts(build_privacy(rows.clear(), None, self._labels, inputs.by_tenant), DEFAULT_WEIGHTS),
            {},
            TrainingReport(
                counts, log_end=rows.select(pl.col("time").max()).item(), log_digest=log_digest(rows)
            ),
            asdict(settings) | {"min_users": data.min_users, "half_life": data.half_life},
        )

    @property
    def has_trial(self) -> bool:
        """Whether there are enough held-out queries, and time, to fit the weights."""
        return self._file("pairs", "cases.json").exists()

    def study_documents(self) -> None:
        self._step("documents", self._study_documents)

    def learn_tasks(self) -> None:
        """It comes before the encoder learns from those very tasks."""
        self._step("tasks", self._learn_tasks)
        self._rows = self._rows.with_columns(_read(self._file("tasks", "tasks.parquet")).to_series())

    def mine_pairs(self) -> None:
        self._step("pairs", self._mine_pairs)

    def learn_intents(self) -> None:
        self._step("intents", self._learn_categories)
        if len(self._rows):
            self._step("Broder", self._learn_broder)

    def learn_queries(self, trial: bool) -> None:
        """A `trial` learns without the held-out rows."""
        prefix = "trial " if trial else ""
        rows = hold_out(self._rows, self._settings.seed)[0] if trial else self._rows
        pairs = self._file("pairs", "trial.parquet" if trial else "all.parquet")
        after_trial = self.has_trial and not trial
        start, share = ("trial encoder", CATCHING_UP) if after_trial else ("tasks", 1.0)
        self._step(f"{prefix}encoder", partial(self._learn_encoder, start, pairs, share))
        encoder = self._encoder(f"{prefix}encoder")
        self._step(f"{prefix}tables", partial(self._build_tables, rows, encoder))
        if len(_read(pairs, ["weight"])):
            effort = TRIAL_EFFORT if trial else 1.0
            self._step(f"{prefix}seq2seq", partial(self._learn_seq2seq, rows, pairs, encoder), effort)
            self._step(f"{prefix}char-LSTM", partial(self._learn_char_lstm, rows), effort)

    def fit_weights(self) -> None:
        self._step("weights", self._fit_weights)

    def build_suggestions(self) -> None:
        arguments = self._rows, self._inputs.snapshot, self._data, self._cluster
        self._step("suggestions", lambda *_: self._add(suggestions=build_suggestions(*arguments)))

    def _step(self, name: str, work: Callable[[ModelSettings, Path], None], effort: float = 1.0) -> None:
        """`work` gets the settings with its own share of time and effort, and its own folder."""
        settings = replace(
            self._settings, effort=self._settings.effort * effort, time_budget=self._seconds(name)
        )

        def run(folder: Path) -> Bundle:
            work(settings, folder)
            return self.bundle

        self.bundle = self._checkpoint.run(name, self.bundle, run)

    def _seconds(self, step: str) -> float:
        return self._settings.time_budget * TIME_SHARES.get(step, 0)

    def _file(self, step: str, name: str) -> Path:
        return self._checkpoint.folder(step) / name

    def _add(self, **parts: Any) -> None:
        self.bundle = replace(self.bundle, parts=replace(self.bundle.parts, **parts))

    def _keep(self, name: str, part: T, model: ExportedModel, curve: list[LossPoint]) -> T:
        self.bundle.models[name], self.bundle.report.losses[name] = model, curve
        return part

    def _encoder(self, step: str) -> TextEncoder:
        """As that step left it."""
        pieces = self.bundle.parts.pieces
        assert pieces
        return TextEncoder(Encoder(load_file(self._file(step, "encoder.safetensors"))["table"]), pieces)

    def _study_documents(self, settings: ModelSettings, folder: Path) -> None:
        made_up = NO_QUERIES
        if snapshot := self._inputs.snapshot:
            documents = build_documents(snapshot, settings.seed)
            self._add(target=snapshot.target, documents=documents)
            made_up = made_up_queries(snapshot.documents, documents.vocabulary, settings.seed)
        made_up.write_parquet(folder / "made-up.parquet")

    def _new_encoder(self) -> TextEncoder:
        inputs, documents = self._inputs, self.bundle.parts.documents
        counts = Counter(inputs.snapshot.word_counts if inputs.snapshot else {})
        texts = [
            *inputs.rows["query"].unique(maintain_order=True),
            *(() if inputs.tasks is None else inputs.tasks["query"]),
            *inputs.synonyms,
        ]
        counts.update(word for text in dict.fromkeys(texts) for word in words(text))
        if not documents:
            return everyday_encoder(counts, load_pretrained(self._settings.pretrained), self._settings)
        directions, terms = unit(documents.vocabulary.topics), map(documents.vocabulary.term, counts)
        topics = {w: directions[t] for w, t in zip(counts, terms, strict=True) if t not in (None, STOP)}
        return start_encoder(counts, topics, self._settings)

    def _learn_tasks(self, settings: ModelSettings, folder: Path) -> None:
        rows, encoder = self._rows, self._new_encoder()
        categories = [(category, each.heading) for each in self._documents for category in each.categories]
        concepts = build_concepts(self._data.concepts, categories)
        model, figures = train_tasks(rows, self._inputs.tasks, encoder.thoughts, concepts, settings.seed)
        self._add(tasks=model, pieces=encoder.pieces)
        self.bundle.report.held_out.update(figures)
        label = label_tasks if len(rows) <= MOST_SEGMENTED else link_steps
        label(model, rows, encoder.thoughts).to_frame().write_parquet(folder / "tasks.parquet")
        save_file(encoder.model.state_dict(), folder / "encoder.safetensors")

    def _mine_pairs(self, settings: ModelSettings, folder: Path) -> None:
        inputs, made_up = self._inputs, _read(self._file("documents", "made-up.parquet"))
        miner = PairMiner(self._documents, made_up, inputs.top_results, inputs.synonyms, settings.seed)
        miner.mine(self._rows).write_parquet(folder / "all.parquet")
        earlier, later = hold_out(self._rows, settings.seed)
        held_out = cases(later, settings.seed)
        del later
        affordable = held_out[: int(CASES_A_SECOND * self._seconds("weights"))]
        if len(affordable) < len(held_out):
            say(f"--time-budget leaves time for {len(affordable):,} of {len(held_out):,} held-out queries.")
        if len(affordable) >= FEWEST_TRIALS:
            miner.mine(earlier).write_parquet(folder / "trial.parquet")
            (folder / "cases.json").write_bytes(_CASES.dump_json(affordable))

    def _learn_categories(self, settings: ModelSettings, folder: Path) -> None:
        labelled = self._inputs.intents
        examples = (
            clicked_categories(self._rows, self._documents)
            if labelled is None
            else labelled.with_columns(weight=1.0)
        )
        if labelled is not None or examples["intent"].n_unique() > 1:
            # Search waits for a category learned from clicks, so that model is the quick one.
            chosen = replace(settings, pretrained="none") if labelled is None else settings
            part, model, curve, figures = train_intents(examples, chosen, folder)
            self._add(intent=self._keep("intent", part, model, curve))
            self.bundle.report.held_out.update({f"intent {name}": value for name, value in figures.items()})
        categories = {category for document in self._documents for category in document.categories}
        if (target := self.bundle.parts.target) and not categories.intersection(examples["intent"]):
            self._add(target=replace(target, category_field=""))

    def _learn_broder(self, settings: ModelSettings, folder: Path) -> None:
        titles = [document.heading for document in self._documents] or None
        self._add(broder=self._keep("broder", *train_broder(self._rows, titles, settings, folder)))

    def _learn_encoder(
        self, start: str, mined: Path, share_of_steps: float, settings: ModelSettings, folder: Path
    ) -> None:
        encoder, report = self._encoder(start), self.bundle.report
        pairs = _read(mined).with_columns(target="text")
        report.pairs.update(pairs.group_by("strategy", maintain_order=True).len().iter_rows())
        curve = train_encoder(encoder, pairs, settings, share_of_steps) if len(pairs) else []
        report.losses.setdefault(ENCODER, curve)
        self.bundle.models[ENCODER] = export_encoder(encoder, folder)
        save_file(encoder.model.state_dict(), folder / "encoder.safetensors")

    def _build_tables(self, rows: pl.DataFrame, encoder: TextEncoder, *_: object) -> None:
        snapshot, documents = self._inputs.snapshot, self.bundle.parts.documents
        self._add(privacy=build_privacy(rows, snapshot, self._labels, self._inputs.by_tenant))
        if snapshot and documents:
            texts = (" ".join(field) for document in snapshot.documents for field in document.fields)
            spelling = build_spelling(texts, _public_queries(rows).iter_rows())
            thoughts = encoder.thoughts(document.summary for document in snapshot.documents)
            real_words = find_real_words(rows, documents, spelling)
            self._add(
                spelling=spelling, documents=replace(documents, thoughts=thoughts, real_words=real_words)
            )
        self._add(past=build_past_queries(rows, encoder.thoughts, self._data.half_life))

    def _learn_seq2seq(
        self, rows: pl.DataFrame, mined: Path, encoder: TextEncoder, settings: ModelSettings, folder: Path
    ) -> None:
        pairs = _read(mined, ["source", "target", "weight"])
        known = {word for query in _public_queries(rows)["query"] for word in words(query)}
        known.update(self._inputs.snapshot.word_counts if self._inputs.snapshot else ())
        # Rare spellings may be copied, as the repeats teach, but are no target to write.
        writable = [text for text in pairs["target"].unique() if known.issuperset(words(text))]
        pairs = pairs.filter(pl.col("target").is_in(writable) | (pl.col("source") == pl.col("target")))
        self._add(lexicon=self._keep(SEQ2SEQ, *train_seq2seq(pairs, encoder.encode, settings, folder, known)))

    def _learn_char_lstm(self, rows: pl.DataFrame, settings: ModelSettings, folder: Path) -> None:
        sessions, spare = query_stream(rows), _read(self._file("documents", "made-up.parquet"))
        if made_up := len(sessions) < FEWEST_SESSIONS and len(spare) > 0:
            sessions += [[query] for query in spare["source"]]
        self._add(alphabet=self._keep(CHAR_LSTM, *train_char_lstm(sessions, settings, folder, made_up)))

    def _fit_weights(self, settings: ModelSettings, _: Path) -> None:
        held_out = _CASES.validate_json(self._file("pairs", "cases.json").read_bytes())
        fitting = fit_weights(self.bundle, held_out, self._cluster)
        try:
            weights, figures = asyncio.run(asyncio.wait_for(fitting, settings.time_budget))
        except TimeoutError:
            say("--time-budget ended before the weights were fitted, so the default weights apply.")
        else:
            self._add(weights=weights)
            self.bundle.report.held_out.update(figures)


def _read(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(path, columns=columns, glob=False).rechunk()


def _public_queries(rows: pl.DataFrame) -> pl.DataFrame:
    """Query and weight."""
    return in_shards(
        rows.select("query", "weight", "public"),
        "query",
        lambda shard: (
            shard.filter("public").group_by("query", maintain_order=True).agg(pl.col("weight").sum())
        ),
    )
