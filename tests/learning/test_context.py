"""Context is planted in generated data, so these tests show that it works, not how well."""

from dataclasses import dataclass, replace
from datetime import timedelta
from threading import Event

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import hailmap
from hailmap.advice.notes import TEXTS, Note
from hailmap.cli.app import app
from hailmap.demo.city import HOTSPOTS, START
from hailmap.demo.generate import generate
from hailmap.features.context import Context
from hailmap.geo.distance import distance_m
from hailmap.learning.build import fit, fit_demand, read_city
from hailmap.learning.context import learn_factors
from hailmap.models.registry import SCORERS
from hailmap.progress import silent
from hailmap.service.reload import ServedModel
from hailmap.settings import Serving, Settings

QUICK = {"method": "busiest_decay", "point_method": "busiest_decay"}
NOON = START + timedelta(days=15, hours=12)
CAB = HOTSPOTS[0].lat, HOTSPOTS[0].lon, NOON
MARKET = HOTSPOTS[5]
MISSING = TEXTS[Note.NO_CONTEXT]


def at_noon(**values):
    return pl.DataFrame({"time": [NOON - timedelta(hours=1)], **values})


@pytest.fixture(scope="module")
def rainy():
    return generate(cabs=20, days=10, rain=True)


@pytest.fixture(scope="module")
def city(rainy):
    return read_city(rainy.fixes, None, Settings(context=rainy.weather), silent)


@pytest.fixture(scope="module")
def rain_model(city):
    return fit(city, Settings(**QUICK))


def with_table(city, table, **changed):
    activity = replace(city.activity, **changed)
    return replace(city, activity=activity, context=Context.read(table, activity.clock.timezone))


def test_the_generated_rain_is_learned_and_shortens_the_promised_wait(rain_model):
    wet, dry = (rain_model.with_context(at_noon(rain=[x])) for x in ("yes", "no"))
    ratio = wet.demand_factor(int(NOON.timestamp())) / dry.demand_factor(int(NOON.timestamp()))
    # Twice the passengers on the streets give fewer than twice the pick-ups: the cabs fill up.
    assert 1.1 < np.median(ratio) < 2
    in_rain, when_dry = (one.recommend(*CAB, spread=False) for one in (wet, dry))
    assert in_rain.areas[0].wait_min < when_dry.areas[0].wait_min
    assert MISSING not in in_rain.notes


