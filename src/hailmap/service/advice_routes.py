"""The routes that ask the model where cabs should go."""

import asyncio
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter

from hailmap.advice import model as models
from hailmap.advice.answers import Advice
from hailmap.advice.model import Model
from hailmap.advice.respond import ROUND_CABS, ModelPolicy
from hailmap.errors import InputError
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.service.adviser import Adviser
from hailmap.service.batching import FleetThread, RequestBatcher
from hailmap.service.problems import BAD_BODY, documented
from hailmap.service.reload import ServedModel
from hailmap.service.schemas import JSON, MAX_AREAS, Answers, Batch, Single, asking_of
from hailmap.settings import Asking

ADVICE = TypeAdapter(Advice)
BUSY_ROUND_CABS = 10
"""While single queries come in, a batch is planned so many cabs at a time."""


def add_advice_routes(
    router: APIRouter, served: ServedModel, fleet: FleetState, thread: FleetThread, adviser: Adviser
) -> None:
    """Add `/v1/recommendations`: GET for one cab, and POST for many."""

    def advise(queries: list[models.Query], model: Model, asking: Asking) -> list[bytes]:
        answers = adviser.advise(queries, model, asking, fleet)
        return [ADVICE.dump_json(advice) for advice in answers]

    singles = RequestBatcher[models.Query, bytes](thread, advise)
    one_round_at_a_time = asyncio.Lock()

    @router.get("/v1/recommendations", response_model=Advice, responses=documented(422))
    async def recommend(asked: Annotated[Single, Query()]) -> Response:
        """Where one vacant cab should go."""
        model = served.model
        query = model.checked_query(asked.lat, asked.lon, asked.time, asked.driver)
        return Response(await singles.result(query, model, asking_of(asked)), media_type=JSON)

    @router.post("/v1/recommendations", response_model=Answers, responses=BAD_BODY)
    async def recommend_many(batch: Batch, request: Request) -> Response:
        """Where each of many cabs should go. A query that cannot be answered gets a note."""
        model, asking = served.model, asking_of(batch)
        if request.query_params:
            raise InputError("Put a batch's options in its JSON body, not in the URL.")
        if len(batch.queries) * asking.top > MAX_AREAS:
            raise InputError(f"Ask for at most {MAX_AREAS:,} areas: queries times top.")
        singles_before = singles.requests
        queries, rounds = await thread.run(_in_rounds, batch, model, asking)
        answers: dict[int, bytes] = {}
        for waiting in rounds:
            while waiting:
                # However many batches there are, a single query waits for one round at most.
                async with one_round_at_a_time:
                    size = BUSY_ROUND_CABS if singles.requests > singles_before else len(waiting)
                    rows, waiting = waiting[:size], waiting[size:]
                    advice = await thread.run(advise, [queries[n] for n in rows], model, asking)
                answers.update(zip(rows, advice, strict=True))
        listed = b",".join(answers[row] for row in range(len(queries)))
        return Response(b'{"answers":[%b]}' % listed, media_type=JSON)


def _in_rounds(
    batch: Batch, model: Model, asking: Asking
) -> tuple[list[models.Query], list[list[int]]]:
    """Prepare a batch's queries, and split their rows into the rounds that the library plans."""
    queries = [model.query(q.lat, q.lon, q.time, q.driver) for q in batch.queries]
    rounds: list[list[int]] = []
    if queries and asking.spreads:
        columns = Queries(*map(np.array, zip(*queries, strict=True)))
        rounds = [rows.tolist() for rows in ModelPolicy(model, asking).rounds(columns)]
    # The rest are answered alone, or only get a note.
    rest = sorted(set(range(len(queries))).difference(*rounds))
    rounds += [rest[first : first + ROUND_CABS] for first in range(0, len(rest), ROUND_CABS)]
    return queries, rounds
