"""The route that gives the driver's page its small map."""

from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Query, Response
from pydantic_core import to_json

from hailmap.advice.model import Model
from hailmap.maps.nearby_streets import NearbyStreets
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import JSON


def add_driver_routes(router: APIRouter, served: ServedModel) -> None:
    """Add `/v1/backdrop`, for the service's own page."""

    # Weak, so that it keeps no model alive after a change.
    streets: WeakKeyDictionary[Model, NearbyStreets] = WeakKeyDictionary()

    @router.get("/v1/backdrop", include_in_schema=False)
    def backdrop(
        lat: Annotated[float, Query(ge=-90, le=90)],
        lon: Annotated[float, Query(allow_inf_nan=False)],
        reach_m: Annotated[float, Query(gt=0, allow_inf_nan=False)],
    ) -> Response:
        model = served.model
        if model not in streets:
            streets[model] = NearbyStreets(model.map_info)
        found = streets[model].around(lat, lon, reach_m)
        found["generated"] = model.facts.get("generated", False)
        return Response(to_json(found), media_type=JSON)
