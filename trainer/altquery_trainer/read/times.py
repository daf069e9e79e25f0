"""Times in their usual spellings, as naive UTC."""

import polars as pl

from altquery.errors import BadInput
from altquery_trainer.read.settings import DateOrder

TIME = pl.Datetime("us")

_SLICE = 250_000
_SPREADSHEET_1970 = 25_569
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?$"
_PARTS = (
    r"^(?<date>.+?)"
    r"(?:(?:t|[\s:@,]+|\sat\s)(?<hour>\d\d?):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d(?:[.,]\d+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hours>\d\d?):?(?<zone_minutes>\d\d)?)?)?$"
)
_WEEKDAY_OR_ORDINAL = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b"
_ORDERLESS = ("%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y", "%Y %m")


def parse_times(texts: pl.Series, order: DateOrder) -> pl.Series:
    """Null where a text is no time. A time with no zone is taken to be UTC."""
    # In slices, because each step copies its text.
    parts = pl.concat(_parts(texts.slice(start, _SLICE)) for start in range(0, len(texts) or 1, _SLICE))
    spellings = parts.select(pl.col("date").drop_nulls().unique(maintain_order=True)).to_series()
    if spellings.is_empty():
        return parts["time"].alias(texts.name)
    day = pl.col("date").replace_strict(spellings, _dates(spellings, order), default=None)
    return parts.select(pl.coalesce("time", day.cast(TIME) + pl.col("clock")).alias(texts.name)).to_series()


def _parts(texts: pl.Series) -> pl.DataFrame:
    """A `time` where the text settles it. Otherwise the `date` as it is spelled, and the `clock` in UTC."""
    times = _iso(texts)
    if times.count() < texts.count():
        times = times.fill_null(_numeric(texts))
    return _date_and_clock(texts.set(times.is_not_null(), None)).with_columns(time=times)


def _iso(texts: pl.Series) -> pl.Series:
    """The commonest spelling, read several times faster than `_date_and_clock` would."""
    text = pl.first()
    plain = pl.when(text.str.contains(_ISO)).then(
        text.str.strip_suffix("Z").str.replace("T", " ", literal=True)
    )
    parsed = plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    return texts.to_frame().select(parsed).to_series()


def _numeric(texts: pl.Series) -> pl.Series:
    """20240131, a spreadsheet's day number, or an epoch time in the unit that lands in 1995 to 2100."""
    text = pl.first()
    number = text.cast(pl.Float64, strict=False)
    compact = pl.when(text.str.contains(r"^20\d{6}(?:\d{4}|\d{6})?$")).then(text.str.pad_end(14, "0"))
    readings = [compact.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)]
    for per_second in (1, 1e3, 1e6, 1e9):
        micros = (number * (1e6 / per_second)).round().cast(pl.Int64, strict=False)
        readings.append(pl.when((number / per_second).is_between(8e8, 4.1e9)).then(micros.cast(TIME)))
    millis = ((number - _SPREADSHEET_1970) * 86_400_000).round().cast(pl.Int64, strict=False)
    readings.append(
        pl.when(number.is_between(35_000, 60_000)).then(millis.cast(pl.Datetime("ms")).cast(TIME))
    )
    return texts.to_frame().select(pl.coalesce(readings)).to_series()


def _date_and_clock(texts: pl.Series) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)

    hour = (number("hour") % 12 + 12 * (pl.col("half") == "pm").cast(pl.Int8)).fill_null(number("hour"))
    zone = (number("zone_hours") * 60 + number("zone_minutes")) * pl.when(sign="-").then(-1).otherwise(1)
    micros = (((hour * 60 + number("minute") - zone) * 60 + number("second")) * 1e6).round()
    clock = pl.when(hour <= 24).then(micros.cast(pl.Int64).cast(pl.Duration("us")))
    parts = texts.str.to_lowercase().str.extract_groups(_PARTS).struct.unnest()
    return parts.select("date", clock=clock)


def _dates(spellings: pl.Series, order: DateOrder) -> pl.Series:
    spaced = spellings.str.replace_all(_WEEKDAY_OR_ORDINAL, "$1").str.replace_all(r"[\s/.,-]+", " ")
    spaced = spaced.str.strip_chars().str.replace(r"^(\w{1,2}|[a-z]+) (\w+) (\d\d)$", "$1 $2 20$3")

    def read(*formats: str) -> pl.Series:
        readings = [pl.first().str.to_date(form, strict=False) for form in formats]
        plausible = pl.coalesce(pl.when(date.dt.year() > 1900).then(date) for date in readings)
        return spaced.to_frame().select(plausible).to_series()

    day_first, month_first = read("%d %m %Y"), read("%m %d %Y")
    if order == "auto":
        order = _evident_order(spellings, day_first, month_first)
    return read(*_ORDERLESS).fill_null(day_first if order == "day-first" else month_first)


def _evident_order(spellings: pl.Series, day_first: pl.Series, month_first: pl.Series) -> DateOrder:
    needs_day = spellings.filter(day_first.is_not_null() & month_first.is_null())
    needs_month = spellings.filter(month_first.is_not_null() & day_first.is_null())
    either = spellings.filter(day_first != month_first)
    fix = "Say which with --date-order day-first or --date-order month-first."
    if len(needs_day) and len(needs_month):
        raise BadInput(f"{needs_day[0]} has the day first, and {needs_month[0]} the month. {fix}")
    if len(either) and not len(needs_day) and not len(needs_month):
        raise BadInput(f"The date {either[0]} could have the day or the month first. {fix}")
    return "day-first" if len(needs_day) else "month-first"
