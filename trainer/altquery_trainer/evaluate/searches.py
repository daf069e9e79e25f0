"""The searches to score, from TREC judgments or from a log's clicks."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import ir_measures
import polars as pl

from altquery.bundle.contents import Parts
from altquery.errors import BadInput
from altquery.parse.files import read_text
from altquery.parse.words import normalise
from altquery.request import MAX_QUERY_LENGTH, MAX_RECENT_QUERIES, PastQuery, Request
from altquery_trainer.clean.people import QUERY
from altquery_trainer.progress import say
from altquery_trainer.read.labels import read_queries
from altquery_trainer.read.settings import ReadSettings

T = TypeVar("T")


@dataclass(frozen=True)
class Search:
    id: str
    request: Request
    relevant: dict[str, int]  # grades by document id; with none, only whether it finds anything counts
    seen: bool
    weight: float = 1.0  # how often it occurred
    public: bool = True

    @property
    def query(self) -> tuple[str, str]:
        """What repeats of a search share."""
        return self.request.tenant, normalise(self.request.query)

    def without_recent(self) -> "Search":
        return replace(self, request=replace(self.request, recent=()))


def from_judgments(
    parts: Parts, queries: Path, qrels: Path, tenant: str, reading: ReadSettings
) -> list[Search]:
    relevant: dict[str, dict[str, int]] = defaultdict(dict)
    try:
        for judgment in ir_measures.read_trec_qrels(read_text(qrels) + "\n"):
            if judgment.relevance > 0:
                relevant[judgment.query_id][judgment.doc_id] = judgment.relevance
    except ValueError as error:
        raise BadInput(f"{qrels} must have lines of query id, 0, document id and grade: {error}.") from error
    searches = []
    for key, query in read_queries(queries, reading).iter_rows():
        if len(query) > MAX_QUERY_LENGTH:
            say(f"{queries}: skipped {key} (over {MAX_QUERY_LENGTH} characters)")
        else:
            request = Request(query, tenant=tenant)
            searches.append(Search(key, request, relevant[key], _as_past_query(parts, request) is not None))
    documents = {key for search in searches for key in search.relevant}
    if not documents:
        raise BadInput(f"{qrels} names no relevant document for any id in {queries}.")
    if parts.documents and not any(key in parts.documents.ids for key in documents):
        say(f"No document of {qrels} was in the index. If its ids are not _id, train with --id-field.")
    return searches


def from_log(parts: Parts, rows: pl.DataFrame, ids: Sequence[str], most: int, seed: int) -> list[Search]:
    """Of the rows marked `held`. The others only lend recent queries. `ids` are those of `document`."""
    session = pl.col("session_number")
    # Clicks of one moment of a session are one search. Outside a session, each row is one.
    searches = (
        rows.with_row_index()
        .group_by(session, "time", *QUERY, pl.when(session.is_null()).then("index"), maintain_order=True)
        .agg(pl.col("document").drop_nulls(), pl.col("count").max(), pl.col("held", "public").all())
        .with_columns(index=pl.int_range(pl.len()), seconds=pl.col("time").dt.epoch("ms") / 1000)
    )
    held = searches.filter("held")
    if parts.privacy.by_tenant:  # the server refuses a search that names none
        held = held.filter(pl.col("tenant") != "")
    chosen = held.sample(min(most, len(held)), seed=seed).sort("index")
    earlier: dict[int, list[PastQuery]] = defaultdict(list)
    wanted, found = set(chosen["index"]), list[Search]()
    needed = pl.col("index").is_in(wanted) | session.is_in(chosen["session_number"].drop_nulls().implode())
    for row in searches.filter(needed).iter_rows(named=True):
        recent = earlier[row["session_number"]]
        if row["index"] in wanted:
            request = Request(row["query"], tenant=row["tenant"], recent=tuple(recent[-MAX_RECENT_QUERIES:]))
            clicks = {ids[document]: 1 for document in row["document"]}
            known = _as_past_query(parts, request)
            weight, public = row["count"] or 1.0, row["public"] or bool(known)
            found.append(Search(f"s{len(found) + 1}", request, clicks, known is not None, weight, public))
        if row["session_number"] is not None:
            recent.append(PastQuery(row["query"], row["seconds"]))
    return found


def judged(searches: Iterable[Search]) -> list[Search]:
    return [search for search in searches if search.relevant]


def slices(searches: Sequence[Search]) -> dict[str, list[Search]]:
    """Seen and unseen are set apart only when there are both."""
    seen, unseen = [s for s in searches if s.seen], [s for s in searches if not s.seen]
    return {"all": list(searches)} | ({"seen": seen, "unseen": unseen} if seen and unseen else {})


def by_query(searches: Iterable[Search]) -> list[list[Search]]:
    repeats = defaultdict(list)
    for search in searches:
        repeats[search.query].append(search)
    return list(repeats.values())


def sample(items: Sequence[T], most: int, seed: int) -> list[T]:
    return random.Random(seed).sample(items, min(most, len(items)))


def sample_slices(searches: Sequence[Search], most: int, seed: int) -> list[Search]:
    """Up to `most` seen searches and as many unseen, weighted so that each slice keeps its share."""
    chosen = []
    for seen in (True, False):
        whole = [search for search in searches if search.seen is seen]
        part = sample(whole, most, seed)
        chosen += [replace(search, weight=search.weight * len(whole) / len(part)) for search in part]
    return chosen


def _as_past_query(parts: Parts, request: Request) -> str | None:
    """The text that the bundle holds: empty for a private query, None for an unseen one."""
    if not parts.past or (row := parts.past.row(request.tenant, normalise(request.query))) is None:
        return None
    return parts.past.texts[row]
