"""From files to a model."""

import ctypes
import platform
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np

from hailmap.advice.model import Model
from hailmap.advice.model_file.save_load import identified
from hailmap.advice.parts import Counts
from hailmap.advice.points import Points
from hailmap.arrays import Ints
from hailmap.errors import InputError
from hailmap.features.activity import Detail, read_activity
from hailmap.features.city import City
from hailmap.features.context import Context
from hailmap.features.context_factors import ContextFactors
from hailmap.features.exposure import exposure
from hailmap.features.points import point_task
from hailmap.features.prepared_days import is_prepared, read_prepared
from hailmap.geo.areas import Areas
from hailmap.geo.shapes import read_polygons
from hailmap.geo.slots import SLOTS, slot_sums
from hailmap.learning.context import learn_factors
from hailmap.learning.facts import facts_of
from hailmap.learning.map_info import learn_map_info
from hailmap.learning.place_names import named_polygons
from hailmap.learning.stands import DeclaredStand, entrance_areas, read_stands
from hailmap.learning.streets import StreetPlan
from hailmap.learning.waits import learn_waits
from hailmap.models.checks import fitted
from hailmap.models.deepfm.devices import device_named
from hailmap.models.registry import scorer_named
from hailmap.models.scorer import Scorer
from hailmap.models.user_scorers import import_methods
from hailmap.planning.tables import WaitTables
from hailmap.progress import Progress, named, silent
from hailmap.reading.formats.sources import Input
from hailmap.reading.poi_classes import classified
from hailmap.reading.pois import read_pois
from hailmap.reading.streets import read_streets
from hailmap.settings import Settings
from hailmap.signatures import on_source_and_pois

SIDE_BY_SIDE_TRIPS = 1_000_000
"""With more, memory matters more than the seconds saved."""
STAND_NAME = "Taxi stand"
"""For a stand that was found in the data, and has no landmark or address."""


@on_source_and_pois(Settings)
def build(
    source: Input, pois: Input | None = None, *, progress: Progress = silent, **options: Any
) -> Model:
    """Learn a model from a fleet's history.

    Args:
        source: Traces, trip records or prepared days: files, folders, globs or a data frame.
        pois: Points of interest, which name the points and describe the areas to the networks.
        progress: Called as the work goes on.

    Raises:
        InputError: The input cannot be used. The message says why, and what to do.
    """
    settings = Settings.of(options)
    import_methods(settings, options)
    detail = Detail.DAYS if settings.days else Detail.NONE
    return fit(read_city(source, pois, settings, progress, detail), settings, progress)


def read_city(
    source: Input,
    pois: Input | None,
    settings: Settings,
    progress: Progress,
    detail: Detail = Detail.DAYS,
) -> City:
    """Read everything that a model is learned from."""
    # The small inputs go first, so that a fault in them does not wait for the traces.
    scorer_named(settings.method)
    scorer_named(settings.point_method)
    device_named(settings.device)
    if settings.names:
        named_polygons(settings.names, settings.polygon_datum)
    if settings.streets:
        read_streets(settings.streets, settings.polygon_datum)
    if settings.stands:
        read_stands(settings.stands, settings.polygon_datum)
    if settings.no_pickup:
        read_polygons(settings.no_pickup)
    if settings.context is not None:
        Context.read(settings.context, "Etc/UTC")
    places = None if pois is None else classified(read_pois(pois, settings), settings.poi_classes)
    if not is_prepared(source):
        activity = read_activity(source, settings, progress, detail)
    elif detail == Detail.PATHS:
        raise InputError(
            "A replay needs the searches' paths, which prepared days lack. Give the traces."
        )
    else:
        activity = read_prepared(source, settings)
    zone = activity.clock.timezone
    context = None if settings.context is None else Context.read(settings.context, zone)
    return City(activity, places, settings.min_cabs, context)


