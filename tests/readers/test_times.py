from datetime import UTC, datetime

import polars as pl
import pytest

from prevalent.errors import BadInputError
from tests.readers.samples import apply, saved, train

MODEL = train({"scores": [0.1, 0.9], "labels": ["a", "b"]})
DAY = int(datetime(2027, 1, 31, tzinfo=UTC).timestamp() * 1000)
AFTERNOON = DAY + (14 * 60 + 5) * 60_000


def times(*written, **options):
    return apply(MODEL, {"scores": [0.5] * len(written), "times": list(written)}, **options).times.tolist()


@pytest.mark.parametrize(
    "written",
    [
        *("2027-01-31", "2027/1/31", "31/01/2027", "1/31/2027", "31.01.2027", "31-Jan-27", "20270131"),
        *("31 Jan 2027", "January 31st, 2027", "2027年1月31日", 46418, DAY, DAY // 1000, str(DAY)),
    ],
)
def test_each_spelling_of_a_date_is_that_day(written):
    assert times(written) == [DAY]


@pytest.mark.parametrize(
    "written",
    [
        "2027-01-31T14:05:00Z",
        "2027-01-31 06:05:00 -0800",
        "2027-01-31 14:05:00 UTC",
        "1/31/2027 2:05 PM",
        "Sun, 31 Jan 2027 14:05:00 GMT",
        "Sun Jan 31 15:05:00 +0100 2027",
    ],
)
def test_each_spelling_of_a_time_is_that_instant(written):
    assert times(written) == [AFTERNOON]


def test_one_plain_date_settles_the_order_of_the_others():
    assert times("01/02/2027", "31/01/2027") == [DAY + 86_400_000, DAY]


def test_dates_that_fit_both_orders_need_the_option():
    with pytest.raises(BadInputError, match="date_order=dmy or date_order=mdy"):
        times("03/04/2027", "01/02/2027")
    assert (
        times("01/02/2027", date_order="dmy") == times("02/01/2027", date_order="mdy") == [DAY + 86_400_000]
    )


def test_times_without_a_zone_take_the_option():
    assert times("2027-01-31 15:05", "2027-01-31T14:05Z", time_zone="Europe/Paris") == [AFTERNOON] * 2


@pytest.mark.parametrize("wrong", ["soon", "2027-02-30", None, True, 1e300])
def test_a_cell_that_is_no_time_is_named(wrong):
    with pytest.raises(BadInputError, match="Row 2 of column 'times'"):
        times("2027-01-31", wrong)


@pytest.mark.parametrize("write", ["write_parquet", "write_excel"])
def test_typed_times_are_read(write):
    frame = pl.DataFrame({"score": [0.5], "at": [datetime(2027, 1, 31, 14, 5)]})
    assert apply(MODEL, saved(getattr(frame, write)), time_column="at").times.tolist() == [AFTERNOON]
