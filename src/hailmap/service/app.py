"""Putting the service together, and the routes for those who run it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import HTMLResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST

from hailmap.fleet.state import FleetState
from hailmap.maps.page import live_page
from hailmap.service import metrics, problems, sharing
from hailmap.service.advice_routes import add_advice_routes
from hailmap.service.map_routes import add_map_routes
from hailmap.service.reload import ServedModel
from hailmap.service.security import BodyLimit, LoopbackOnly, key_check
from hailmap.settings import Serving

GZIP_FROM_BYTES = 2**16
"""The map's data and large batches are compressed. One cab's answer is not worth the time."""


def create_app(path: Path, settings: Serving) -> FastAPI:
    """Make the application that serves the model file at `path`, and follows its changes."""
    served = ServedModel(path, settings.no_pickup)
    fleet = sharing.fleet_for(settings)  # One for all models, so a new model forgets no cab.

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
        responses=problems.documented(401, 404, 413, 422),
        swagger_ui_parameters={"validatorUrl": None},
    )
    problems.install(app)

    private = APIRouter(dependencies=[key_check(settings.api_key)] if settings.api_key else [])
    add_advice_routes(private, served, fleet)
    add_map_routes(private, served)
    _add_monitoring_routes(private, served, fleet)
    app.include_router(private)
    _add_public_routes(app.router, served, fleet, settings)

    # The last one added is the first that a request meets.
    app.add_middleware(GZipMiddleware, GZIP_FROM_BYTES, compresslevel=1)
    app.add_middleware(BodyLimit)
    if not settings.api_key:
        app.add_middleware(LoopbackOnly)
    app.add_middleware(metrics.RequestTimer)
    if settings.cors:
        app.add_middleware(CORSMiddleware, settings.cors, ["GET", "POST"], ["Authorization"])
    return app


def _add_monitoring_routes(router: APIRouter, served: ServedModel, fleet: FleetState) -> None:
    @router.get("/v1/model")
    async def facts() -> dict[str, Any]:
        """What the model was built from. `stale` is true while its file cannot be loaded."""
        return served.model.summary() | {"stale": served.stale}

    @router.get("/metrics", include_in_schema=False)
    def measured() -> Response:
        sharing.UNSHARED.set(sharing.is_unshared(fleet))
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


def _add_public_routes(
    router: APIRouter, served: ServedModel, fleet: FleetState, settings: Serving
) -> None:
    """Add the routes that hold no data, and so need no key."""
    page = live_page(settings.tiles, settings.tiles_credit)

    @router.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page)

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @router.get("/readyz")
    async def readiness() -> dict[str, str]:
        """A model is loaded. It is `stale` if a newer file could not be.

        It is `unshared` while the shared fleet state is unavailable, and answers come from memory.
        """
        if sharing.is_unshared(fleet):
            return {"status": "unshared"}
        return {"status": "stale" if served.stale else "ok"}
