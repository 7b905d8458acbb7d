"""The routes that give the map its data."""

from typing import Annotated, Literal
from weakref import WeakKeyDictionary

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic_core import to_json

from hailmap.advice.model import Model
from hailmap.geo.slots import slot_of
from hailmap.maps import layers
from hailmap.service.problems import documented
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import JSON, Slot

GEOJSON = "application/geo+json"
LAYER = {
    "description": "A FeatureCollection of polygons. The properties of each are `area` (its ID), "
    "`name` (text or null) and `value` (the layer's figure).",
    "content": {GEOJSON: {"schema": {"type": "object"}}},
}


def add_map_routes(router: APIRouter, served: ServedModel) -> None:
    """Add `/v1/map` for the service's own page, and `/v1/layers` for other maps."""

    # Weak, so that it keeps no model alive after a change.
    map_json: WeakKeyDictionary[Model, bytes] = WeakKeyDictionary()

    @router.get("/v1/map", include_in_schema=False)
    def map_data() -> Response:
        model = served.model
        if model not in map_json:
            map_json[model] = to_json(layers.map_data(model))
        return Response(map_json[model], media_type=JSON)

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
