"""Work on the fleet's state: off the event loop, in order of arrival, and in batches.

One thread does it all. The state's lock may wait for other processes, which the event loop must
not. A lock is not fair, but this thread's queue is: a long job that is split up lets others in.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class FleetThread(ThreadPoolExecutor):
    """The one thread of a worker that uses the fleet's state."""

    def __init__(self) -> None:
        super().__init__(max_workers=1, thread_name_prefix="fleet")

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Call `job` when its turn comes."""
        return await asyncio.wrap_future(self.submit(job, *arguments))


class RequestBatcher(Generic[Item, Result]):
    """Handles the requests that are queued in one call, which shares NumPy's fixed costs.

    It never waits for more. `handle(items, *options)` returns a result for each item.
    """

    def __init__(self, thread: FleetThread, handle: Callable[..., Sequence[Result]]) -> None:
        self.requests = 0
        """How many there have been."""
        self._thread, self._handle = thread, handle
        self._waiting: deque[tuple[Item, tuple[Hashable, ...], Future[Result]]] = deque()
        self._has_turn = False

    async def result(self, item: Item, *options: Hashable) -> Result:
        """Queue one item, to be handled along with the others that have the same options."""
        self.requests += 1
        future: Future[Result] = Future()
        self._waiting.append((item, options, future))
        # With a turn for each item, later items would use the spare turns, ahead of other jobs.
        if not self._has_turn:
            self._has_turn = True
            self._thread.submit(self._handle_waiting)
        return await asyncio.wrap_future(future)

    def _handle_waiting(self) -> None:
        """Make one call for each set of options. Cancelled requests are skipped."""
        self._has_turn = False
        groups: dict[tuple[Hashable, ...], dict[Future[Result], Item]] = {}
        for _ in range(len(self._waiting)):
            item, options, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                groups.setdefault(options, {})[future] = item
        for options, requests in groups.items():
            try:
                results = self._handle(list(requests.values()), *options)
            except Exception as error:
                for future in requests:
                    future.set_exception(error)
            else:
                for future, result in zip(requests, results, strict=True):
                    future.set_result(result)
