import polars as pl
import pytest

from hailmap.features.activity import Detail, read_activity
from hailmap.features.city import City
from hailmap.features.exposure import exposure
from hailmap.settings import Settings


@pytest.fixture(scope="module")
def city(generated):
    return City(read_activity(generated.fixes, Settings(), detail=Detail.PATHS))


def test_every_search_minute_and_fare_is_counted_once(city):
    searches = city.activity.searches.filter(queue_s=0)
    rows = exposure(city.activity, city.areas)
    minutes = (searches["end_time"] - searches["start_time"]) / 60
    assert rows.fares.sum() == pytest.approx(searches.height, rel=0.001)
    assert rows.minutes.sum() == pytest.approx(minutes.sum(), rel=0.01)
    assert rows.left.sum() == pytest.approx((minutes**2).sum() / 2, rel=0.01)


def test_a_path_ends_at_the_pickup(city):
    ends = city.activity.searches.select(pl.col("path_lat").list.last() - pl.col("end_lat"))
    assert ends.to_series().abs().max() < 1e-5
