"""The routes that give the map its data."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic_core import to_json

from hailmap.advice.model import Model
from hailmap.advice.notes import TEXTS, Note
from hailmap.errors import InputError
from hailmap.geo.clock import UNREADABLE_TIME, day_number
from hailmap.geo.slots import slot_of
from hailmap.maps import layers
from hailmap.service.problems import documented
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import JSON, Slot

DAYS_AHEAD = 31
"""Both kinds of day come within so many days, whatever the holidays."""
GEOJSON = "application/geo+json"
LAYER = {
    "description": "A FeatureCollection of polygons. The properties of each are `area` (its ID), "
    "`name` (text or null) and `value` (the layer's figure).",
    "content": {GEOJSON: {"schema": {"type": "object"}}},
}


def add_map_routes(router: APIRouter, served: ServedModel) -> None:
    """Add `/v1/map` and `/v1/moment` for the service's own page, and `/v1/layers` for others."""

    # Weak, so that it keeps no model alive after a change.
    map_json: WeakKeyDictionary[Model, bytes] = WeakKeyDictionary()

    @router.get("/v1/map", include_in_schema=False)
    def map_data() -> Response:
        model = served.model
        if model not in map_json:
            map_json[model] = to_json(layers.map_data(model))
        return Response(map_json[model], media_type=JSON)

    @router.get("/v1/moment", include_in_schema=False)
    async def map_moment(time: str | None = None) -> dict[str, Any]:
        return moment(served.model, time)

    @router.get(
        "/v1/layers/{layer}",
        response_class=Response,
        responses={200: LAYER, **documented(404, 422)},
    )
    def layer(
        layer: Annotated[Literal["pickups", "wait", "trip_value"], Path(description="The layer.")],
        when: Annotated[Slot, Query()],
    ) -> Response:
        """GeoJSON: pick-ups an hour, the minutes to a fare once there, or a fare's takings."""
        model = served.model
        if layer == "wait" and not model.waits:
            raise HTTPException(404, "The model's data shows no searches, so it knows no waits.")
        found = layers.geojson(model, layer, slot_of(when.hour, when.day == "weekend"))
        return Response(to_json(found), media_type=GEOJSON)


def moment(model: Model, time: str | None) -> dict[str, Any]:
    """Describe a time, or now, by the model's clock, which alone knows the holidays.

    `dates` has the first workday and the first day off from that date on. `model` is the ID by
    which the page notices a new model.
    """
    seconds = model.clock.parse(time or datetime.now(UTC))
    if seconds == UNREADABLE_TIME:
        raise InputError(TEXTS[Note.BAD_TIME])
    local = datetime.fromtimestamp(seconds, model.clock.zone)
    is_off = model.clock.is_day_off(day_number(local.date()) + np.arange(DAYS_AHEAD))
    return {
        "model": model.id,
        "timezone": model.clock.timezone,
        "time": local.isoformat(timespec="minutes"),
        "hour": local.hour,
        "day": "weekend" if is_off[0] else "workday",
        "dates": {
            "workday": local.date() + timedelta(days=int(is_off.argmin())),
            "weekend": local.date() + timedelta(days=int(is_off.argmax())),
        },
    }
