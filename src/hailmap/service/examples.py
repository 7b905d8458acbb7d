"""The OpenAPI document's introduction, summaries and examples, which fit the served model."""

import re
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

from fastapi import FastAPI

from hailmap.service.reload import ServedModel, busiest_position
from hailmap.service.schemas import JSON

DEGREE_DIGITS = 2
"""About a kilometre. The document needs no key, so it names no exact place."""
INTRODUCTION = """\
Start with `GET /v1/recommendations`: open it, press **Try it out**, and then **Execute**. Each
example is filled in for the city that is being served.

The examples for advice set `spread` to false, so they do not count as cabs. Leave it out for a
real cab. The examples for fixes do put a cab named `example` on the map.

If the service has keys, give them under **Authorize**.
"""


def add_examples(app: FastAPI, served: ServedModel, traccar_status: str) -> None:
    """Make an application's OpenAPI document hold requests that work when they are tried."""
    without_examples = app.openapi

    def with_examples() -> dict[str, Any]:
        document = deepcopy(without_examples())
        paths = document["paths"]
        lat, lon = (round(degrees, DEGREE_DIGITS) for degrees in busiest_position(served.model))
        position = {"lat": lat, "lon": lon}
        query = position | {"spread": False}  # Trying it must not count as a cab.
        for parameter in paths["/v1/recommendations"]["get"]["parameters"]:
            if parameter["name"] in query:
                parameter["example"] = query[parameter["name"]]

        now = datetime.now(UTC).isoformat(timespec="seconds")
        fix = {"driver": "example", **position, "time": now, "occupied": False}
        forwarded = {"latitude": lat, "longitude": lon, "fixTime": now, "valid": True}
        bodies = {
            "/v1/recommendations": {"queries": [position], "top": 3, "spread": False},
            "/v1/fixes": {"fixes": [fix]},
            "/v1/fixes/traccar": {
                "position": forwarded | {"attributes": {traccar_status: False}},
                "device": {"uniqueId": "example"},
            },
        }
        for path, body in bodies.items():
            paths[path]["post"]["requestBody"]["content"][JSON]["example"] = body
        for operations in paths.values():
            for operation in operations.values():
                # FastAPI's own summary is the name of the function.
                operation["summary"] = re.split(r"\.\s", operation["description"])[0].rstrip(".")
        document["info"]["description"] = INTRODUCTION
        return document

    app.openapi = with_examples  # type: ignore[method-assign]
