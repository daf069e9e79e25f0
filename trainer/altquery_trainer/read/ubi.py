"""User Behavior Insights: queries and events joined into one row per click."""

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from altquery_trainer.read import cells
from altquery_trainer.read.columns import Roles, find_column, match_columns
from altquery_trainer.read.rows import drop, with_text_columns

_ROLES: Roles = {
    "query": "user_query",
    "query_id": "query_id",
    "action": "action_name",
    "message": "message",
    "application": "application",
    "user": "client_id",
    "account": "user_id",
    "session": "session_id",
    "time": "timestamp",
    "doc_id": "event_attributes.object.object_id",
    "url": "event_attributes.object.url",
    "position": "event_attributes.position.ordinal",
    "agent": "event_attributes.browser event_attributes.user_agent",
}
# One file may use several spellings of these.
_SPELLINGS = {
    "results": ("query_response_hit_ids", "query_response_object_ids", "query_response_objects_ids"),
    "session": ("event_attributes.session_id", "query_attributes.session_id"),
}
_SEARCH = ["search", "on_search", "query"]
_CLICK = ["click", "item_click", "result_click", "click_through", "add_to_cart", "purchase", "watch", "view"]
_OF_THE_SEARCH = ["user", "session", "time", "tenant", "results", "agent"]
_KEY = ["query_id", "query"]


def is_ubi(names: Sequence[str]) -> bool:
    def has(*wanted: str) -> bool:
        return find_column(names, wanted) is not None

    if has("query_id") and any("event_attributes." in name for name in names):
        return True
    # A flat log may borrow UBI's names, and have its clicks beside its queries.
    flat_clicks = has("doc_id", "clicked_id", "object_id", "product_id", "url")
    return has("query_id") and has("user_query", "action_name") and not flat_clicks


def ubi_columns(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    columns = match_columns(names, _ROLES, chosen)
    if "tenant" in chosen and "tenant" not in columns and "tenant" in names:  # as `serve --record` writes it
        columns["tenant"] = "tenant"
    for role, spellings in _SPELLINGS.items():
        for spelling in spellings if role not in chosen else ():
            if found := find_column(names, [spelling]):
                columns[f"{role}:{spelling}" if role in columns else role] = found
    return columns


def ubi_rows(records: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """Columns of text, as a flat log would have them. A click takes the user and time of its search."""
    records = _with_queries(_tidy(records))
    action = pl.col("action")
    names_object = pl.col("doc_id").is_not_null() | pl.col("url").is_not_null()
    is_click = action.is_in(_CLICK) & names_object
    used = action.is_null() | action.is_in([*_SEARCH, "impression"]) | is_click
    records = drop(records, ~used, "UBI events other than searches, impressions and clicks", skipped)
    records = drop(records, pl.col("query").is_null(), "no query", skipped)

    # `_msearch` logs one search several times. Where a query record is silent, its events speak.
    searches = (
        records.sort(action.is_not_null(), maintain_order=True)
        .group_by(_KEY)
        .agg(pl.col("index").min(), *(pl.col(name).first(ignore_nulls=True) for name in _OF_THE_SEARCH))
    )
    shown = (
        records.filter(action == "impression", pl.col("doc_id").is_not_null())
        .sort("position", nulls_last=True, maintain_order=True)
        .unique([*_KEY, "doc_id"], keep="first", maintain_order=True)
        .group_by(_KEY)
        .agg(impressions=pl.format('["{}"]', pl.col("doc_id").str.join('","')))
    )
    clicks = (
        records.filter(is_click)
        .group_by(*_KEY, "doc_id", "url", maintain_order=True)
        .agg(pl.col("position").first(ignore_nulls=True).cast(pl.String))
    )
    return (
        searches.sort("index")
        .join(shown, on=_KEY, how="left", maintain_order="left")
        .join(clicks, on=_KEY, how="left", maintain_order="left_right")
        .with_columns(pl.col("results").fill_null(pl.col("impressions")))
        .select("query", *_OF_THE_SEARCH, "doc_id", "url", "position")
    )


def _tidy(records: pl.DataFrame) -> pl.DataFrame:
    records = with_text_columns(records, [*_ROLES, "tenant", "results"]).with_row_index()
    ordinal = cells.integer(pl.col("position"))
    return records.with_columns(
        *(
            pl.coalesce(pl.col(f"^{role}(:.*)?$").replace(["", "[]"], None)).alias(role)
            for role in _SPELLINGS
        ),
        *(cells.value(pl.col(role)).alias(role) for role in ("doc_id", "url", "time")),
        pl.col("query", "tenant").replace("", None),
        action=cells.value(pl.col("action")).str.to_lowercase(),
        query_id=cells.value(pl.col("query_id")).fill_null(pl.format("record {}", "index")),
        # Query records name only the client: going by accounts would count one person twice.
        user=pl.coalesce(cells.person(pl.col("user")), cells.person(pl.col("account"))),
        # The format does not say where positions start, and applications differ.
        position=ordinal + (ordinal == 0).any().over("application").cast(pl.Int32),
    )


def _with_queries(records: pl.DataFrame) -> pl.DataFrame:
    """An event with no text of its own takes its query record's, or else that of its search event."""
    logged = pl.when(pl.col("action").is_null()).then("query")
    announced = pl.when(pl.col("action").is_in(_SEARCH)).then("message")
    texts = records.with_columns(logged=logged, announced=announced).group_by("query_id")
    known = texts.agg(pl.col("logged", "query", "announced").last(ignore_nulls=True))
    known = known.select("query_id", known=pl.coalesce("logged", "query", "announced"))
    records = records.join(known, on="query_id", how="left", maintain_order="left")
    return records.with_columns(pl.col("query").fill_null(pl.col("known")))
