"""Answering the requests that arrive together in one call, which shares NumPy's fixed costs."""

import asyncio

from hailmap.advice.answers import Advice
from hailmap.advice.model import Model, Query
from hailmap.fleet.state import FleetState
from hailmap.settings import Asking


class RequestBatcher:
    """Answers the queued requests together on the event loop's next turn, not waiting for more."""

    def __init__(self, fleet: FleetState) -> None:
        self._fleet = fleet
        self._waiting: dict[tuple[Model, Asking], list[tuple[Query, asyncio.Future[Advice]]]] = {}

    def advise(self, model: Model, query: Query, asking: Asking) -> asyncio.Future[Advice]:
        """Queue one cab's request, and return the advice to await."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer)
        future = loop.create_future()
        self._waiting.setdefault((model, asking), []).append((query, future))
        return future

    def _answer(self) -> None:
        """Make one call for each model and set of options. Cancelled requests are skipped."""
        waiting, self._waiting = self._waiting, {}
        for (model, asking), requests in waiting.items():
            queries, futures = zip(*requests, strict=True)
            try:
                for future, advice in zip(
                    futures, model.advise(queries, asking, self._fleet), strict=True
                ):
                    if not future.done():
                        future.set_result(advice)
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
