"""Running the extraction on this machine or on Spark."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hailmap.errors import InputError
from hailmap.progress import Progress
from hailmap.reading.formats.sources import Input
from hailmap.reading.inputs import Inputs, open_inputs
from hailmap.settings import Extraction
from hailmap.trips.engines.local import B, Summarise, summarise_locally
from hailmap.trips.tally import Tally


@dataclass(frozen=True)
class Job:
    """Inputs whose layouts are decided. `tally` fills as the job runs."""

    inputs: Inputs
    settings: Extraction
    tally: Tally
    engine: Callable[..., Iterator[Any]]

    def run(self, summarise: Summarise[B], progress: Progress) -> Iterator[B]:
        """Find the trips and searches, and yield what `summarise` makes of each bucket."""
        return self.engine(self.inputs, self.settings, summarise, self.tally, progress)


def open_job(source: Input, settings: Extraction) -> Job:
    """Open the inputs and choose the engine. A Spark DataFrame runs on its own session."""
    if settings.engine not in ("local", "spark") or (
        settings.master and settings.engine == "local"
    ):
        raise InputError("Give --engine local, or --engine spark with or without --master URL.")
    engine: Callable[..., Iterator[Any]]
    if settings.engine == "spark" or hasattr(source, "sparkSession"):
        from hailmap.trips.engines.spark import open_on_spark

        inputs, engine = open_on_spark(source, settings)
    else:
        inputs, engine = open_inputs(source, settings), summarise_locally
    return Job(inputs, settings, Tally(skipped=inputs.skipped, encodings=inputs.encodings), engine)
