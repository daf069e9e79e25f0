"""The log's queries and the click graph, kept apart by tenant."""

from dataclasses import dataclass

import numpy as np

from altquery.arrays import Array, Floats, Ints
from altquery.bundle.keys import keys
from altquery.bundle.ragged import Links
from altquery.bundle.strings import Strings
from altquery.bundle.vectors import VectorIndex


@dataclass(frozen=True)
class Clicked:
    """One row for each document that a tenant's users clicked."""

    keys: Ints  # sorted: the tenant's number * 2**32 + the document's row
    queries: Links  # to the past queries that it was clicked for
    lasting: Floats  # its clicks, on a log scale from 0 to 1
    lately: Floats  # the same, of the last few days
    favourites: Links  # from each tenant's number to the documents most clicked lately


@dataclass(frozen=True)
class PastQueries:
    """Each tenant's rows lie together, in the order of their keys."""

    tenants: dict[str, tuple[int, int, int]]  # number, first row, end row
    keys: Array
    texts: Strings  # empty for a private query
    thoughts: VectorIndex
    rewrites: Links  # to public queries that people used for the same need, by share
    clicks: Links  # to documents, by share of its clicks
    recent_clicks: Links  # the same, with older clicks counting far less
    click_counts: Floats
    clicked: Clicked

    def rows(self, tenant: str) -> range:
        return range(*self.tenants.get(tenant, (0, 0, 0))[1:])

    def row(self, tenant: str, text: str) -> int | None:
        rows, key = self.rows(tenant), keys([text])[0]
        row = rows.start + int(self.keys[rows.start : rows.stop].searchsorted(key))
        return row if row in rows and self.keys[row] == key else None

    def favourites(self, tenant: str) -> Ints:
        links, numbers = self.clicked.favourites, self.tenants.get(tenant, ())[:1]
        return links.items[links.positions(np.array(numbers, np.int64))[1]]

    def clicked_rows(self, tenant: str, documents: Ints) -> tuple[Ints, Array]:
        """Each document's row of `clicked`, and whether it has one."""
        wanted = documents + (self.tenants.get(tenant, (-1,))[0] << 32)
        rows = self.clicked.keys.searchsorted(wanted) % len(self.clicked.keys)
        return rows, self.clicked.keys[rows] == wanted
