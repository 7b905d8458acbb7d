import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from hailmap.service.batching import FleetThread, RequestBatcher


def test_a_later_query_does_not_overtake_waiting_fixes():
    done, may_start, started, may_end = [], Event(), Event(), Event()

    def handle(items):
        started.set()
        may_end.wait()
        done.append(items)
        return items

    async def send(thread):
        batcher = RequestBatcher(thread, handle)
        thread.submit(may_start.wait)
        early = asyncio.gather(batcher.result("a"), batcher.result("b"))
        await asyncio.sleep(0)
        thread.submit(done.append, "fixes")
        may_start.set()
        started.wait()
        late = asyncio.create_task(batcher.result("c"))
        await asyncio.sleep(0)
        may_end.set()
        await asyncio.gather(early, late)

    # The browser's event loop may be running on the main thread.
    with FleetThread() as thread, ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, send(thread)).result()
    assert done == [["a", "b"], "fixes", ["c"]]
