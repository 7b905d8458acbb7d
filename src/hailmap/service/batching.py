"""Answering the requests that arrive together in one call, which shares NumPy's fixed costs."""

import asyncio

from hailmap.advice.answers import Advice, Cab
from hailmap.advice.model import Model
from hailmap.settings import Asking


class RequestBatcher:
    """Answers the queued requests together on the event loop's next turn, not waiting for more."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[Model, Asking], list[tuple[Cab, asyncio.Future[Advice]]]] = {}

    def advise(self, model: Model, cab: Cab, asking: Asking) -> asyncio.Future[Advice]:
        """Queue one cab's request, and return the advice to await."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer)
        future = loop.create_future()
        self._waiting.setdefault((model, asking), []).append((cab, future))
        return future

    def _answer(self) -> None:
        """Make one call for each model and set of options. Cancelled requests are skipped."""
        waiting, self._waiting = self._waiting, {}
        for (model, asking), requests in waiting.items():
            cabs, futures = zip(*requests, strict=True)
            try:
                for future, advice in zip(futures, model.advise(cabs, asking), strict=True):
                    if not future.done():
                        future.set_result(advice)
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