def fit(city: City, settings: Settings, progress: Progress = silent) -> Model:
    """Learn a model's three parts, two at a time, as one small network cannot fill two cores."""
    declared = read_stands(settings.stands, settings.polygon_datum) if settings.stands else []
    # Misplaced stands and streets are refused before the training.
    stand_areas = entrance_areas(city, declared)
    plan = _street_plan(city, settings)
    factors = learn_factors(city, settings)
    _release_memory()
    leaving = Event()

    def report(stage: str, done: float, total: float) -> None:
        if leaving.is_set():
            raise CancelledError
        _release_memory()
        progress(stage, done, total)

    pool = ThreadPoolExecutor(2 if len(city.task.pickups) < SIDE_BY_SIDE_TRIPS else 1)
    try:
        demand = pool.submit(fit_demand, city, settings, report)
        points = pool.submit(fit_points, city, settings, report)
        waits = pool.submit(
            learn_waits,
            city,
            settings,
            declared,
            demand.result,
            named(report, "Learning waits"),
            factors,
        )
        for part in demand, points:
            part.add_done_callback(lambda _: _release_memory())
        lat, lon = np.array([(stand.lat, stand.lon) for stand in declared]).reshape(-1, 2).T
        scorer, stops = demand.result(), points.result().with_entrances(stand_areas, lat, lon)
        tables = waits.result()
        _release_memory()
        model = assembled(city, settings, scorer, stops, tables, plan, factors)
    finally:
        leaving.set()
        pool.shutdown(wait=False, cancel_futures=True)
    model = _with_stands(model, stand_areas, declared)
    if settings.no_pickup:
        return model.forbidding(settings.no_pickup, settings.polygon_datum)
    return model


def _release_memory() -> None:
    """Give freed memory back to the system. GNU's C library would keep each thread's peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _street_plan(city: City, settings: Settings) -> StreetPlan | None:
    """The streets around the areas that may be shown, so that they trace no single trip."""
    if not settings.streets:
        return None
    areas, shared = city.areas, city.shared_areas
    if shared.any():
        areas = Areas(areas.tiling, areas.keys[shared])
    return StreetPlan.read(settings.streets, settings.polygon_datum, areas)


def _with_stands(model: Model, area: Ints, declared: list[DeclaredStand]) -> Model:
    """Name the stands' areas and points, and make the declared ones advisable."""
    names, point_names = list(model.map_info.names), list(model.map_info.point_names)
    advisable, of_area = model.advisable.copy(), model.points.of_area
    for learned in model.waits.stands.area.tolist() if model.waits else []:
        names[learned] = names[learned] or STAND_NAME
        for point in of_area[learned][of_area[learned] >= 0]:
            point_names[point] = point_names[point] or STAND_NAME
    for number, stand in zip(area.tolist(), declared, strict=True):
        names[number] = point_names[of_area[number, 0]] = stand.name
        advisable[number] = True
    info = replace(model.map_info, names=names, point_names=point_names)
    return identified(replace(model, advisable=advisable, map_info=info))


def fit_demand(city: City, settings: Settings, progress: Progress = silent) -> Scorer:
    """Learn the scorer of areas."""
    return fitted(
        scorer_named(settings.method), city.task, settings, named(progress, "Learning areas")
    )


def assembled(
    city: City,
    settings: Settings,
    demand: Scorer,
    points: Points,
    waits: WaitTables | None = None,
    plan: StreetPlan | None = None,
    factors: ContextFactors | None = None,
) -> Model:
    """Put the learned parts of a model together."""
    counts, facts = count(city), facts_of(city, settings)
    if factors := factors or learn_factors(city, settings):
        useful = dict.fromkeys(term.column for term in factors.terms.values())
        facts["context"] = ", ".join(useful) or "none"
    model = Model(
        id="",
        areas=city.areas,
        clock=city.activity.clock,
        drivers=city.drivers,
        counts=counts,
        advisable=city.shared_areas,
        demand=demand,
        points=points,
        waits=waits,
        map_info=learn_map_info(city, points, plan, settings),
        inferred="stay" in city.activity.tally.evidence,
        last_pickup_s=int(city.task.pickups.time.max()),
        facts=facts,
        factors=factors,
        context=city.context,
    )
    return identified(model)


def count(city: City) -> Counts:
    """Count the pick-ups, vacant minutes and days behind each slot."""
    pickups, areas = city.task.pickups, len(city.areas)
    rows = exposure(city.activity, city.areas)
    slots_seen = np.unique(pickups.day.astype(np.int64) * SLOTS + pickups.slot) % SLOTS
    return Counts(
        pickups=slot_sums(pickups.slot, pickups.place, areas).astype(np.int32),
        vacant_min=rows.table(rows.minutes).astype(np.float32),
        days=np.bincount(slots_seen, minlength=SLOTS),
    )


def fit_points(city: City, settings: Settings, progress: Progress = silent) -> Points:
    """Find the points, and learn their scorer."""
    if not city.has_points or not len((task := point_task(city.task, city.cabs, settings)).places):
        return Points.none(len(city.areas))
    scorer = fitted(
        scorer_named(settings.point_method), task, settings, named(progress, "Learning points")
    )
    places = task.places
    return Points(
        places.lat, places.lon, places.members(np.arange(len(places)), len(city.areas)), scorer
    )
