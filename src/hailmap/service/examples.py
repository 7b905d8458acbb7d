"""The examples in the OpenAPI document, which fit the model being served."""

from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

from fastapi import FastAPI

from hailmap.service.reload import ServedModel, busiest_position
from hailmap.service.schemas import JSON

DEGREE_DIGITS = 2
"""About a kilometre. The document needs no key, so it names no exact place."""


def add_examples(app: FastAPI, served: ServedModel, traccar_status: str) -> None:
    """Make an application's OpenAPI document hold requests that work when they are tried."""
    without_examples = app.openapi

    def with_examples() -> dict[str, Any]:
        document = deepcopy(without_examples())
        paths = document["paths"]
        lat, lon = (round(degrees, DEGREE_DIGITS) for degrees in busiest_position(served.model))
        position = {"lat": lat, "lon": lon}
        for parameter in paths["/v1/recommendations"]["get"]["parameters"]:
            if parameter["name"] in position:
                parameter["example"] = position[parameter["name"]]

        now = datetime.now(UTC).isoformat(timespec="seconds")
        fix = {"driver": "example", **position, "time": now, "occupied": False}
        forwarded = {"latitude": lat, "longitude": lon, "fixTime": now, "valid": True}
        bodies = {
            "/v1/recommendations": {"queries": [position], "top": 3},
            "/v1/fixes": {"fixes": [fix]},
            "/v1/fixes/traccar": {
                "position": forwarded | {"attributes": {traccar_status: False}},
                "device": {"uniqueId": "example"},
            },
        }
        for path, body in bodies.items():
            paths[path]["post"]["requestBody"]["content"][JSON]["example"] = body
        return document

    app.openapi = with_examples  # type: ignore[method-assign]
