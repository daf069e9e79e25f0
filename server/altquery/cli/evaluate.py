"""The command that compares plain search with altquery."""

from pathlib import Path

import click

from altquery.cli.options import PATH, flag, json_option, settings
from altquery.settings import ClusterSettings, ServeSettings
from altquery_trainer.evaluate.settings import EvalSettings
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings


@click.command("eval")
@click.argument("bundle", type=PATH)
@settings("data", DataSettings, only=("log", "ubi"))
@settings("scoring", EvalSettings)
@flag("out", "A folder for report.html, report.json and TREC run files.", type=PATH)
@json_option
@settings("target", IndexSettings, only=("url_field",))
@settings("reading", ReadSettings)
@settings("serving", ServeSettings, only=("triton", "index", "feedback", "max_clauses", "rules", "blocklist"))
@settings("cluster", ClusterSettings)
def evaluate(
    bundle: Path,
    data: DataSettings,
    scoring: EvalSettings,
    out: Path | None,
    as_json: bool,
    target: IndexSettings,
    reading: ReadSettings,
    serving: ServeSettings,
    cluster: ClusterSettings,
) -> None:
    """Compare plain search with altquery, on a log or on judged queries.

    Rows that the bundle was trained on are never scored. Given its own log, this trains a temporary
    bundle on the earlier part and scores the rest.
    """
    from altquery.bundle.store import read_bundle
    from altquery.cli.tables import show
    from altquery_trainer.evaluate import evaluation, files
    from altquery_trainer.evaluate.tables import tables

    loaded = read_bundle(bundle)
    if out:
        files.prepare_folder(out)
    found = evaluation.evaluate(loaded, scoring, data, target, reading, serving, cluster)
    if as_json:
        click.echo(files.to_json(found.report))
    else:
        click.echo("\n".join(found.report.method) + "\n")
        for section in tables(found.report).values():
            for table in section:
                show(table.title, table.headings, table.rows)
    if out:
        files.write_files(found, out)
        click.echo(f"Wrote {out / files.PAGE}.", err=True)
