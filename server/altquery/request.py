"""A caller's request as plain values, and its limits."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal, TypeAlias

from altquery.errors import BadInput

MAX_QUERY_LENGTH = 512
MAX_FILTERS = 64
MAX_FILTER_VALUES = 1024
MAX_RECENT_QUERIES = 20
MAX_ASPECT_PHRASES = 32
MAX_WINDOW = 1000
MAX_PAGE_SIZE = 1000
MAX_DEPTH = 10_000
MAX_FIELDS = 64
MAX_FACET_SIZE = 100

Scalar: TypeAlias = str | float | int | bool


def at_most(what: str, amount: float, limit: int) -> None:
    if not amount <= limit:
        raise BadInput(f"{what} is {amount:,}; the limit is {limit:,}.")


class Mode(Enum):
    EXPAND = "expand"
    BOOST = "boost"
    OFF = "off"


@dataclass(frozen=True)
class Filter:
    field: str
    kind: Literal["term", "range", "exists"]
    values: tuple[Scalar, ...] = ()
    bounds: tuple[tuple[str, Scalar], ...] = ()  # ("gte", 10)
    negate: bool = False

    def __post_init__(self) -> None:
        at_most("The number of a filter's values", len(self.values), MAX_FILTER_VALUES)
        if self.kind != "exists" and not (self.values or self.bounds):
            raise BadInput(f"The {self.kind} filter on '{self.field}' has no value.")


@dataclass(frozen=True)
class PastQuery:
    text: str
    time: float | None = None  # in seconds


@dataclass(frozen=True)
class Aspects:
    all_of: tuple[tuple[str, ...], ...] = ()
    strict: bool = False
    window: int = 0

    def __post_init__(self) -> None:
        phrases = [phrase for any_of in self.all_of for phrase in any_of]
        at_most("The number of the aspects' phrases", len(phrases), MAX_ASPECT_PHRASES)
        at_most("The length of the aspects' phrases", sum(map(len, phrases)), MAX_QUERY_LENGTH)
        at_most("The aspects' window", self.window, MAX_WINDOW)
        if not all(self.all_of) or not all(map(str.strip, phrases)):
            raise BadInput("An aspect is empty.")


@dataclass(frozen=True)
class Request:
    """What decides which documents match, and how they rank."""

    query: str
    filters: tuple[Filter, ...] = ()
    tenant: str = ""
    recent: tuple[PastQuery, ...] = ()
    mode: Mode = Mode.EXPAND
    operators: bool = False
    aspects: Aspects = Aspects()
    filter_by_intent: bool = False
    narrow: bool = False  # a sort or a facet would put weak matches on show
    seed: int = 0
    temperature: float = 0.0

    def __post_init__(self) -> None:
        for text in (self.query, *(past.text for past in self.recent)):
            at_most("The query's length", len(text), MAX_QUERY_LENGTH)
        at_most("The number of filters", len(self.filters), MAX_FILTERS)
        at_most("The number of recent queries", len(self.recent), MAX_RECENT_QUERIES)
        if not 0 <= self.temperature <= 2:
            raise BadInput("The temperature must be from 0 to 2.")


@dataclass(frozen=True)
class Page:
    """What to return of the matches."""

    size: int = 10
    token: str = ""
    ids_only: bool = False
    source_fields: tuple[str, ...] = ()
    highlight_fields: tuple[str, ...] = ()
    sort: tuple[tuple[str, bool], ...] = ()  # field, descending
    facets: tuple[tuple[str, int], ...] = ()  # field, size

    def __post_init__(self) -> None:
        at_most("The page size", self.size, MAX_PAGE_SIZE)
        for fields in (self.source_fields, self.highlight_fields, self.sort, self.facets):
            at_most("The number of fields", len(fields), MAX_FIELDS)
        for _, size in self.facets:
            at_most("A facet's size", size, MAX_FACET_SIZE)

    @property
    def narrows(self) -> bool:
        return bool(self.facets) or (bool(self.sort) and self.sort[0] != ("_score", True))
