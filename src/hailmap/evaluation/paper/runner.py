"""Running the experiments two at a time, and turning their outcomes into rows."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hailmap.arrays import Ints
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import over_seeds
from hailmap.evaluation.paper import methods, next_pickup, point_accuracy
from hailmap.evaluation.paper.methods import PAPER, POINT_REFERENCE, usual_name, variants
from hailmap.evaluation.paper.pipeline import Judged, Pipeline, once
from hailmap.evaluation.paper.point_accuracy import CELLS_M, FINE_CELL_M
from hailmap.evaluation.paper.random_split import Triples
from hailmap.features.city import City
from hailmap.learning.build import SIDE_BY_SIDE_TRIPS
from hailmap.models.checks import fitted, needs_a_cab
from hailmap.models.registry import scorer_named
from hailmap.progress import Progress
from hailmap.settings import Evaluating

Row = dict[str, Any]
Step = tuple[str, str]
"""An experiment and a method."""


class Runner:
    """Runs experiments once a seed, and keeps the splits and outcomes that they share."""

    def __init__(self, city: City, holdout: Holdout | None, settings: Evaluating) -> None:
        self.city, self.settings = city, settings
        self.triples = once(lambda seed: Triples.of(city.task, seed))
        self.errors: dict[str, list[Row]] = {}
        """Each method's results under the paper's protocol."""
        self.later = Later(holdout, settings) if holdout else None

    def run(self, plan: list[Step], progress: Progress) -> dict[Step, list[Row]]:
        """The result rows of each step. It has none if the data lacks what it needs."""
        of_areas = (usual_name(method) for name, method in plan if name in ("contexts", "methods"))
        scorers = list(dict.fromkeys(of_areas))
        jobs = self.later.jobs(plan, scorers) if self.later else []
        jobs += [partial(self._find_errors, method) for method in scorers]
        pool = ThreadPoolExecutor(2 if len(self.city.task.pickups) < SIDE_BY_SIDE_TRIPS else 1)
        try:
            for done, job in enumerate(as_completed(map(pool.submit, jobs)), 1):
                job.result()
                progress("Evaluating", done, len(jobs))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return {step: list(self._rows(*step)) for step in plan}

    def tuned(self) -> dict[str, dict[str, list[Row]]]:
        """For areas and for points, the values that each method chose before the cut, by fit."""
        chosen: dict[str, dict[str, list[Row]]] = {}
        if self.later:
            for (places, method), values in sorted(self.later.pipeline.tuned.items()):
                chosen.setdefault(places, {})[method] = values
        return chosen

    def query_tables(self) -> dict[str, pl.DataFrame]:
        return self.later.query_tables() if self.later else {}

    def _rows(self, experiment: str, method: str) -> Iterator[Row]:
        step = {"experiment": experiment, "method": method}
        if experiment in ("contexts", "methods"):
            yield from (step | row for row in self.errors[usual_name(method)])
        if self.later:
            step |= {"protocol": self.later.holdout.protocol, "slice": "all"}
            yield from (step | row for row in self.later.rows(experiment, method))

    def _find_errors(self, method: str) -> None:
        """The paper's protocol. Its triples have no cab, so it skips methods that need one."""
        self.errors[method] = []
        if self._needs_a_cab(method):
            return
        runs: list[Row] = []
        for seed in self.settings.seed_range:
            settings = replace(self.settings, seed=seed)
            runs += self.triples(seed).results(scorer_named(method), settings)
        self.errors[method] = over_seeds(pl.DataFrame(runs))

    def _needs_a_cab(self, method: str) -> bool:
        if method in methods.BUILT_IN:
            return method in methods.NEED_A_CAB
        task = self.triples(self.settings.seed).known
        return needs_a_cab(fitted(scorer_named(method), task, self.settings), task)


