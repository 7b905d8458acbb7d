"""The Spark engine. Executors read the files and run the local engine's functions.

Spark only shuffles opaque blobs, so both engines give the same trips by construction. Counts travel
as rows rather than in accumulators, which would count a retried task twice.
"""

import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import polars as pl
import pyarrow as pa

from hailmap.errors import InputError
from hailmap.progress import Progress
from hailmap.reading.formats.database import database_name, split_databases
from hailmap.reading.formats.derived import with_rows
from hailmap.reading.formats.table import SAMPLE_ROWS
from hailmap.reading.inputs import Inputs, open_inputs
from hailmap.settings import Extraction
from hailmap.trips.engines.local import B, Summarise, summarise_bucket
from hailmap.trips.engines.partition import Part, bucket_count, partition, screen, temporary_store
from hailmap.trips.extent import ExtentCounter
from hailmap.trips.tally import Tally

PARTS = "key string, rows long, blob binary"
COUNTS = "counts"
TASK_ROWS = 2_000_000
REMOTE = "SPARK_REMOTE"
"""Spark's own variable for the URL of a Spark Connect server."""
CONNECT_TASKS = 200
"""Spark Connect does not tell how many cores it has. This is Spark's default for a shuffle."""


def open_on_spark(source: Any, settings: Extraction) -> tuple[Inputs, Callable[..., Iterator[Any]]]:
    """Decide how to read files or a Spark DataFrame, and give the engine that reads them."""
    if not find_spec("pyspark"):
        raise InputError("The Spark engine needs its extra: pip install '.[spark]' in the project.")
    if hasattr(source, "sparkSession"):
        with _reporting_failure():
            sample = pl.DataFrame(source.limit(100 * SAMPLE_ROWS).toArrow())
            rows = source.count()
        return replace(open_inputs(sample, settings), rows_estimate=rows), partial(_run, source)
    if urls := split_databases(source)[0]:
        raise InputError(
            f"{database_name(urls[0])}: only the local engine reads a database. Drop --engine "
            "and --master, or in Python pass the DataFrame of spark.read.jdbc."
        )
    if settings.master and (settings.master.startswith("sc://") or REMOTE in os.environ):
        raise InputError(f"For Spark Connect, put its sc:// URL in {REMOTE}, and drop --master.")
    return open_inputs(source, settings), partial(_run, None)


def _run(
    frame: Any,
    inputs: Inputs,
    settings: Extraction,
    summarise: Summarise[B],
    tally: Tally,
    progress: Progress,
) -> Iterator[B]:
    with _reporting_failure(), ExitStack() as stack:
        session = _session(settings, stack) if frame is None else frame.sparkSession
        progress("Reading on Spark", 0, 1)
        parts = _parts(session, frame, inputs).persist()
        stack.callback(parts.unpersist)
        counter = ExtentCounter()
        for row in parts.where(parts.key == COUNTS).toLocalIterator():
            if isinstance(counts := pickle.loads(row.blob), InputError):
                raise counts
            tally.add(counts[0])
            counter.merge(counts[1])
        progress("Reading on Spark", 1, 1)
        if not counter.hours:
            return
        work = partial(
            summarise_bucket, extent=counter.extent(), settings=settings, summarise=summarise
        )

        def finish(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            with temporary_store(None) as store:
                store.add(Part(**row) for batch in batches for row in batch.to_pylist())
                yield _batch(Part("", 0, pickle.dumps(work(store, *store.rows))))

        # Spark's default of 200 tasks would be mostly empty, or far too few.
        buckets = parts.where(parts.key != COUNTS).repartition(
            2 * bucket_count(inputs.rows_estimate), "key"
        )
        results = buckets.groupBy("key").applyInArrow(finish, PARTS).persist()
        stack.callback(results.unpersist)
        count = results.count()
        for done, row in enumerate(results.toLocalIterator(), 1):
            found, counted = pickle.loads(row.blob)
            tally.add(counted)
            yield from found
            progress("Finding trips on Spark", done, count)


@contextmanager
def _reporting_failure() -> Iterator[None]:
    """Turn Spark's error into an `InputError` that gives its innermost cause."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as error:
        causes = [
            line for line in str(error).splitlines() if "Error" in line or "Exception" in line
        ]
        raise InputError(
            f"Spark failed ({(causes or [str(error)])[-1].strip()[:400]}). Check --master, "
            "that Java is 17 or later, and that every executor has this hailmap and sees the input."
        ) from error


def _session(settings: Extraction, stack: ExitStack) -> Any:
    """The session that is active, or else one that ends with `stack`."""
    from pyspark.sql import SparkSession

    if active := SparkSession.getActiveSession():
        return active
    if REMOTE in os.environ:
        return _connected(stack)
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later, such as Debian's openjdk-17-jre-headless.")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.appName("hailmap").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false").config(
        "spark.log.level", "ERROR"
    )
    if settings.temp_dir:
        builder = builder.config("spark.local.dir", settings.temp_dir)
    return stack.enter_context(
        (builder.master(settings.master) if settings.master else builder).getOrCreate()
    )


def _connected(stack: ExitStack) -> Any:
    """A Spark Connect session whose server answers."""
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.client.retries import DefaultPolicy

    session: Any = SparkSession.builder.getOrCreate()
    stack.callback(session.stop)
    # By default, the client tries a wrong address for ten minutes without a word.
    session.client.set_retry_policies([])
    try:
        _ = session.version
    except PySparkException as error:
        cause = " ".join(str(error).split())[:400]
        raise InputError(f"Cannot reach Spark Connect ({cause}). Check {REMOTE}.") from None
    session.client.set_retry_policies([DefaultPolicy()])
    return session


def _parts(session: Any, frame: Any, inputs: Inputs) -> Any:
    """A Spark DataFrame of `PARTS`: the buckets' rows, and each task's counts or error."""
    count = bucket_count(inputs.rows_estimate)

    def to_parts(batches: Iterator[pl.DataFrame]) -> Iterator[pa.RecordBatch]:
        tally, counter = Tally(), ExtentCounter()
        try:
            yield from map(_batch, partition(screen(batches, tally, counter), count))
            yield _batch(Part(COUNTS, 0, pickle.dumps((tally, counter))))
        except InputError as error:
            yield _batch(Part(COUNTS, 0, pickle.dumps(error)))

    if frame is not None:

        def read_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
            (file,) = inputs.files
            for batch in filter(len, batches):
                table = with_rows(file.table, pl.DataFrame(batch).lazy())
                yield from replace(inputs, files=[replace(file, table=table)]).batches()

        return frame.mapInArrow(lambda batches: to_parts(read_rows(batches)), PARTS)

    files = len(inputs.files)
    classic = hasattr(session, "sparkContext")
    parallelism = session.sparkContext.defaultParallelism if classic else CONNECT_TASKS
    tasks = min(files, max(parallelism, inputs.rows_estimate // TASK_ROWS))

    def read_files(batches: Iterator[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
        return inputs.batches(
            only=[number for batch in batches for number in batch["id"].to_pylist()]
        )

    return session.range(files, numPartitions=tasks).mapInArrow(
        lambda batches: to_parts(read_files(batches)), PARTS
    )


def _batch(part: Part) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([part._asdict()])
