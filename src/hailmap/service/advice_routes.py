"""The routes that ask the model where cabs should go."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from hailmap.advice.answers import Advice
from hailmap.errors import InputError
from hailmap.fleet.state import FleetState
from hailmap.service.batching import RequestBatcher
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import MAX_AREAS, Answers, Batch, Single, asking_of


def add_advice_routes(router: APIRouter, served: ServedModel, fleet: FleetState) -> None:
    """Add `/v1/recommendations`: GET for one cab, and POST for many."""
    batcher = RequestBatcher(fleet)

    @router.get("/v1/recommendations")
    async def recommend(asked: Annotated[Single, Query()]) -> Advice:
        """Where one vacant cab should go."""
        model = served.model
        query = model.checked_query(asked.lat, asked.lon, asked.time, asked.driver)
        return await batcher.advise(model, query, asking_of(asked))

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
        queries = [model.query(q.lat, q.lon, q.time, q.driver) for q in batch.queries]
        return Answers(answers=model.advise(queries, asking, fleet))
