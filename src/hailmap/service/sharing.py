"""Which fleet state a worker gets: its own, one for this machine, or one on a store."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from prometheus_client import Gauge

from hailmap.fleet.shared import SharedFleetState
from hailmap.fleet.state import FleetState
from hailmap.service.metrics import SHARED_FOLDER
from hailmap.settings import Serving

STATE_VARIABLE = "HAILMAP_STATE"
UNSHARED = Gauge(
    "hailmap_state_unshared",
    "1 while the shared fleet state is unavailable, and answers come from a worker's own memory.",
    multiprocess_mode="mostrecent",
)


def checked_state_url(settings: Serving) -> str | None:
    """The store's URL from the settings or the environment. An unreadable one is refused."""
    url = settings.state or os.environ.get(STATE_VARIABLE)
    if url:
        from hailmap.fleet.redis_log import client_for

        client_for(url).close()
    return url


def fleet_for(settings: Serving) -> FleetState:
    """Make a worker's fleet state. Each kind of log is imported only if it is used."""
    if settings.state:
        from hailmap.fleet.redis_log import RedisLog

        return SharedFleetState(RedisLog(settings.state, settings.state_name))
    if settings.workers > 1:
        from hailmap.fleet.file_log import FileLog

        return SharedFleetState(FileLog(Path(os.environ[SHARED_FOLDER])))
    return FleetState()


def following(fleet: FleetState) -> AbstractContextManager[None]:
    """Keep a shared state up to date during a block."""
    return fleet.following() if isinstance(fleet, SharedFleetState) else nullcontext()


def is_unshared(fleet: FleetState) -> bool:
    """Whether a state should be shared, and is not just now."""
    return isinstance(fleet, SharedFleetState) and not fleet.in_step
