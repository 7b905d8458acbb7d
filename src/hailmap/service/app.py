"""Putting the service together, and the routes for those who run it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import HTMLResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST

from hailmap.fleet.state import FleetState
from hailmap.maps.page import driver_page, live_page
from hailmap.service import metrics, problems, sharing
from hailmap.service.advice_routes import add_advice_routes
from hailmap.service.adviser import Adviser
from hailmap.service.batching import FleetThread
from hailmap.service.driver_routes import add_driver_routes
from hailmap.service.examples import add_examples
from hailmap.service.fleet_routes import add_fleet_routes
from hailmap.service.map_routes import add_map_routes
from hailmap.service.reload import ServedModel, age_s
from hailmap.service.schemas import Facts, Health
from hailmap.service.security import BodyLimit, LoopbackOnly, drivers_router, fleet_router
from hailmap.settings import Serving

GZIP_FROM_BYTES = 2**16
"""The map's data and large batches are compressed. One cab's answer is not worth the time."""


def create_app(path: Path, settings: Serving) -> FastAPI:
    """Make the application that serves the model file at `path`, and follows its changes."""
    served = ServedModel(path, settings)
    adviser = Adviser(settings, served.model.clock.timezone)
    fleet = sharing.fleet_for(settings)  # One for all models, so a new model forgets no cab.
    thread = FleetThread()

    @asynccontextmanager
    async def watching(app: FastAPI) -> AsyncIterator[None]:
        stop = Event()
        Thread(target=served.watch, args=[stop], daemon=True).start()
        with sharing.following(fleet):
            yield
        stop.set()

    app = FastAPIOffline(
        title="hailmap",
        summary="Tells a vacant taxi where to go.",
        version="1",
        redoc_url=None,
        lifespan=watching,
        responses={} if settings.api_key else problems.documented(421),
        swagger_ui_parameters={"validatorUrl": None},
    )
    problems.install(app)

    for_drivers, for_fleet = drivers_router(settings), fleet_router(settings)
    add_advice_routes(for_drivers, served, fleet, thread, adviser)
    add_map_routes(for_drivers, served)
    add_driver_routes(for_drivers, served)
    _add_monitoring_routes(for_drivers, served, fleet, thread)
    add_fleet_routes(for_fleet, served, fleet, thread, settings.traccar_status)
    app.include_router(for_drivers)
    app.include_router(for_fleet)
    add_examples(app, served, settings.traccar_status)
    _add_public_routes(app.router, served, fleet, adviser, settings)

    # The last one added is the first that a request meets.
    app.add_middleware(GZipMiddleware, GZIP_FROM_BYTES, compresslevel=1)
    app.add_middleware(BodyLimit)
    if not settings.api_key:
        app.add_middleware(LoopbackOnly)
    app.add_middleware(metrics.RequestTimer)
    if settings.cors:
        app.add_middleware(CORSMiddleware, settings.cors, ["GET", "POST"], ["Authorization"])
    return app


def _add_monitoring_routes(
    router: APIRouter, served: ServedModel, fleet: FleetState, thread: FleetThread
) -> None:
    @router.get("/v1/model", response_model=Facts)
    async def facts() -> dict[str, Any]:
        """What the model was built from, and how old it is."""
        model = served.model
        return model.summary() | {"age_s": age_s(model), "stale": served.stale}

    @router.get("/metrics", include_in_schema=False)
    async def measured() -> Response:
        of_fleet = await thread.run(metrics.fleet_metrics, fleet)
        sharing.UNSHARED.set(sharing.is_unshared(fleet))
        snapshot = metrics.Snapshot(of_fleet, age_s(served.model))
        return Response(await run_in_threadpool(snapshot.text), media_type=CONTENT_TYPE_LATEST)


def _add_public_routes(
    router: APIRouter, served: ServedModel, fleet: FleetState, adviser: Adviser, settings: Serving
) -> None:
    """Add the routes that hold no data, and so need no key."""
    page = live_page(settings.tiles, settings.tiles_credit)
    page_for_driver = driver_page()

    @router.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page)

    @router.get("/driver", include_in_schema=False)
    async def driver() -> HTMLResponse:
        return HTMLResponse(page_for_driver)

    @router.get("/healthz")
    async def health() -> Health:
        """The process is alive."""
        return Health(status="ok")

    @router.get("/readyz")
    async def readiness() -> Health:
        """A model is loaded, and the service answers."""
        if adviser.log_fails:
            return Health(status="unlogged")
        if sharing.is_unshared(fleet):
            return Health(status="unshared")
        return Health(status="stale" if served.stale else "ok")
