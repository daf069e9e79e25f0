"""Who searched, as far as a log tells, and which queries enough people typed to be shown."""

import polars as pl

from altquery_trainer.shards import in_shards

QUERY = ("tenant", "query")

_DAY = pl.col("time").dt.date().cast(pl.String)
_SIGNS = (pl.col("user"), pl.col("session"), _DAY)  # of a person, the surest first


def mark_public(rows: pl.DataFrame, min_users: int) -> pl.DataFrame:
    """Adds `person`, null where nothing tells people apart, and `public`."""
    people, unsigned = [pl.lit(1.0)], pl.lit(True)
    for sign in _SIGNS:
        # Each kind is counted apart: one person's id and their days must not add up to two people.
        people.append(sign.filter(unsigned).drop_nulls().n_unique().cast(pl.Float64))
        unsigned &= sign.is_null()
    people.append(pl.col("count").filter(unsigned).sum())
    is_public = pl.max_horizontal(people) >= min_users

    def public_rows(shard: pl.DataFrame) -> pl.DataFrame:
        public = shard.group_by(QUERY).agg(public=is_public).filter("public")
        return shard.join(public, QUERY, "semi").select("row")

    found = in_shards(rows.with_row_index("row"), "query", public_rows)["row"]
    public = pl.repeat(False, len(rows), eager=True).scatter(found, True)
    return rows.with_columns(person=pl.coalesce(_SIGNS), public=public)


def once_per_person(rows: pl.DataFrame, *what: str) -> pl.DataFrame:
    """Keeps the last of one person's repeats. Where people cannot be told apart, a private query is one's."""
    someone = (
        pl.when(pl.col("public"))
        .then(pl.coalesce("user", "session"))
        .otherwise(pl.col("person").fill_null(""))
    )
    return rows.filter(
        someone.is_null() | pl.struct(someone.alias("someone"), *QUERY, *what).is_last_distinct()
    )
