"""The routes that give the map its data."""

from functools import lru_cache
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic_core import to_json

from hailmap.advice.model import Model
from hailmap.geo.slots import slot_of
from hailmap.maps import layers
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import Slot

GEOJSON = "application/geo+json"


def add_map_routes(router: APIRouter, served: ServedModel) -> None:
    """Add `/v1/map` for the service's own page, and `/v1/layers` for other maps."""

    @lru_cache(1)
    def map_json(model: Model) -> bytes:
        return to_json(layers.map_data(model))

    @router.get("/v1/map", include_in_schema=False)
    def map_data() -> Response:
        return Response(map_json(served.model), media_type="application/json")

    @router.get("/v1/layers/{layer}", responses={200: {"content": {GEOJSON: {}}}})
    def layer(
        layer: Literal["pickups", "wait", "trip_value"], when: Annotated[Slot, Query()]
    ) -> Response:
        """GeoJSON: pick-ups an hour, the minutes to a fare once there, or a fare's takings."""
        model = served.model
        if layer == "wait" and not model.waits:
            raise HTTPException(404, "The model's data shows no searches, so it knows no waits.")
        found = layers.geojson(model, layer, slot_of(when.hour, when.day == "weekend"))
        return Response(to_json(found), media_type=GEOJSON)
