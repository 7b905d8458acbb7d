"""The routes that ask the model where cabs should go."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from hailmap.advice.answers import Advice
from hailmap.advice.dispatch import Dispatch
from hailmap.errors import InputError
from hailmap.service.batching import RequestBatcher
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import MAX_AREAS, Answers, Batch, Single, asking_of


def add_advice_routes(router: APIRouter, served: ServedModel) -> None:
    """Add `/v1/recommendations`: GET for one cab, and POST for many."""
    batcher, dispatch = RequestBatcher(), Dispatch()

    @router.get("/v1/recommendations")
    async def recommend(asked: Annotated[Single, Query()]) -> Advice:
        """Where one vacant cab should go."""
        model, asking = served.model, asking_of(asked)
        cab = model.cab(asked.lat, asked.lon, asked.time, asked.driver)
        if not asked.spread:
            return await batcher.advise(model, cab, asking)
        (advice,) = await run_in_threadpool(dispatch.advise, model, [cab], [asked.driver], asking)
        return advice

    @router.post("/v1/recommendations")
    def recommend_many(batch: Batch, request: Request) -> Answers:
        """Where each of many cabs should go. A query that cannot be answered gets a note."""
        model, asking = served.model, asking_of(batch)
        if request.query_params:
            raise InputError("Put a batch's options in its JSON body, not in the URL.")
        if len(batch.queries) * asking.top > MAX_AREAS:
            raise InputError(f"Ask for at most {MAX_AREAS:,} areas: queries times top.")
        if not batch.queries:
            return Answers(answers=[])
        cabs = [model.cab(q.lat, q.lon, q.time, q.driver, strict=False) for q in batch.queries]
        if batch.spread:
            drivers = [query.driver for query in batch.queries]
            return Answers(answers=dispatch.advise(model, cabs, drivers, asking))
        return Answers(answers=model.advise(cabs, asking))
