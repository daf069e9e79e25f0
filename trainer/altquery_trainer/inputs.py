"""Everything that training reads, checked before any model is fitted."""

from dataclasses import dataclass
from hashlib import sha256

import polars as pl

from altquery.errors import BadInput
from altquery.execute.cluster import Cluster
from altquery.parse.files import read_text
from altquery.rules.solr import parse_synonyms
from altquery.settings import ClusterSettings
from altquery_trainer.clean.clicks import resolve_clicks
from altquery_trainer.clean.log import clean
from altquery_trainer.clean.people import mark_public
from altquery_trainer.clean.recency import recency
from altquery_trainer.index import top_results
from altquery_trainer.index.snapshot import Snapshot, read_index
from altquery_trainer.progress import finished, say
from altquery_trainer.read.labels import read_intents, read_tasks
from altquery_trainer.read.log import Log, combine, read_logs, read_ubi_records
from altquery_trainer.read.rows import CLICKED
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.read.summary import LogSummary, summarise
from altquery_trainer.settings import DataSettings, IndexSettings
from altquery_trainer.shards import SHARD_ROWS, in_shards

UBI_INDICES = ("ubi_queries", "ubi_events")


@dataclass(frozen=True)
class Inputs:
    rows: pl.DataFrame  # the cleaned log, with document, person, public and recency; may be empty
    snapshot: Snapshot | None
    top_results: pl.DataFrame
    intents: pl.DataFrame | None
    tasks: pl.DataFrame | None
    synonyms: dict[str, list[str]]
    by_tenant: bool


async def read_inputs(
    index: IndexSettings, data: DataSettings, reading: ReadSettings, cluster_settings: ClusterSettings
) -> Inputs:
    if not (index.index or data.log or data.ubi or data.intents or data.tasks):
        raise BadInput("There is nothing to train on. Give --index, --log, --intents or --tasks.")
    intents = read_intents(data.intents, reading) if data.intents else None
    tasks = read_tasks(data.tasks, reading) if data.tasks else None
    synonyms = parse_synonyms(read_text(data.synonyms)) if data.synonyms else {}
    async with Cluster(cluster_settings) as cluster:
        log = await read_clean_log(cluster, data, reading)
        if (data.log or data.ubi) and log.rows.is_empty():
            raise BadInput(f"The log has no usable row. Skipped: {_reasons(log) or 'none'}.")
        snapshot = await read_index(cluster, index, reading.tenant_column) if index.index else None
        finished("read the index")
        rows = resolve_clicks(log.rows, *((snapshot.ordered_ids, snapshot.urls) if snapshot else ([], {})))
        rows = mark_public(rows, data.min_users).with_columns(recency(rows, data.half_life))
        results = (
            await top_results.top_results(cluster, snapshot, rows)
            if snapshot
            else top_results.SCHEMA.to_frame()
        )
    if len(rows):
        _describe(log, rows, snapshot, data.min_users)
    if len(rows) and snapshot and snapshot.target.tenant_field and not reading.tenant_column:
        raise BadInput("With --tenant-field, name the log's column of tenants with --tenant-column.")
    by_tenant = bool(reading.tenant_column or (snapshot and snapshot.target.tenant_field))
    finished("match clicks, find public queries")
    return Inputs(rows, snapshot, results, intents, tasks, synonyms, by_tenant)


async def inspect_log(
    index: IndexSettings, data: DataSettings, reading: ReadSettings, cluster_settings: ClusterSettings
) -> LogSummary:
    async with Cluster(cluster_settings) as cluster:
        log = await read_clean_log(cluster, data, reading)
        if not index.index:
            return summarise(log, None, {})
        snapshot = await read_index(cluster, index, "")
    return summarise(log, snapshot.ordered_ids, snapshot.urls)


async def read_clean_log(cluster: Cluster, data: DataSettings, reading: ReadSettings) -> Log:
    log = clean(await _read_log(cluster, data, reading))
    finished("clean the log")
    return log


async def _read_log(cluster: Cluster, data: DataSettings, reading: ReadSettings) -> Log:
    logs = [read_logs(data.log, reading)] if data.log else []
    if data.ubi:
        queries, events = [[hit["_source"] async for hit in cluster.scroll(name, {})] for name in UBI_INDICES]
        logs.append(read_ubi_records(queries, events, reading))
    finished("read the log")
    return combine(logs)


def log_digest(rows: pl.DataFrame) -> str:
    """The same for the same searches and clicks, in any order."""
    columns = ("tenant", "query", "doc_id", "url")
    counts = in_shards(rows.select(columns), "query", lambda shard: shard.group_by(columns).len())
    digest = sha256(counts.clear().write_csv().encode())
    for some in counts.sort(columns).iter_slices(SHARD_ROWS):
        digest.update(some.write_csv(include_header=False).encode())
    return digest.hexdigest()[:16]


def say_skipped(log: Log) -> None:
    if skipped := _reasons(log):
        say(f"Skipped: {skipped}.")


def _reasons(log: Log) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in log.skipped.items() if count)


def _describe(log: Log, rows: pl.DataFrame, snapshot: Snapshot | None, min_users: int) -> None:
    public = rows["query"].filter(rows["public"]).n_unique()
    say(f"Read {len(rows):,} rows of the log: {rows['query'].n_unique():,} queries, {public:,} public.")
    say_skipped(log)
    if min_users > 1 and not rows["person"].count() and not rows["count"].count():
        say("The log has no users, sessions, times or counts, so no query is public. See --min-users.")
    elif not public:
        say(
            f"No query was typed by {min_users} users, or in as many sessions or days, so none is public. "
            "For an export with dates and counts, --column time= goes by the counts."
        )
    clicks, known = rows.select(CLICKED.sum()).item(), rows["document"].count()
    if snapshot and known < clicks:
        advice = " If the log's ids are not the documents' _id, set --id-field." if known < clicks / 2 else ""
        say(f"{clicks - known:,} of {clicks:,} clicks are on documents that are not in the index.{advice}")
