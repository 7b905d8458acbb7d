"""Running the extraction on this machine or on Spark."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hailmap.errors import InputError
from hailmap.progress import Progress
from hailmap.reading.formats.sources import Input
from hailmap.reading.inputs import Inputs, open_inputs
from hailmap.settings import Extraction
from hailmap.trips.engines.local import B, Digest, digest_locally
from hailmap.trips.tally import Tally


@dataclass(frozen=True)
class Job:
    """Inputs whose layouts are decided. `tally` fills as the job runs."""

    inputs: Inputs
    settings: Extraction
    tally: Tally
    engine: Callable[..., Iterator[Any]]

    def run(self, digest: Digest[B], progress: Progress) -> Iterator[B]:
        return self.engine(self.inputs, self.settings, digest, self.tally, progress)


def open_job(source: Input, settings: Extraction) -> Job:
    """A Spark DataFrame runs on its own session, whatever the engine."""
    if settings.engine not in ("local", "spark") or (
        settings.master and settings.engine == "local"
    ):
        raise InputError("Give --engine local, or --engine spark with or without --master URL.")
    engine: Callable[..., Iterator[Any]]
    if settings.engine == "spark" or hasattr(source, "sparkSession"):
        from hailmap.trips.engines.spark import open_on_spark

        inputs, engine = open_on_spark(source, settings)
    else:
        inputs, engine = open_inputs(source, settings), digest_locally
    return Job(inputs, settings, Tally(skipped=inputs.skipped, encodings=inputs.encodings), engine)