def test_a_planted_factor_is_recovered_where_it_was_planted(city, rainy):
    rng, pickups = np.random.default_rng(0), city.task.pickups
    sky = rng.choice(["Clear", "Snow"], rainy.weather.height)
    snow = sky[(pickups.time - int(START.timestamp())) // 3600] == "Snow"
    east = pickups.lon > np.median(pickups.lon)
    # Each pick-up is repeated, so that the counts are large.
    copies = np.where(snow & east, 6, 2)
    trips = city.activity.trips[np.repeat(np.arange(len(copies)), copies)]
    planted = with_table(city, rainy.weather.with_columns(sky=sky), trips=trips)
    terms = learn_factors(planted, Settings()).terms.values()
    slope = sum(t.slope * (1 if t.word == "snow" else -1) for t in terms if t.column == "sky")
    # Neighbours are pooled, which blurs the border, so the outer quarters are compared.
    quarters = np.array_split(np.exp(slope[pickups.place[np.argsort(pickups.lon)]]), 4)
    assert np.median(quarters[-1]) == pytest.approx(3, rel=0.2)
    assert np.median(quarters[0]) == pytest.approx(1, rel=0.2)


def test_noise_and_the_hour_of_the_day_are_not_learned(city, rainy):
    rng, hours = np.random.default_rng(0), rainy.weather.height
    useless = rainy.weather.select(
        "time",
        hour=pl.col("time").dt.hour(),
        noise=rng.normal(size=hours),
        drifting=rng.normal(size=hours).cumsum(),
        word=rng.choice(["a", "b", "c"], hours),
    )
    assert learn_factors(with_table(city, useless), Settings()).terms == {}


def test_an_event_draws_cabs_only_while_it_holds(city):
    place = {"lat": MARKET.lat, "lon": MARKET.lon, "radius_m": 400}
    starts = [START + timedelta(days=day, hours=11) for day in (0, 2, 3, 7, 9)]

    def moved(table, end):
        """Every third pick-up during an event happens there."""
        time = pl.col(f"{end}_time")
        during = pl.any_horizontal((time - x.timestamp()).is_between(0, 10_799) for x in starts)
        there = pl.when(during & (time % 3 == 0))
        return table.with_columns(
            there.then(place[axis]).otherwise(f"{end}_{axis}").alias(f"{end}_{axis}")
            for axis in ("lat", "lon")
        )

    trips, searches = moved(city.activity.trips, "start"), moved(city.activity.searches, "end")
    events = pl.DataFrame({"time": starts, **place})
    planted = with_table(city, events, trips=trips, searches=searches)
    model = replace(fit(planted, Settings(**QUICK)), factors=learn_factors(planted, Settings()))
    model = model.with_context(at_noon(**place))

    def metres_from_event(time, goal):
        cab = MARKET.lat + 0.008, MARKET.lon - 0.004
        first = model.recommend(*cab, time, goal=goal, spread=False).areas[0]
        return distance_m(first.lat, first.lon, MARKET.lat, MARKET.lon)

    for goal in ("wait", "demand"):
        assert metres_from_event(NOON, goal) < 400
        assert metres_from_event(NOON + timedelta(days=1), goal) > 800


def test_a_file_keeps_the_factors_and_a_query_without_context_gets_a_note(rain_model, tmp_path):
    rain_model.save(path := tmp_path / "rain.hailmap")
    (table := tmp_path / "now.csv").write_text(f"Time;Rain\n{NOON:%d.%m.%Y %H:%M};yes\n")
    model = hailmap.load(path)
    assert model.context is None
    assert MISSING in model.recommend(*CAB, spread=False).notes
    wet = model.recommend(*CAB, spread=False, context=table)
    assert wet.areas == rain_model.recommend(*CAB, spread=False, context=table).areas
    later = NOON + timedelta(hours=3)
    assert MISSING in model.recommend(*CAB[:2], later, context=table).notes
    asked = f"recommend {path} --lat {CAB[0]} --lon {CAB[1]} --time {NOON.isoformat()} --json"
    printed = CliRunner().invoke(app, [*asked.split(), "--context", str(table)]).stdout
    assert f'"wait_min": {wet.areas[0].wait_min}' in printed
    with pytest.raises(hailmap.InputError, match="built without context"):
        replace(model, factors=None).with_context(table)
    with pytest.raises(hailmap.InputError, match="none of the columns"):
        model.with_context(at_noon(wind=[3]))


def test_the_service_follows_the_file(rain_model, tmp_path):
    rain_model.save(path := tmp_path / "rain.hailmap")
    at_noon(rain=[0]).write_csv(table := tmp_path / "now.csv")
    served = ServedModel(path, Serving(context=table))
    at_noon(rain=["yes"]).write_csv(table)
    looks, stop = iter([False, True]), Event()
    stop.wait = lambda _: next(looks)
    served.watch(stop)
    assert served.model.demand_factor(int(NOON.timestamp())).min() > 1


def test_a_users_scorer_gets_named_arrays(city, monkeypatch):
    @dataclass(frozen=True)
    class Wet:
        share: float

        @classmethod
        def fit(cls, task, settings, progress):
            return cls(float(task.split()[0].pickups.context["rain"].mean()))

        def score(self, rows):
            return 1 + np.nan_to_num(rows.context.get("rain", 0)) * (rows.place % 2)

    monkeypatch.setitem(SCORERS, "wet", Wet)
    assert 0.2 < fit_demand(city, Settings(method="wet")).share < 0.6
    model = fit(city, Settings(method="wet", point_method="wet"))
    wet, dry = (model.recommend(*CAB, goal="demand", context=at_noon(rain=[x])) for x in (1, 0))
    assert wet.areas[0].score > 1.2 * dry.areas[0].score
