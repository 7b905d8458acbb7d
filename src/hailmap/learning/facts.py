"""What a model records of its own making."""

from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from typing import Any

from hailmap.config import PATHS
from hailmap.features.city import City
from hailmap.geo.holidays import days_off_in_words
from hailmap.settings import Settings


def facts_of(city: City, settings: Settings) -> dict[str, Any]:
    """The version, dates, account of rows and settings of a build."""
    activity, tally, time = city.activity, city.activity.tally, city.task.pickups.time
    clock = activity.clock
    first, last = (datetime.fromtimestamp(at, clock.zone) for at in (time.min(), time.max()))
    facts = {
        "hailmap": version("hailmap"),
        "first_pickup": first.isoformat(),
        "last_pickup": last.isoformat(),
        "days_off": days_off_in_words(clock.country, first.date(), last.date()),
        **tally.summary(),
        "trips": activity.trips.height,
        "searches": activity.searches.height,
        # A path would tell whoever gets the model about the machine that built it.
        "settings": {
            name: value
            for name, value in asdict(settings).items()
            if name not in (*PATHS, "files", "master", "query")
        },
    }
    if city.fleet_size < city.min_cabs:
        facts["small_fleet"] = city.fleet_size
    if city.pois is not None:
        facts["pois"] = {
            "read": city.pois.height,
            "classed": city.pois["kind"].count(),
            "pickups_covered": float((city.poi_counts.sum(1) > 0)[city.task.pickups.place].mean()),
        }
    return facts
