from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from altquery.errors import BadInput
from altquery_trainer.read.times import parse_times

moments = st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)).map(
    lambda time: time.replace(microsecond=0)
)
quick = settings(derandomize=True, max_examples=25, deadline=None, database=None)


def parse(*texts, order="auto"):
    return parse_times(pl.Series(texts, dtype=pl.String), order).to_list()


@quick
@given(moments, st.integers(-48, 56))
def test_every_spelling_of_a_moment(time, quarter_hours):
    aware = time.replace(tzinfo=UTC)
    local = aware.astimezone(timezone(timedelta(minutes=15 * quarter_hours)))
    texts = [
        str(time),
        f"{time.isoformat()}.000Z",
        f"{time} UTC",
        local.isoformat(),
        f"{local:%a, %d %b %Y %H:%M:%S %z}",
        f"{local:%d/%b/%Y:%H:%M:%S %z}",
        f"{time:%b %d, %Y @ %H:%M:%S.000}",
        f"{time:%B %d, %Y %I:%M:%S %p}",
        f"{time:%d.%m.%y %H:%M:%S}",
        f"{time:%Y/%m/%d %H:%M:%S}",
        f"{time:%Y%m%d%H%M%S}",
        f"{(time - datetime(1899, 12, 30)) / timedelta(days=1):.10f}",
        *(str(int(aware.timestamp()) * 10**digits) for digits in (0, 3, 6, 9)),
    ]
    assert parse(*texts, order="day-first") == [time] * len(texts)


@quick
@given(st.lists(st.text("0123456789:-/.+ tzampe٣", max_size=24), max_size=30))
def test_any_text_is_a_time_or_null(texts):
    assert len(parse(*texts, order="day-first")) == len(texts)


def test_one_date_settles_the_order_of_the_rest():
    assert parse("01/02/2024", "13/02/2024")[0] == datetime(2024, 2, 1)
    assert parse("1/2/2024", "2/13/2024")[0] == datetime(2024, 1, 2)


@pytest.mark.parametrize("texts", [["01/02/2024"], ["13/02/2024", "02/13/2024"]])
def test_an_unsettled_order_is_refused(texts):
    with pytest.raises(BadInput, match=f"{texts[0]}.*--date-order"):
        parse(*texts)


def test_what_is_no_time():
    assert parse("soon", "2024-02-30", "0", "2024-01-01 77:00", None) == [None] * 5
