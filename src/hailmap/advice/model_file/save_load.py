"""Saving a model and opening it, by pairing the manifest's names with the code's."""

import os
from dataclasses import replace
from typing import Any, TypeVar

from safetensors import SafetensorError

from hailmap.advice.model_file import container
from hailmap.advice.model_file import manifest as entries
from hailmap.advice.model_file.manifest import VERSION, Manifest
from hailmap.advice.model_file.map_entry import map_entry, map_info
from hailmap.advice.model_file.migrations import migrated
from hailmap.advice.model_file.scorers import UnregisteredError, from_tree, to_tree, user_tags
from hailmap.advice.parts import Counts, ModelParts
from hailmap.advice.points import Points
from hailmap.errors import InputError
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.geo.grid import Grid
from hailmap.geo.hexagons import Hexagons
from hailmap.geo.roads import Neighbours, Roads
from hailmap.geo.tiling import Tiling
from hailmap.geo.zones import Zones
from hailmap.models.user_scorers import how_to_name
from hailmap.planning.tables import Constants, Stands, WaitTables

M = TypeVar("M", bound=ModelParts)
DAMAGE = (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def save(model: ModelParts, path: str | os.PathLike[str]) -> None:
    """Write a model file of the present format."""
    container.write(path, VERSION, _content(model))


def identified(model: M) -> M:
    """The same model, with an ID that is made from its content."""
    content = _content(model, "id")
    return replace(model, id=container.checksum(content)[:16])


def load(path: str | os.PathLike[str], kind: type[M]) -> M:
    """Open a model file of any released format, as an instance of `kind`."""
    try:
        contents = container.read(path)
        if contents.version <= VERSION:
            stored = Manifest.model_validate(migrated(contents))
            tags = user_tags(stored.demand) + user_tags(stored.points.scorer)
            return _model(stored, kind)
    except UnregisteredError as error:
        remedy = how_to_name(list(dict.fromkeys(tags)))
        raise InputError(f"{path}: its scorer {error} is not registered. {remedy}") from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot be opened ({error.strerror}). Name a file that `hailmap build` wrote."
        ) from error
    except DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path}: damaged, or not a hailmap model ({cause}). Copy or build it again."
        ) from error
    raise InputError(
        f"{path}: the model has format version {contents.version}, and this hailmap reads up to "
        f"{VERSION}. Upgrade hailmap."
    )


def _content(model: ModelParts, *left_out: str) -> dict[str, Any]:
    unused = () if model.factors else ("context",)
    return _manifest(model).model_dump(exclude={*left_out, *unused})


def _manifest(model: ModelParts) -> Manifest:
    clock, counts, points = model.clock, model.counts, model.points
    return Manifest(
        id=model.id,
        tiling=_tiling_entry(model.areas.tiling),
        area_keys=model.areas.keys,
        advisable=model.advisable,
        clock=entries.ClockEntry(
            timezone=clock.timezone, first_day=clock.first_day, days_off=clock.rest_days
        ),
        drivers=model.drivers,
        counts=entries.CountsEntry(
            pickups=counts.pickups, vacant_min=counts.vacant_min, days=counts.days
        ),
        demand=to_tree(model.demand, "demand"),
        points=entries.PointsEntry(
            lat=points.lat,
            lon=points.lon,
            of_area=points.of_area,
            scorer=to_tree(points.scorer, "points"),
        ),
        waits=_waits_entry(model.waits) if model.waits else None,
        map=map_entry(model.map_info),
        inferred=model.inferred,
        last_pickup_s=model.last_pickup_s,
        facts=model.facts,
        context=to_tree(model.factors, "context"),
    )


def _model(stored: Manifest, kind: type[M]) -> M:
    clock, counts, points = stored.clock, stored.counts, stored.points
    return kind(
        id=stored.id,
        areas=Areas(_tiling(stored.tiling), stored.area_keys),
        advisable=stored.advisable,
        clock=Clock(clock.timezone, clock.first_day, clock.days_off),
        drivers=stored.drivers,
        counts=Counts(counts.pickups, counts.vacant_min, counts.days),
        demand=from_tree(stored.demand),
        points=Points(points.lat, points.lon, points.of_area, from_tree(points.scorer)),
        waits=_waits(stored.waits) if stored.waits else None,
        map_info=map_info(stored.map, points),
        inferred=stored.inferred,
        last_pickup_s=stored.last_pickup_s,
        facts=stored.facts,
        factors=from_tree(stored.context),
    )


def _tiling_entry(tiling: Tiling) -> entries.TilingEntry:
    match tiling:
        case Grid(cell_m):
            return entries.GridEntry(cell_m=cell_m)
        case Hexagons(resolution):
            return entries.HexagonsEntry(resolution=resolution)
        case Zones(ids, lat, lon, wkb, size_m):
            return entries.ZonesEntry(ids=ids, lat=lat, lon=lon, wkb=wkb, size_m=size_m)
    raise TypeError(f"The model file has no entry for {type(tiling).__name__}.")


def _tiling(entry: entries.TilingEntry) -> Tiling:
    if entry.kind == "grid":
        return Grid(entry.cell_m)
    if entry.kind == "h3":
        return Hexagons(entry.resolution)
    return Zones(entry.ids, entry.lat, entry.lon, entry.wkb, entry.size_m)


def _waits_entry(waits: WaitTables) -> entries.WaitsEntry:
    constants, roads, near, stands = waits.constants, waits.roads, waits.near, waits.stands
    return entries.WaitsEntry(
        reach_m=constants.reach_m,
        market_factor=constants.market_factor,
        prior=constants.prior,
        half_life_days=constants.half_life_days,
        roads=entries.RoadsEntry(
            first=roads.first,
            to=roads.to,
            minutes=roads.minutes,
            pace=roads.pace,
            min_a_m=roads.min_a_m,
        ),
        near=entries.NearEntry(first=near.first, area=near.area, weight=near.weight)
        if near
        else None,
        demand=waits.demand,
        vacant=waits.vacant,
        local_factor=waits.local_factor,
        gain_min=waits.gain_min,
        worth_a_min=waits.worth_a_min,
        stands=entries.StandsEntry(
            area=stands.area,
            wait_min=stands.wait_min,
            min_a_cab=stands.min_a_cab,
            range=stands.range,
            grounds=stands.grounds,
        ),
        tracked=waits.tracked,
    )


def _waits(entry: entries.WaitsEntry) -> WaitTables:
    roads, near, stands = entry.roads, entry.near, entry.stands
    return WaitTables(
        constants=Constants(entry.reach_m, entry.market_factor, entry.prior, entry.half_life_days),
        roads=Roads(roads.first, roads.to, roads.minutes, roads.pace, roads.min_a_m),
        near=Neighbours(near.first, near.area, near.weight) if near else None,
        demand=entry.demand,
        vacant=entry.vacant,
        local_factor=entry.local_factor,
        gain_min=entry.gain_min,
        worth_a_min=entry.worth_a_min,
        stands=Stands(stands.area, stands.wait_min, stands.min_a_cab, stands.range, stands.grounds),
        tracked=entry.tracked,
    )
