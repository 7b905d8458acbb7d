"""The model being served, which follows its file."""

import logging
import time
from pathlib import Path
from threading import Event

import numpy as np

from hailmap.advice.model import Model, load
from hailmap.errors import InputError
from hailmap.fleet.state import FleetState
from hailmap.planning.compiled import INTERPRETED_WORK
from hailmap.service import metrics
from hailmap.settings import Asking, Serving

POLL_S = 0.25
log = logging.getLogger("uvicorn.error")


def busiest_position(model: Model) -> tuple[float, float]:
    """The latitude and longitude of the advisable area with the most pick-ups."""
    busiest = np.argmax(model.counts.pickups.sum(0) * model.advisable)
    lats, lons = model.areas.centres
    return float(lats[busiest]), float(lons[busiest])


def age_s(model: Model) -> int:
    """The seconds since the last pick-up that a model learned from."""
    return round(time.time() - model.last_pickup_s)


class ServedModel:
    """Holds the current `model`, and replaces it when its file or the context's changes."""

    def __init__(self, path: Path, rules: Serving) -> None:
        self._path, self._rules = path, rules
        self._context = None if rules.context is None else Path(rules.context)
        self._seen = self._versions()
        self.model = self._load()
        self.stale = False
        """Whether the file has changed to one that could not be loaded."""

    def watch(self, stop: Event) -> None:
        """Reload after each change until `stop` is set. If that fails, keep the old model."""
        while not stop.wait(POLL_S):
            if (version := self._versions()) == self._seen:
                continue
            self._seen = version
            try:
                self.model, self.stale = self._load(), False
                log.info("Serving the new model in %s", self._path)
            except InputError as error:
                self.stale = True
                log.warning("Still serving the previous model. %s", error)
            metrics.RELOADS.labels("failed" if self.stale else "ok").inc()
            metrics.STALE.set(self.stale)

    def _versions(self) -> list[tuple[int, ...] | None]:
        return [self._file_version(path) for path in (self._path, self._context) if path]

    @staticmethod
    def _file_version(path: Path) -> tuple[int, ...] | None:
        """Values that change whenever the file does, or None if it is gone."""
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _load(self) -> Model:
        model = load(self._path)
        if self._rules.no_pickup:
            model = model.forbidding(self._rules.no_pickup, self._rules.polygon_datum)
        if self._context:
            model = model.with_context(self._context)
        # The first answers fill caches and compile the planner, which no request should wait for.
        lat, lon = busiest_position(model)
        queries = [model.query(lat, lon, None, None)] * (INTERPRETED_WORK + 1)
        model.advise(queries, Asking(), FleetState())
        return model
