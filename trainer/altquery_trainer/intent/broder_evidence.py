"""What a log shows about each distinct query: its clicks, and the text that surrounds it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from altquery.parse.words import normalise, words
from altquery.understand.broder_cues import Address, parse_url
from altquery.understand.intent_grams import MAX_CHARACTERS
from altquery_trainer.read.rows import CLICKED
from altquery_trainer.shards import in_shards

MAX_QUERIES = 60_000  # the most searched are kept
NEIGHBOURS = 5  # of each kind, in a query's document
BM25_K1, BM25_B = 1.2, 0.75

Page = Address | str  # a clicked URL, else a document's id


@dataclass
class Evidence:
    text: str
    terms: list[str]
    searchers: int
    clicks: Counter[Page] = field(default_factory=Counter)  # people who clicked each page
    title: Sequence[str] = ()  # the words of the most clicked page's title
    title_queries: int = 0  # how many queries led to that page
    bm25: float = 0.0  # of the query against that title, as a share of the title's own score
    context: list[str] = field(default_factory=list)  # with `terms`, the query's document

    @property
    def top_page(self) -> Page:
        return next(iter(self.clicks))

    @property
    def dpcn(self) -> int:
        """Different pages clicked."""
        return len(self.clicks)

    @property
    def pcns(self) -> int:
        """Different pages clicked, less those under the most clicked one."""
        return self.dpcn - sum(_is_under(page, self.top_page) for page in self.clicks)

    @property
    def focus(self) -> float:
        """The share of clicks on the most clicked page and those under it."""
        top = self.top_page
        return (
            sum(n for page, n in self.clicks.items() if page == top or _is_under(page, top))
            / self.clicks.total()
        )


def _is_under(page: Page, top: Page) -> bool:
    if not isinstance(page, Address) or not isinstance(top, Address):
        return False
    return page != top and page.host == top.host and page.path[: len(top.path)] == top.path


def gather_evidence(rows: pl.DataFrame, titles: Sequence[str] | None) -> list[Evidence]:
    rows = rows.cast({"user": pl.String, "url": pl.String, "doc_id": pl.String})
    # A person counts once. Where people cannot be told apart, rows count by their weight.
    user = pl.col("user")
    people = user.drop_nulls().n_unique() + pl.col("weight").filter(user.is_null()).sum().round().cast(
        pl.Int64
    )
    searched = in_shards(rows, "query", lambda shard: shard.group_by("query").agg(people=people))
    found: dict[str, Evidence] = {}
    for query, searchers in searched.sort("people", "query", descending=True).head(MAX_QUERIES).iter_rows():
        text = normalise(query[:MAX_CHARACTERS])
        if terms := words(text):
            found[query] = Evidence(text, terms, searchers)
    rows = rows.with_columns(kept=pl.col("query").is_in(pl.Series(list(found), dtype=pl.String).implode()))

    def by_page(shard: pl.DataFrame) -> pl.DataFrame:
        clicks = shard.filter("kept", CLICKED).group_by("query", "url", "doc_id")
        return clicks.agg(pl.col("document").min(), people=people)

    clicks = in_shards(rows, "query", by_page).sort("people", "query", "url", "doc_id", descending=True)
    _add_clicks(found, clicks, titles)
    _add_reformulations(found, rows.select("session_number", "time", "query").filter(rows["kept"]))
    return list(found.values())


def _add_clicks(found: dict[str, Evidence], clicks: pl.DataFrame, titles: Sequence[str] | None) -> None:
    """`clicks` comes heaviest first, so each query's first page is its top page."""
    queries_of: defaultdict[Page, list[Evidence]] = defaultdict(list)
    title_of: dict[Page, list[str]] = {}
    for query, url, doc_id, document, people in clicks.iter_rows():
        page = _page(url, doc_id)
        found[query].clicks[page] += max(people, 1)
        queries_of[page].append(found[query])
        if titles is not None and document is not None and page not in title_of:
            title_of[page] = words(normalise(titles[document]))
    bm25 = _Bm25(list(title_of.values()))
    for query in (query for query in found.values() if query.clicks):
        sharing = queries_of[query.top_page]
        query.title, query.title_queries = title_of.get(query.top_page, ()), len(sharing)
        query.bm25 = bm25.share(query.terms, query.title)
        for page, _ in query.clicks.most_common(NEIGHBOURS):
            query.context += title_of.get(page, ())
        query.context += [
            term for other in sharing[:NEIGHBOURS] if other is not query for term in other.terms
        ]


def _page(url: str | None, doc_id: str) -> Page:
    if url is None:
        return doc_id
    address = parse_url(url)
    # Pages that differ only after the "?" are told apart by their ids.
    return address if doc_id is None or "?" not in url else doc_id


def _add_reformulations(found: dict[str, Evidence], rows: pl.DataFrame) -> None:
    """Words that people added to a query, and synonyms: words that they swapped for one of its own."""
    session, following = pl.col("session_number"), pl.col("query").shift(-1)
    steps = (
        rows.filter(session.is_not_null())
        .sort("session_number", "time", maintain_order=True)
        .select("query", following=pl.when(session == session.shift(-1)).then(following))
        .drop_nulls()
        .unique(maintain_order=True)
    )
    synonyms: defaultdict[str, list[str]] = defaultdict(list)
    for first, second in steps.iter_rows():
        before, after = set(found[first].terms), set(found[second].terms)
        if before & after:
            found[first].context += sorted(after - before)
            if len(before - after) == len(after - before) == 1:
                synonyms[min(before - after)].append(min(after - before))
    for query in found.values():
        query.context += [other for term in query.terms for other in synonyms.get(term, ())[:NEIGHBOURS]]


class _Bm25:
    def __init__(self, titles: Sequence[Sequence[str]]) -> None:
        counts = Counter(term for title in titles for term in set(title))
        self._idf = {term: math.log1p((len(titles) - n + 0.5) / (n + 0.5)) for term, n in counts.items()}
        self._mean_length = sum(map(len, titles)) / max(len(titles), 1)

    def share(self, terms: Sequence[str], title: Sequence[str]) -> float:
        """The query's score against a title, over the score of typing the whole title."""
        if not title:
            return 0.0
        damping = BM25_K1 * (1 - BM25_B + BM25_B * len(title) / self._mean_length)
        scores = {term: self._idf[term] * n / (n + damping) for term, n in Counter(title).items()}
        return sum(score for term, score in scores.items() if term in terms) / sum(scores.values())
