"""A simulated site of any size: a tenth as many queries as log rows, and a twentieth as many documents.

Words, queries, documents and users all have long tails. Nothing here is a real word or a real person.
"""

from itertools import product

import numpy as np
import polars as pl

SYLLABLES = [c + v + end for c, v, end in product("bdfghklmnprstvz", "aeiou", ("", "n", "r", "l"))]
CATEGORIES = 200
DOCUMENTS_A_KIND = 100  # a kind's documents share their subject words
KIND_WORDS = 30
TITLE_WORDS, TEXT_WORDS = 8, 40
DAYS = 90
SEARCHES_A_SESSION = 3
RETYPED = 0.5  # of a session's later searches: another query for much the same thing
CLICKED = 0.55
BEST_SELLERS = 0.05  # of clicks: on a few documents, whatever the query was


def zipf(rng, size, among, offset=2.0):
    """Numbers below `among`, each about as likely as 1 / (number + offset)."""
    return (offset * (1 + among / offset) ** rng.random(size) - offset).astype(np.int64).clip(0, among - 1)


class Site:
    def __init__(self, rows, seed=0):
        self.rows, self._rng = rows, (rng := np.random.default_rng(seed))
        documents = rows // 20
        self._words = _vocabulary(rng, int(400 * documents**0.5))  # Heaps' law
        kinds = max(documents // DOCUMENTS_A_KIND, 1)
        self._kind = np.arange(documents) * kinds // documents
        self._subjects = zipf(rng, (kinds, KIND_WORDS), len(self._words), offset=500)
        self._titles = self._draw_words(TITLE_WORDS, on_subject=0.65, offset=100)
        self._texts = self._draw_words(TEXT_WORDS, on_subject=0.3, offset=2)
        self._by_popularity = rng.permutation(documents)

    def documents(self):
        kinds = pl.Series(self._kind % CATEGORIES)
        table = pl.DataFrame({"title": self._spell(self._titles), "text": self._spell(self._texts)})
        table = table.with_columns(category=self._words.gather(kinds + 1000))
        return ((f"sku{row}", each) for row, each in enumerate(table.iter_rows(named=True)))

    def log(self):
        rng, rows = self._rng, self.rows
        queries = self._queries(rows // 10)
        starts = rng.random(rows) < 1 / SEARCHES_A_SESSION
        starts[0] = True
        session, first = starts.cumsum() - 1, np.flatnonzero(starts)
        query = queries["length"].arg_sort().to_numpy()[zipf(rng, rows, len(queries))].astype(np.int64)
        once = rng.choice(rows, len(queries), replace=False)  # so that every query is in the log
        query[once] = np.arange(len(queries))
        retyped = ~starts & (rng.random(rows) < RETYPED)
        retyped[once] = False
        nearby = query[first][session] + rng.integers(-3, 4, rows)
        query = np.where(retyped, nearby % len(queries), query)

        waited = (6 + rng.exponential(60, rows)).cumsum()
        seconds = (rng.random(len(first)) * DAYS * 86_400 - waited[first])[session] + waited
        position = rng.geometric(0.5, rows)
        document = (queries["document"].to_numpy()[query] + position - 1) % len(self._kind)
        best_sellers = self._by_popularity[zipf(rng, rows, 20)]
        document = np.where(rng.random(rows) < BEST_SELLERS, best_sellers, document)
        users = zipf(rng, len(first), rows // 5, offset=100)
        table = pl.DataFrame(
            {
                "user": _ids(rng, rows // 5, 8).gather(users[session]),
                "session": _ids(rng, len(first), 16).gather(session),
                "time": pl.Series((seconds + 1.7e9).astype(np.int64) * 1000).cast(pl.Datetime("ms")),
                "query": queries["query"].gather(query),
                "doc_id": document,
                "position": position,
            }
        )
        clicked = pl.lit(pl.Series(rng.random(rows) < CLICKED))
        return table.with_columns(
            doc_id=pl.when(clicked).then(pl.format("sku{}", "doc_id")),
            position=pl.when(clicked).then("position"),
        ).sort("time")

    def new_queries(self, count):
        """Drawn like the log's, so that most are not in it."""
        return self._queries(count)["query"].shuffle(0).to_list()

    def _queries(self, count):
        """Distinct, by document. `length` is noisy: the shortest tend to be the most searched."""
        rng, drawn = self._rng, 3 * count
        document = self._by_popularity[zipf(rng, drawn, len(self._kind), offset=len(self._kind) / 50)]
        lengths = rng.choice([1, 2, 3, 4, 5], drawn, p=[0.1, 0.35, 0.3, 0.15, 0.1])
        places = rng.random((drawn, TITLE_WORDS)).argsort(1).argsort(1)
        query, slip = pl.col("query"), pl.col("slip")
        return (
            pl.DataFrame(
                {
                    "query": self._spell(self._titles[document], places < lengths[:, None]),
                    "document": document,
                    "length": lengths + rng.normal(0, 1.5, drawn),
                    "slip": np.where(rng.random(drawn) < 0.1, rng.integers(1, 12, drawn), 999),
                }
            )
            .with_columns(query=(query.str.slice(0, slip) + query.str.slice(slip + 1)).str.strip_chars())
            .unique("query", keep="first", maintain_order=True)
            .head(count)
            .sort("document", maintain_order=True)
        )

    def _draw_words(self, count, on_subject, offset):
        rng, shape = self._rng, (len(self._kind), count)
        subject = self._subjects[self._kind[:, None], zipf(rng, shape, KIND_WORDS)]
        return np.where(rng.random(shape) < on_subject, subject, zipf(rng, shape, len(self._words), offset))

    def _spell(self, numbers, kept=True):
        columns = pl.DataFrame(np.where(kept, numbers, -1)).select(pl.all().replace(-1, None))
        words = pl.DataFrame({column.name: self._words.gather(column) for column in columns})
        return words.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()


def _vocabulary(rng, count):
    drawn = rng.choice(SYLLABLES, (2 * count, 3)).tolist()
    lengths = rng.choice([2, 3], 2 * count)
    return pl.Series([*dict.fromkeys("".join(s[:n]) for s, n in zip(drawn, lengths, strict=True))][:count])


def _ids(rng, count, size):
    return pl.Series(rng.bytes(count * size).hex(" ", size).split())