class Later:
    """Our protocol's outcome for each query after the cut, by the name of its row."""

    def __init__(self, holdout: Holdout, settings: Evaluating) -> None:
        self.holdout, self.settings = holdout, settings
        self.pipeline = Pipeline(holdout, settings)
        self.ranks: dict[str, Ints] = {}
        """Seeds x queries."""
        self.points: dict[str, Judged] = {}
        self.cells: dict[int, Judged] = {}

    def jobs(self, plan: list[Step], of_areas: list[str]) -> list[Callable[[], None]]:
        """The work of a plan, in parts that can run side by side."""
        jobs: list[Callable[[], None]] = [partial(self._rank, method) for method in of_areas]
        if self.holdout.earlier.has_points:
            jobs += [partial(self._judge_points, one) for name, one in plan if name == "points"]
            if ("cells", PAPER) in plan:
                jobs += [partial(self._judge_cells, cell_m) for cell_m in (*CELLS_M, FINE_CELL_M)]
        return jobs

    def _rank(self, method: str) -> None:
        scorers = self.pipeline.scorers("areas", method)
        for name, feed in variants(method).items():
            ranks = [next_pickup.true_ranks(scorer, self.holdout, feed) for scorer in scorers]
            self.ranks[name] = np.broadcast_to(ranks, (self.settings.seeds, len(ranks[0])))

    def _judge_points(self, method: str) -> None:
        for name, feed in variants(method).items():
            self.points[name] = self.pipeline.judged(method, feed)

    def _judge_cells(self, cell_m: int) -> None:
        regridded = point_accuracy.regridded(self.holdout, cell_m)
        pipeline = (
            self.pipeline if regridded is self.holdout else Pipeline(regridded, self.settings)
        )
        method = None if cell_m == FINE_CELL_M else self.settings.point_method
        self.cells[cell_m] = pipeline.judged(method, True)

    def rows(self, experiment: str, method: str) -> Iterator[Row]:
        """The result rows, once all jobs are done, so that none disturbs the timing."""
        if experiment == "cells":
            for cell_m in sorted(self.cells, key=lambda size: (size == FINE_CELL_M, size)):
                kind = "grid alone" if cell_m == FINE_CELL_M else "areas, then points"
                for row in self._accuracy(self.cells[cell_m]):
                    yield {"method": f"{cell_m} m {kind}", **row}
            return
        results = self._point_rows if experiment == "points" else self._area_rows
        for name in variants(method):
            yield from ({"method": name, **row} for row in results(usual_name(name)))

    def _area_rows(self, name: str) -> Iterator[Row]:
        rank = self.ranks[name]
        yield from next_pickup.ranking_results(rank, self.holdout)
        if name != PAPER and PAPER in self.ranks:
            yield from next_pickup.ranking_differences(rank, self.ranks[PAPER], PAPER, self.holdout)

    def _point_rows(self, name: str) -> Iterator[Row]:
        if name not in self.points:
            return
        yield from self._accuracy(self.points[name])
        if name != POINT_REFERENCE and (reference := self.points.get(POINT_REFERENCE)):
            yield from point_accuracy.accuracy_differences(
                self.points[name].misses, reference.misses, POINT_REFERENCE, self.pipeline.asked
            )

    def _accuracy(self, judged: Judged) -> Iterator[Row]:
        asked = self.pipeline.asked
        yield from point_accuracy.accuracy_results(judged.misses, asked)
        time_ms = point_accuracy.query_ms(judged.model, asked.queries, judged.top)
        yield {"metric": "query_ms", "value": time_ms}

    def query_tables(self) -> dict[str, pl.DataFrame]:
        """A row for each query and seed: the ranks of its area, and the misses of its points."""
        ranks = {name: self.ranks[name].astype(np.int32) for name in sorted(self.ranks)}
        misses = {
            f"{name}: {part}_m": metres.astype(np.float32)
            for name in sorted(self.points)
            for part, metres in self.points[name].misses._asdict().items()
        }
        tables = {}
        if ranks:
            tables["area_ranks"] = self._by_query(np.arange(self.holdout.searches.height), ranks)
        if misses:
            tables["point_misses"] = self._by_query(self.pipeline.asked.number, misses)
        return tables

    def _by_query(self, number: Ints, columns: dict[str, np.ndarray]) -> pl.DataFrame:
        """Lay out arrays of seeds x queries, beside what identifies each query."""
        queries = self.holdout.searches[number].select(
            query=pl.Series(number),
            driver=pl.col("driver").cast(pl.String),
            time=pl.from_epoch("start_time").dt.replace_time_zone("UTC"),
        )
        seeds = pl.DataFrame({"seed": self.settings.seed_range})
        rows = seeds.join(queries, how="cross", maintain_order="left_right")
        return rows.hstack(pl.DataFrame({name: values.ravel() for name, values in columns.items()}))
