"""Commands that work on a team's files."""

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from altquery.cli.export import out_option
from altquery.cli.options import PATH, flag, json_option, settings
from altquery.settings import ClusterSettings
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings, ModelSettings

if TYPE_CHECKING:
    from altquery_trainer.read.summary import LogSummary


@click.command()
@click.argument("docs", type=PATH)
@flag("index", "The index to add them to. It is created if missing.", parameter="name", required=True)
@flag("id-field", "The field of ids. By default, one called id.")
@flag("analyzer", "For the text fields of a new index.", default="english")
@settings("reading", ReadSettings, only=("encoding",))
@settings("cluster", ClusterSettings)
def index(
    docs: Path,
    name: str,
    id_field: str | None,
    analyzer: str,
    reading: ReadSettings,
    cluster: ClusterSettings,
) -> None:
    """Load JSON Lines or CSV documents into an index."""
    import asyncio

    from altquery.execute.load import load_documents
    from altquery_trainer.read.documents import read_documents

    count = asyncio.run(load_documents(cluster, name, read_documents(docs, reading, id_field), analyzer))
    click.echo(f"Loaded {count:,} documents into {name}.")


@click.command()
@click.argument("log", type=PATH, nargs=-1)
@settings("data", DataSettings, only=("ubi",))
@settings("target", IndexSettings, only=("index", "id_field", "url_field"))
@settings("reading", ReadSettings)
@settings("cluster", ClusterSettings)
@json_option
def inspect(
    log: tuple[Path, ...],
    data: DataSettings,
    target: IndexSettings,
    reading: ReadSettings,
    cluster: ClusterSettings,
    as_json: bool,
) -> None:
    """Show what is understood of a log, before any training. With --index, check its clicks too."""
    import asyncio
    from dataclasses import replace

    import orjson

    from altquery_trainer.inputs import inspect_log

    if not log and not data.ubi:
        raise click.UsageError("Name a log, or give --ubi.")
    summary = asyncio.run(inspect_log(target, replace(data, log=log), reading, cluster))
    if as_json:
        click.echo(orjson.dumps(summary))
    else:
        _show_summary(summary)


@click.command()
@click.argument("log", type=PATH, nargs=-1, required=True)
@out_option
@settings("data", DataSettings, only=("tasks", "concepts"))
@settings("reading", ReadSettings)
@settings("models", ModelSettings, only=("seed", "pretrained"))
def tasks(
    log: tuple[Path, ...], out: TextIO, data: DataSettings, reading: ReadSettings, models: ModelSettings
) -> None:
    """Write a log's cleaned rows as CSV, each with the number of its task."""
    from dataclasses import replace

    from altquery_trainer.share.spreadsheet import write_csv
    from altquery_trainer.tasks.whole_log import with_tasks

    rows = with_tasks(replace(data, log=log), reading, models)
    write_csv(out, rows.columns, rows.iter_rows())


def _show_summary(summary: "LogSummary") -> None:
    from altquery.cli.tables import show

    facts = {
        "Rows": summary.rows,
        "Distinct queries": summary.distinct_queries,
        "From (UTC)": summary.first_time,
        "To (UTC)": summary.last_time,
        "Users": summary.users,
        "Sessions": summary.sessions,
        "Tenants": summary.tenants or None,
        "Clicks": summary.clicks,
        "Clicks on documents that are not in the index": summary.unknown_clicks,
        "Queries that never led to a click": summary.queries_with_no_click,
    }
    show("Columns", ("Role", "Read from"), summary.columns.items())
    show("The log", ("", ""), ((name, value) for name, value in facts.items() if value is not None))
    show("Skipped rows", ("Reason", "Rows"), summary.skipped.items())
    show("Top queries", ("Query", "Rows"), summary.top_queries)
    show("Top queries with no click", ("Query", "Rows"), summary.top_queries_with_no_click)
    show("Clicked, but not in the index", ("Document", "Clicks"), summary.top_unknown_clicks)
