"""Answering the service's queries: a trial's controls get no advice, and answers are logged."""

import logging
from collections.abc import Sequence

import numpy as np

from hailmap.advice.answers import Advice
from hailmap.advice.model import Model, Query
from hailmap.advice.notes import is_answerable
from hailmap.errors import InputError
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.datums import to_wgs84
from hailmap.service import metrics
from hailmap.settings import Asking, Serving
from hailmap.trial.design import Design
from hailmap.trial.log import Arm, Entry, LogWriter

CONTROL_NOTE = "Your fleet is running a trial, and there is no advice for now. Drive as usual."
NO_DRIVER_NOTE = "Your fleet is running a trial, so advice needs your driver ID."
CONTROL_ASK_AGAIN_MIN = 5.0
error_log = logging.getLogger("uvicorn.error")


class Adviser:
    """Asks a model on behalf of the service, under the settings' trial and log, if any.

    Raises:
        InputError: The trial does not fit the model or the log, or the log cannot be written.
    """

    def __init__(self, settings: Serving, timezone: str) -> None:
        self._design = Design.load(settings.trial) if settings.trial else None
        if self._design and self._design.timezone != timezone:
            raise InputError(
                f"{settings.trial} is a trial in {self._design.timezone}, and the model is of "
                f"{timezone}. Plan the trial from the model's data, with the same --timezone."
            )
        self._log = LogWriter(settings.log, self._design) if settings.log else None
        self.log_fails = False
        """Whether the latest answers could not be logged."""

    def advise(
        self, queries: Sequence[Query], model: Model, asking: Asking, fleet: FleetState
    ) -> list[Advice]:
        """Answer each query. Those that get no advice never reach the model or the fleet state."""
        if not (self._design or self._log):
            return model.advise(queries, asking, fleet)
        is_look = asking.spread is False
        lat, lon, time, driver = zip(*queries, strict=True)
        asked = Queries(np.array(lat), np.array(lon), np.array(time), np.array(driver, object))
        arms, notes = self._assign(asked, is_look)
        advised = [query for query, note in zip(queries, notes, strict=True) if not note]
        advice = iter(model.advise(advised, asking, fleet) if advised else [])
        answers = [
            Advice([], [note], CONTROL_ASK_AGAIN_MIN) if note else next(advice) for note in notes
        ]
        if self._log and not is_look:
            self._write(self._log, _entries(asked, arms, answers, model.id, asking))
        return answers

    def _assign(self, asked: Queries, is_look: bool) -> tuple[list[Arm | None], list[str | None]]:
        """Each query's arm, and the note that it gets in place of advice. Either may be None."""
        arms: list[Arm | None] = [None] * len(asked.time)
        notes: list[str | None] = [None] * len(asked.time)
        if not (design := self._design):
            return arms, notes
        during = (design.start_s <= asked.time) & (asked.time < design.stop_s)
        in_trial = during & is_answerable(asked)
        has_driver = asked.driver.astype(bool)
        if is_look:
            in_trial &= has_driver
        elif design.design == "drivers":
            for row in np.flatnonzero(in_trial & ~has_driver):
                notes[row] = NO_DRIVER_NOTE
            in_trial &= has_driver
        rows = np.flatnonzero(in_trial)
        is_advised = design.is_advised(asked.driver[rows], asked.time[rows])
        for row, advised in zip(rows, is_advised, strict=True):
            arms[row] = "advice" if advised else "control"
            notes[row] = None if advised else CONTROL_NOTE
        return arms, notes

    def _write(self, log: LogWriter, entries: list[Entry]) -> None:
        """Log some answers. A failure is counted and reported, and does not stop the advice."""
        if not entries:
            return
        try:
            log.append(entries)
        except OSError as error:
            if not self.log_fails:
                error_log.error("Answers are not being logged: %s", error)
            self.log_fails = True
        else:
            self.log_fails = False
        metrics.LOGGED.labels("failed" if self.log_fails else "ok").inc(len(entries))


def _entries(
    asked: Queries, arms: list[Arm | None], answers: list[Advice], model_id: str, asking: Asking
) -> list[Entry]:
    """The log's entries for the queries that have a position and a time."""
    lat, lon = to_wgs84(asked.lat, asked.lon, asking.query_datum)
    ends = np.full((len(answers), 2), np.nan)
    for row, advice in enumerate(answers):
        if advice.areas:
            end = advice.areas[0].route[-1]
            ends[row] = end.lat, end.lon
    answer_datum = asking.answer_datum or asking.query_datum
    target_lat, target_lon = to_wgs84(ends[:, 0], ends[:, 1], answer_datum)
    entries = []
    for row in np.flatnonzero(is_answerable(asked)).tolist():
        advice = answers[row]
        entry = Entry(
            advice_id=advice.advice_id,
            time=asked.time.item(row),
            driver=asked.driver[row] or None,
            arm=arms[row],
            model=model_id,
            lat=lat.item(row),
            lon=lon.item(row),
        )
        if advice.areas:
            first = advice.areas[0]
            entry = entry._replace(
                target_lat=target_lat.item(row),
                target_lon=target_lon.item(row),
                wait_min=first.wait_min,
                wait_low_min=first.wait_low_min,
                wait_high_min=first.wait_high_min,
            )
        entries.append(entry)
    return entries
