"""Finds rows of a log that a bundle never learned from, or makes a bundle for which there are some."""

import asyncio
from dataclasses import dataclass, fields, replace
from pathlib import Path

import polars as pl

from altquery.bundle.contents import Bundle, Parts
from altquery.bundle.store import read_bundle
from altquery.errors import BadInput
from altquery.execute.cluster import Cluster
from altquery.execute.mapping import read_mapping
from altquery.parse.words import normalise, words
from altquery.settings import ClusterSettings
from altquery_trainer.clean.clicks import resolve_clicks
from altquery_trainer.clean.people import mark_public
from altquery_trainer.clean.recency import recency
from altquery_trainer.index import top_results
from altquery_trainer.index.snapshot import Snapshot, read_snapshot
from altquery_trainer.index.target import url_field
from altquery_trainer.inputs import Inputs, log_digest, read_clean_log
from altquery_trainer.progress import say
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings, ModelSettings
from altquery_trainer.train import train
from altquery_trainer.weights.held_out import hold_out


@dataclass(frozen=True)
class HeldOut:
    bundle: Bundle  # never learned from the rows marked `held`
    rows: pl.DataFrame
    ids: list[str]  # by `document`
    method: str  # in words, for the report


def find_held_out(
    bundle: Bundle,
    data: DataSettings,
    index: IndexSettings,
    reading: ReadSettings,
    cluster: ClusterSettings,
    scratch: Path,
) -> HeldOut:
    """A temporary bundle, if one is needed, lives in `scratch`."""
    data = replace(data, min_users=bundle.settings["min_users"], half_life=bundle.settings["half_life"])
    log, snapshot = asyncio.run(_read(bundle.parts, data, index, reading, cluster))
    ids = snapshot.ordered_ids if snapshot else []
    rows = resolve_clicks(log, ids, snapshot.urls if snapshot else {})
    marked = mark_public(rows, data.min_users)
    scorable = pl.col("document").is_not_null() if rows["document"].count() else pl.lit(True)

    if log_digest(rows) != bundle.report.log_digest:
        new, method = new_rows(bundle, rows)
        marked = marked.with_columns(held=new)
        if marked.select((pl.col("held") & scorable).any()).item():
            return HeldOut(
                bundle, marked, ids, f"Scored on {marked['held'].sum():,} of {len(rows):,} rows: {method}"
            )

    earlier, later = hold_out(rows.with_row_index(), bundle.settings["seed"])
    if earlier.is_empty() or later.is_empty():
        raise BadInput(
            "No row of this log is new to the bundle, and it is too short to split. Give a later log."
        )
    method = (
        "The bundle has learned from this log, or from later searches, so its own figures would flatter it. "
        f"These are of a temporary bundle, trained with the same settings on {len(earlier):,} rows "
        f"and scored on the other {len(later):,}."
    )
    say("No row of this log is new to the bundle. Training a temporary one on a part of it.")
    temporary = _train_like(bundle, earlier.drop("index"), snapshot, data, cluster, scratch / "bundle")
    held = pl.int_range(pl.len()).is_in(later["index"].cast(pl.Int64).implode())
    return HeldOut(temporary, marked.with_columns(held=held), ids, method)


def was_logged(parts: Parts, query: str) -> bool:
    """Whether any row of the training log had these words."""
    return parts.privacy.queries.has(" ".join(words(normalise(query))))


def new_rows(bundle: Bundle, rows: pl.DataFrame) -> tuple[pl.Expr, str]:
    """Marks the rows that cannot have been trained on, and says how that is known."""
    if not bundle.report.counts.get("log rows"):
        return pl.lit(True), "the bundle was trained without a log."
    if (end := bundle.report.log_end) and rows["time"].count():
        later = (pl.col("time") > end).fill_null(False)
        return later, f"those after the training log's end, {end:%Y-%m-%d %H:%M} UTC."
    unknown = [query for query in rows["query"].unique() if not was_logged(bundle.parts, query)]
    return (
        pl.col("query").is_in(unknown),
        "those whose query is new to the bundle. Without times, any other may have been trained on.",
    )


def inputs_with(rows: pl.DataFrame, inputs: Inputs, data: DataSettings, cluster: ClusterSettings) -> Inputs:
    """As if the log had only these rows: one that is held out must not even make a query public."""
    rows = mark_public(rows, data.min_users).with_columns(recency(rows, data.half_life))
    if not inputs.snapshot:
        return replace(inputs, rows=rows)
    return replace(inputs, rows=rows, top_results=asyncio.run(_top_results(cluster, inputs.snapshot, rows)))


async def _read(
    parts: Parts, data: DataSettings, index: IndexSettings, reading: ReadSettings, settings: ClusterSettings
) -> tuple[pl.DataFrame, Snapshot | None]:
    async with Cluster(settings) as cluster:
        rows = (await read_clean_log(cluster, data, reading)).rows
        if rows.is_empty():
            raise BadInput("The log has no usable row.")
        if not parts.target:
            return rows, None
        target = replace(parts.target, index=index.index, mapping=await read_mapping(cluster, index.index))
        return rows, await read_snapshot(cluster, target, url_field(target.mapping, index))


def _train_like(
    bundle: Bundle,
    rows: pl.DataFrame,
    snapshot: Snapshot | None,
    data: DataSettings,
    cluster: ClusterSettings,
    out: Path,
) -> Bundle:
    by_tenant = bundle.parts.privacy.by_tenant
    inputs = Inputs(rows, snapshot, top_results.SCHEMA.to_frame(), None, None, {}, by_tenant)
    inputs = inputs_with(rows, inputs, data, cluster)
    names = bundle.settings.keys() & {field.name for field in fields(ModelSettings)}
    train(inputs, data, ModelSettings(**{name: bundle.settings[name] for name in names}), cluster, out)
    return read_bundle(out)


async def _top_results(settings: ClusterSettings, snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    async with Cluster(settings) as cluster:
        return await top_results.top_results(cluster, snapshot, rows)
