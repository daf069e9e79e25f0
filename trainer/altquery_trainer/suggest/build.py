"""Public queries by recent popularity and success, their endings, and the index's titles."""

import asyncio
from collections import Counter
from collections.abc import Iterator

import polars as pl

from altquery.parse.words import word_spans
from altquery.settings import ClusterSettings
from altquery.suggest.table import Entry, PrefixTable, Suggestions, fold
from altquery.vet.privacy import EVERYONE
from altquery_trainer.clean.people import QUERY, once_per_person
from altquery_trainer.clean.recency import recency
from altquery_trainer.index.snapshot import Snapshot
from altquery_trainer.read.rows import CLICKED
from altquery_trainer.settings import DataSettings
from altquery_trainer.shards import in_shards
from altquery_trainer.suggest.results import with_results

MOST_ENTRIES = 1_000_000  # in each table
MOST_ENDED = 300_000  # queries whose endings are counted
LONGEST = 120  # characters of a suggestion
ENDING_WORDS = 4
ENDING_DISCOUNT = 0.75
UNFINISHED = 0.25  # what a run of words counts when its query went on
TYPO_CHARACTERS = 32
UNCLICKED = 0.5  # what a search counts that nobody clicked on, in a log that has clicks


def build_suggestions(
    rows: pl.DataFrame, snapshot: Snapshot | None, data: DataSettings, cluster: ClusterSettings
) -> Suggestions:
    queries, public_share = _popularity(rows, data.half_life) if len(rows) else (None, 1.0)
    titles = PrefixTable.of(_titles(rows, snapshot) if snapshot else ())
    if queries is None:
        return Suggestions(titles=titles)
    if snapshot:
        queries = asyncio.run(with_results(queries, snapshot, cluster))
    # A query that is a whole title is checked like one, as its document may be deleted.
    whole_titles = {document.title for document in snapshot.documents} if snapshot else set()
    columns = queries.select(*QUERY, "weight", "spare").iter_rows()
    entries = [Entry(tenant, text, w, spare, text not in whole_titles) for tenant, text, w, spare in columns]
    characters = Counter(fold("".join(queries["query"]))).most_common(TYPO_CHARACTERS)
    return Suggestions(
        PrefixTable.of(entries),
        PrefixTable.of(_endings(entries[:MOST_ENDED])),
        titles,
        public_share,
        "".join(character for character, _ in characters),
    )


def _popularity(rows: pl.DataFrame, half_life: float) -> tuple[pl.DataFrame, float]:
    """The public queries, weightiest first, and their share of all searches.

    Each gives up part of one search to queries not yet seen (absolute discounting, by Ney's estimate).
    """
    success = pl.when(CLICKED | ~CLICKED.any()).then(1.0).otherwise(UNCLICKED)
    worth = success * recency(rows, half_life)
    searches = pl.col("count").fill_null(1)

    def by_query(shard: pl.DataFrame) -> pl.DataFrame:
        # A person's clicked search is the one kept of their repeats.
        kept = once_per_person(shard.sort(CLICKED, maintain_order=True))
        return kept.group_by(*QUERY, "public").agg(
            searches=searches.sum().clip(1),
            total=(searches * pl.col("worth")).sum().clip(1e-9),
            clicked=pl.col("document").is_not_null().any(),
        )

    queries = in_shards(rows.with_columns(worth=worth), "query", by_query)
    once, twice = (int((queries["searches"] == count).sum()) for count in (1, 2))
    spare = pl.col("total") / pl.col("searches") * (once + 1) / (once + 2 * twice + 2)
    public = queries.filter("public")
    share = float(public["total"].sum()) / float(queries["total"].sum())
    public = public.filter(pl.col("query").str.len_chars() <= LONGEST)
    public = public.with_columns(weight=pl.col("total") - spare, spare=spare)
    return public.sort("weight", *QUERY, descending=True).head(MOST_ENTRIES), share


def _endings(queries: list[Entry]) -> Iterator[Entry]:
    """Runs of words, counted once for each query that has them. One that ends its query counts most."""
    counts: Counter[tuple[str, str]] = Counter()
    final: Counter[tuple[str, str]] = Counter()
    for tenant, text, *_ in queries:
        spans = word_spans(text)
        final.update((tenant, text[start:]) for start, _ in spans[-ENDING_WORDS:])
        counts.update(
            (tenant, text[start:end])
            for last, (_, end) in enumerate(spans[:-1], 1)
            for start, _ in spans[:last][1 - ENDING_WORDS :]
        )
    counts.update(final)
    for key, count in counts.most_common(MOST_ENTRIES):
        total = final[key] + UNFINISHED * (count - final[key])
        spare = total * ENDING_DISCOUNT / count
        yield Entry(*key, total - spare, spare)


def _titles(rows: pl.DataFrame, snapshot: Snapshot) -> Iterator[Entry]:
    """By clicks on public queries. A long title is cut at a space."""
    clicks = Counter(rows["document"].filter(rows["public"]).drop_nulls())
    weights: Counter[tuple[str, str]] = Counter()
    for row, document in enumerate(snapshot.documents):
        title = document.title
        if len(title) > LONGEST:
            title = title[:LONGEST].rsplit(" ", 1)[0]
        for tenant in document.tenants if snapshot.target.tenant_field else [EVERYONE]:
            if title:
                weights[tenant, title] += 1 + clicks[row]
    return (Entry(tenant, title, weight) for (tenant, title), weight in weights.most_common(MOST_ENTRIES))
