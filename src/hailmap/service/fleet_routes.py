"""The routes that take in the fleet's fixes, and list its cabs."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic_core import to_json

from hailmap.advice.fixes import parse_fixes
from hailmap.fleet.state import FleetState
from hailmap.service import metrics
from hailmap.service.batching import FleetThread, RequestBatcher
from hailmap.service.fleet_schemas import Fixes, Fleet, Outcomes, TraccarMessage
from hailmap.service.fleet_view import fleet_view
from hailmap.service.problems import BAD_BODY
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import JSON


def add_fleet_routes(
    router: APIRouter,
    served: ServedModel,
    fleet: FleetState,
    thread: FleetThread,
    traccar_status: str,
) -> None:
    """Add `/v1/fixes`, `/v1/fixes/traccar` and `/v1/fleet`."""

    def observe(fixes: list[Any], datum: str = "wgs84") -> dict[str, int]:
        outcomes = fleet.observe(*parse_fixes(fixes, served.model.clock, datum))
        metrics.count_fixes(outcomes)
        return outcomes

    def observe_forwarded(fixes: list[Any]) -> list[None]:
        observe(fixes)
        return [None] * len(fixes)

    def listing() -> bytes:
        return to_json(fleet_view(served.model, fleet))

    forwarded = RequestBatcher[dict[str, Any], None](thread, observe_forwarded)

    @router.post("/v1/fixes", response_model=Outcomes, responses=BAD_BODY)
    async def take_fixes(batch: Fixes) -> dict[str, int]:
        """Tell the service where cabs are. A bad fix is counted, and the rest are kept."""
        return await thread.run(observe, batch.fixes, batch.datum)

    @router.post("/v1/fixes/traccar", status_code=204, responses=BAD_BODY)
    async def take_traccar_position(message: TraccarMessage) -> None:
        """Take one position as Traccar forwards it. A bad one is counted in the metrics."""
        await forwarded.result(message.as_fix(traccar_status))

    @router.get("/v1/fleet", response_model=Fleet)
    async def list_cabs() -> Response:
        """Where each cab is and was sent, the queues at stands, and where cabs are short."""
        return Response(await thread.run(listing), media_type=JSON)
