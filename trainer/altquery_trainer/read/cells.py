"""Cells of text as ids, numbers, flags and lists."""

import polars as pl

# How databases, R, pandas and spreadsheets write "nothing". A query is never tested against these.
_NOTHING = r"^(?i:|null|none|nil|n/?a|nan|nat|undefined|\\n|-|#n/a|\(not set\))$"
_NOBODY = r"^(?i:anonymous|anon|guest|unknown)$"


def value(cell: pl.Expr) -> pl.Expr:
    """Trimmed, and null where the cell says that there is nothing."""
    trimmed = cell.str.strip_chars()
    return pl.when(~trimmed.str.contains(_NOTHING)).then(trimmed)


def identifier(cell: pl.Expr) -> pl.Expr:
    """Leading zeros stay. A column in which every id ends in `.0` went through floats, and loses that."""
    text = value(cell)
    return pl.when(text.str.contains(r"^\d+\.0$").all()).then(text.str.strip_suffix(".0")).otherwise(text)


def person(cell: pl.Expr) -> pl.Expr:
    """A user's or session's id. One that all visitors share identifies nobody."""
    return identifier(pl.when(~cell.str.strip_chars().str.contains(_NOBODY)).then(cell))


def integer(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().cast(pl.Float64, strict=False).cast(pl.Int32, strict=False)


def amount(cell: pl.Expr) -> pl.Expr:
    """A count, with any thousands separator. Null where the cell is no number."""
    text = value(cell).str.normalize("NFKC")
    # 1.250 is a whole number, unless every cell of the column has decimals.
    dots_group = ~text.str.contains(r"^\d+\.\d+$").all()
    grouped = text.str.contains(r"^[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?$") & dots_group
    digits = (
        pl.when(grouped)
        .then(text.str.replace_all(".", "", literal=True))
        .when(text.str.contains(r"^[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?$"))
        .then(text.str.replace_all(",", "", literal=True))
        .otherwise(text.str.replace_all(r"[\s'’]", ""))
    )
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


def is_no(cell: pl.Expr) -> pl.Expr:
    return value(cell).str.contains(r"^(?i:0|0\.0|f|false|n|no)$").fill_null(True)


def is_flag(cell: pl.Expr) -> pl.Expr:
    return is_no(cell) | value(cell).str.contains(r"^(?i:1|1\.0|t|true|y|yes)$")


def id_list(cell: pl.Expr) -> pl.Expr:
    """Ids from a JSON array, or from a cell that separates them with commas, bars, semicolons or spaces."""
    text = value(cell)
    in_brackets = text.str.extract_all(r""""[^"]+"|'[^']+'|[^\s,\[\]"']+""")
    return (
        pl.when(text.str.starts_with("["))
        .then(in_brackets.list.eval(pl.element().str.strip_chars("\"'")))
        .otherwise(text.str.extract_all(r"[^\s,;|]+"))
    )


def shown_ids(cell: pl.Expr) -> pl.Expr:
    """Null throughout where a column named "results" or "hits" holds their number."""
    only_totals = value(cell).str.contains(r"^\d+(?:\.0|,\d{3})?$").all()
    return id_list(pl.when(~only_totals).then(cell))
