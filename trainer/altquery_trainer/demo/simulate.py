"""A simulated search log for the demo's shop, and queries that show what was learned from it."""

import random
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import NamedTuple, TypeVar

import polars as pl

from altquery_trainer.demo.catalogue import Kind, Product, kinds
from altquery_trainer.pairs.noise import mistype


class Showcase(NamedTuple):
    query: str
    title_word: str  # in the lower-cased title of every right product
    ability: str


# Plain BM25 finds nothing, or the wrong thing, for each of these.
SHOWCASE = (
    Showcase("bbq", "grill", "an abbreviation"),
    Showcase("telly", "television", "a synonym that only shoppers use"),
    Showcase("sprkinler", "sprinkler", "a typo that is not in the log"),
    Showcase("leafblower", "blower", "two words run together"),
    Showcase("cut the grass", "mower", "a paraphrase that is not in the log"),
    Showcase("cheap couch", "sofa", "a synonym inside a new query"),
)

_START = datetime(2025, 5, 1)
_DAYS = 30
_SEARCHES_PER_USER = 6
_SCHEMA = pl.Schema(
    {
        "user": pl.String(),
        "time": pl.Datetime("us"),
        "query": pl.String(),
        "doc_id": pl.String(),
        "position": pl.Int64(),
    }
)

_Item = TypeVar("_Item")


class _Search(NamedTuple):
    query: str
    doc_id: str | None = None
    position: int | None = None


def simulated_log(seed: int = 0, searches: int = 6000) -> pl.DataFrame:
    """One row for each search, in time order. `doc_id` and `position` (from 1) are null without a click."""
    rng = random.Random(seed)
    shop = kinds()
    rows: list[tuple[str, datetime, str, str | None, int | None]] = []
    while len(rows) < searches:
        user = f"u{rng.randint(0, searches // _SEARCHES_PER_USER)}"
        time = _START + timedelta(days=rng.randrange(_DAYS), seconds=rng.randint(7 * 3600, 23 * 3600))
        for search in _session(shop, rng):
            rows.append((user, time, *search))
            time += timedelta(seconds=rng.randint(30, 240) if search.doc_id else rng.randint(5, 30))
    return pl.DataFrame(rows[:searches], _SCHEMA, orient="row").sort("time", maintain_order=True)


def _session(shop: Sequence[Kind], rng: random.Random) -> list[_Search]:
    """The searches for one to three needs, in turn or interleaved."""
    needs = [list(_searches(_zipf(shop, rng), rng)) for _ in range(_zipf((1, 2, 3), rng, skew=1.5))]
    turns = zip_longest(*needs) if rng.random() < 0.3 else needs
    return [search for turn in turns for search in turn if search]


def _searches(kind: Kind, rng: random.Random) -> Iterator[_Search]:
    """A first try, then the shop's own words if that fails, and sometimes a narrower search."""
    product = _zipf(kind.products, rng)
    plain = _in_shop_words(kind, product, rng)
    first = _zipf(kind.shoppers_say, rng) if rng.random() < 0.4 else plain
    if rng.random() < 0.1:
        first = mistype(first, rng)
    if first != plain:
        if rng.random() < 0.55:  # found by scrolling or browsing
            yield _Search(first, product.id, rng.randint(2, 10))
            return
        yield _Search(first)
        if rng.random() < 0.15:  # gave up
            return
    yield _Search(plain, product.id, _zipf(range(1, 6), rng)) if rng.random() < 0.85 else _Search(plain)
    if rng.random() < 0.2:
        other = rng.choice(kind.products)
        yield _Search(f"{other.variant} {kind.name}".lower(), other.id, 1)


def _in_shop_words(kind: Kind, product: Product, rng: random.Random) -> str:
    wordings = (
        kind.name,
        f"{product.variant.split()[-1]} {kind.name}",
        f"{product.variant} {kind.name}",
        f"{product.brand} {kind.name}",
        product.model_code or kind.name,
    )
    return _zipf(wordings, rng, skew=1.3).lower()


def _zipf(ranked: Sequence[_Item], rng: random.Random, skew: float = 0.9) -> _Item:
    return rng.choices(ranked, [rank**-skew for rank in range(1, len(ranked) + 1)])[0]
