"""What may be shown to whom, as sets of hashes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import polars as pl

from altquery.bundle.keys import KeySet, keys
from altquery.parse.words import words
from altquery.vet.privacy import EVERYONE, Privacy, runs
from altquery_trainer.index.snapshot import Snapshot
from altquery_trainer.shards import in_shards


def build_privacy(
    rows: pl.DataFrame, snapshot: Snapshot | None, labels: Iterable[str], by_tenant: bool
) -> Privacy:
    """`labels` are the team's own intents, which every tenant may see."""
    typed: set[str] = set()
    open_words, open_texts, open_runs, open_labels = (defaultdict[str, set[str]](set) for _ in range(4))
    open_labels[EVERYONE].update(labels)
    queries = in_shards(rows.select("tenant", "query", "public"), "query", pl.DataFrame.unique)
    for tenant, query, public in queries.iter_rows():
        found = words(query)
        typed.add(" ".join(found))
        # In a log with tenants, a row that names none is nobody's to see.
        if public and (tenant or not by_tenant):
            open_words[tenant].update(found)
            open_texts[tenant].add(" ".join(found))
            open_runs[tenant].update(runs(found))
    typed_runs = {run for text in typed for run in runs(text.split())}
    if snapshot:
        wanted = typed | typed_runs
        beginnings = {
            " ".join(found[:end]) for found in map(str.split, wanted) for end in range(1, len(found) + 1)
        }
        for document in snapshot.documents:
            texts = {
                text for field in document.fields for text in _stretches(field, beginnings) if text in wanted
            }
            for tenant in document.tenants if snapshot.target.tenant_field else [EVERYONE]:
                if tenant or not snapshot.target.tenant_field:
                    open_words[tenant].update(*document.fields)
                    open_texts[tenant] |= texts
                    open_labels[tenant].update(document.categories)
    logged = (KeySet.of([keys(texts)]) for texts in (typed, typed_runs))
    all_open = len(rows) > 0 and rows["public"].all() and not by_tenant and not snapshot
    return Privacy(
        by_tenant, all_open, *logged, *map(_by_tenant, (open_words, open_texts, open_runs, open_labels))
    )


def _stretches(field: Sequence[str], beginnings: Collection[str]) -> Iterator[str]:
    for start, text in enumerate(field):
        end = start + 1
        while text in beginnings:
            yield text
            if end == len(field):
                break
            text, end = f"{text} {field[end]}", end + 1


def _by_tenant(texts: Mapping[str, set[str]]) -> KeySet:
    return KeySet.of(keys(each, tenant) for tenant, each in texts.items())
