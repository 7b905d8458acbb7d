"""The routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from gzip import compress
from pathlib import Path
from threading import Event, Thread
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

import fastapi
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import TypeAdapter
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from hailmap.advice.answers import Advice
from hailmap.advice.dispatch import Dispatch
from hailmap.advice.model import Model
from hailmap.errors import InputError
from hailmap.geo.slots import slot_of
from hailmap.maps import layers
from hailmap.maps.page import live_page
from hailmap.service import metrics, problems, schemas
from hailmap.service.batching import Pool
from hailmap.service.guard import Guard
from hailmap.service.reload import Holder
from hailmap.settings import Serving

JSON = "application/json"
ADVICE = TypeAdapter(Advice)


class Direct(APIRoute):
    """One pydantic call reads the parameters several times as fast as FastAPI's own way does."""

    def get_route_handler(self) -> Any:
        return self.endpoint


def create_app(path: Path, settings: Serving) -> FastAPI:
    holder = Holder(path, settings.no_pickup)

    @asynccontextmanager
    async def watching(app: FastAPI) -> AsyncIterator[None]:
        stop = Event()
        Thread(target=holder.watch, args=[stop], daemon=True).start()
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
    _add_advice(app, holder)
    _add_map(app, holder, settings)
    _add_operation(app, holder)
    app.add_middleware(Guard, api_key=settings.api_key)
    if settings.cors:
        app.add_middleware(CORSMiddleware, settings.cors, ["GET", "POST"], ["Authorization"])
    if settings.api_key:
        spec = app.openapi()
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"key": []}]
    return app


def _add_advice(app: FastAPI, holder: Holder) -> None:
    pool, dispatch = Pool(), Dispatch()

    async def recommend(request: Request) -> Response:
        """Where one vacant cab should go."""
        asked = schemas.Single.model_validate(
            dict(parse_qsl(request.scope["query_string"].decode("latin-1")))
        )
        model, asking = holder.model, schemas.asking_of(asked)
        cab = model.cab(asked.lat, asked.lon, asked.time, asked.driver)
        if asked.spread:
            (advice,) = await run_in_threadpool(
                dispatch.advise, model, [cab], [asked.driver], asking
            )
        else:
            advice = await pool.advise(model, cab, asking)
        return Response(ADVICE.dump_json(advice), media_type=JSON)

    app.router.add_api_route(
        "/v1/recommendations",
        recommend,
        response_model=Advice,
        openapi_extra={"parameters": schemas.parameters(schemas.Single)},
        route_class_override=Direct,
    )
    # Routes are tried in order, and nearly every request is for this one.
    app.router.routes.insert(0, app.router.routes.pop())

    @app.post("/v1/recommendations", response_model=schemas.Answers)
    def recommend_many(batch: schemas.Batch, request: Request) -> Response:
        """Where each of many cabs should go. A query that cannot be answered gets a note."""
        model, asking, advice = holder.model, schemas.asking_of(batch), []
        if request.query_params:
            raise InputError("Put a batch's options in its JSON body, not in the URL.")
        if len(batch.queries) * asking.top > schemas.MAX_AREAS:
            raise InputError(f"Ask for at most {schemas.MAX_AREAS:,} areas: queries times top.")
        if cabs := [model.cab(q.lat, q.lon, q.time, q.driver, strict=False) for q in batch.queries]:
            drivers = [query.driver for query in batch.queries]
            advice = (
                dispatch.advise(model, cabs, drivers, asking)
                if batch.spread
                else model.advise(cabs, asking)
            )
        return Response(
            schemas.Answers.model_construct(answers=advice).model_dump_json(), media_type=JSON
        )


def _add_map(app: FastAPI, holder: Holder, settings: Serving) -> None:
    page = live_page(settings.tiles, settings.tiles_credit)

    @lru_cache(1)
    def drawn(model: Model) -> tuple[bytes, bytes]:
        data = to_json(layers.map_data(model))
        return data, compress(data, 5)

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/v1/map", include_in_schema=False)
    def map_data(request: Request) -> Response:
        packed = "gzip" in request.headers.get("accept-encoding", "")
        headers = {"Vary": "Accept-Encoding"} | ({"Content-Encoding": "gzip"} if packed else {})
        return Response(drawn(holder.model)[packed], headers=headers, media_type=JSON)

    @app.get("/v1/layers/{layer}", responses={200: {"content": {"application/geo+json": {}}}})
    def layer(
        layer: Literal["pickups", "wait", "trip_value"],
        when: Annotated[schemas.Moment, fastapi.Query()],
    ) -> Response:
        """GeoJSON: pick-ups an hour, the minutes to a fare once there, or a fare's takings."""
        model = holder.model
        if layer == "wait" and not model.waits:
            raise HTTPException(404, "The model's data shows no searches, so it knows no waits.")
        found = layers.geojson(model, layer, slot_of(when.hour, when.day == "weekend"))
        return Response(to_json(found), media_type="application/geo+json")


def _add_operation(app: FastAPI, holder: Holder) -> None:
    @app.get("/v1/model")
    async def facts() -> dict[str, Any]:
        """What the model was built from. `stale` is true while its file cannot be loaded."""
        return holder.model.summary() | {"stale": holder.stale}

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def readiness() -> dict[str, str]:
        """A model is loaded. It is `stale` if a newer file could not be."""
        return {"status": "stale" if holder.stale else "ok"}

    @app.get("/metrics", include_in_schema=False)
    def measured() -> Response:
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)
