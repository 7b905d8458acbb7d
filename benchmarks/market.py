"""The market at 30 % adoption, under conditions that `hailmap replay` does not vary.

    python benchmarks/market.py TRACES [CUT] [PART...]

The parts are `feed` (with and without one), `http` (the first later day, through a real server)
and `small` (models of less data, in the market of the whole fleet). By default all are run.
"""

import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl
from local_server import local_server

import hailmap
from hailmap.evaluation.holdout import Holdout, of_drivers
from hailmap.evaluation.policies.arena import Arena
from hailmap.evaluation.policies.replay import without_stands
from hailmap.features.activity import Detail
from hailmap.learning.build import fit, read_city
from hailmap.progress import silent
from hailmap.settings import Settings

ADOPTION_PCT = 30
FIGURES = ("wait_min", "wait_low_min", "wait_high_min")


class OverHttp(hailmap.FleetState):
    """Stands for both the fleet state and the policy, and leaves both to a server."""

    def __init__(self, client):
        super().__init__()
        self.client = client

    def observe(self, driver, lat, lon, time, status):
        words = [hailmap.Status(code).name.lower() for code in status]
        fixes = pl.DataFrame(
            {"driver": driver, "lat": lat, "lon": lon, "time": time, "status": words}
        )
        return (
            self.client.post("/v1/fixes", json={"fixes": fixes.to_dicts()})
            .raise_for_status()
            .json()
        )

    def record(self, cabs, sent):
        """The server has done so."""

    def advise(self, cabs, fleet):
        times = [datetime.fromtimestamp(time, UTC).isoformat() for time in cabs.time.tolist()]
        queries = pl.DataFrame(cabs._asdict() | {"time": times, "driver": cabs.driver.tolist()})
        reply = self.client.post("/v1/recommendations", json={"queries": queries.to_dicts()})
        answers = reply.raise_for_status().json()["answers"]
        stay = dict.fromkeys(FIGURES, np.nan) | {"route": [{"lat": np.nan, "lon": np.nan}]}
        firsts = [next(iter(answer["areas"]), stay) for answer in answers]
        routes = [np.array([[at["lat"], at["lon"]] for at in first["route"]]) for first in firsts]
        return hailmap.Destinations(
            *np.array([route[-1] for route in routes]).T,
            np.array([answer["ask_again_min"] for answer in answers]),
            *(np.array([first[name] for first in firsts]) for name in FIGURES),
            routes=[route[:-1] for route in routes],
        )


def judge(holdout):
    """A function that runs a policy in the holdout's market, and prints how it did."""
    arena = Arena.of(holdout)
    market = arena.market(ADOPTION_PCT, seed=0)
    habit_min = market.run(arena.driving(None), feed=False)["search_min"].mean()

    def show(name, policy, **options):
        outcome = market.run(arena.driving(policy), **options)
        minutes, promised = outcome["search_min"].mean(), outcome["promised_min"].mean()
        change = 100 * (minutes / habit_min - 1)
        print(f"{name:24} {minutes:5.2f} min, {change:+5.1f} % on habit, {promised:5.2f} promised")

    return show


def small_models(holdout):
    city, activity = holdout.earlier, holdout.earlier.activity
    drivers = np.random.default_rng(0).permutation(city.drivers)[:25].tolist()
    yield "25 cabs", fit(replace(city, activity=of_drivers(activity, drivers)), Settings())
    yield "three days", fit(replace(city, activity=activity.last_days(3)), Settings())
    yield "trips alone", hailmap.build(activity.trips.drop("fare"))


def main(traces, cut=None, *parts):
    parts = parts or ("feed", "http", "small")
    holdout = Holdout.of(read_city(traces, None, Settings(), silent, Detail.PATHS), cut)
    show = judge(holdout)
    if {"feed", "http"} & set(parts):
        model = without_stands(fit(holdout.earlier, Settings()))
    if "feed" in parts:
        show("with a feed", model.policy())
        show("without a feed", model.policy(), feed=False)
    if "http" in parts:
        show_day = judge(replace(holdout, later=holdout.later.days(stop=holdout.cut + 1)))
        show_day("one day, library", model.policy())
        with TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model"))
            with local_server(path) as server:
                address = f"http://127.0.0.1:{server.port}"
                with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                    show_day("one day, HTTP", remote := OverHttp(client), fleet=remote)
    if "small" in parts:
        for name, small in small_models(holdout):
            show(name, without_stands(small).policy())


if __name__ == "__main__":
    main(*sys.argv[1:])
