"""The command that writes out what a bundle has learned."""

from pathlib import Path
from typing import TextIO

import click

from altquery.cli.options import PATH, flag, settings, tenant_option
from altquery.settings import ClusterSettings, ServeSettings

out_option = flag(
    "out", "The file to write; - is standard output.", default="-", type=click.File("w", "utf-8", atomic=True)
)


@click.command()
@click.argument("bundle", type=PATH)
@flag(
    "format",
    "CSV for review, Querqy rules, or a Solr synonyms file.",
    parameter="form",
    default="csv",
    type=click.Choice(["csv", "querqy", "synonyms"]),
)
@flag("limit", "How many public queries, the most clicked first.", default=1000, type=click.IntRange(1))
@flag("min-confidence", "Leave out rewrites below this.", default=0.6, type=click.FloatRange(0, 1))
@out_option
@tenant_option
@settings("serving", ServeSettings, only=("rules", "blocklist"))
@settings("cluster", ClusterSettings)
def export(
    bundle: Path,
    form: str,
    limit: int,
    min_confidence: float,
    out: TextIO,
    tenant: str,
    serving: ServeSettings,
    cluster: ClusterSettings,
) -> None:
    """Write the learned rewrites of public queries."""
    import asyncio
    from dataclasses import replace

    from altquery.bundle.store import read_bundle
    from altquery.serve import open_pipeline
    from altquery_trainer.share.rewrites import FORMATS, Rewrite, learned_rewrites

    async def find() -> list[Rewrite]:
        async with open_pipeline(
            read_bundle(bundle), cluster, replace(serving, source_budget=60)
        ) as pipeline:
            return await learned_rewrites(pipeline, tenant, limit, min_confidence)

    rewrites = asyncio.run(find())
    out.write("")  # opens the file, so that no rewrites still replace the old ones
    FORMATS[form](rewrites, out)
    click.echo(f"Wrote {len(rewrites):,} rewrites.", err=True)
