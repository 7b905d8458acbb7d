"""Dealing rows into buckets of drivers on disk, so that memory follows the bucket."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from hailmap.errors import InputError
from hailmap.ingest.cleaning import clean_fixes, clean_trips, possible
from hailmap.ingest.extent import Census, Extent
from hailmap.ingest.inputs import Inputs
from hailmap.ingest.orders import from_orders
from hailmap.ingest.stays import from_stays
from hailmap.ingest.stretches import Bucket, from_fixes, from_trips
from hailmap.ingest.tally import Tally, account
from hailmap.progress import Progress
from hailmap.settings import Cleaning

BUCKET_ROWS = 1_500_000


def extract(rows: pl.DataFrame, extent: Extent, settings: Cleaning, tally: Tally) -> Bucket:
    """Clean and cut all the fixes, or all the trip records, of some drivers."""
    evidence = evidence_in(rows)
    tally.evidence.add(evidence)
    if evidence == "records":
        return from_trips(clean_trips(rows, extent, settings, tally), extent, settings)
    fixes = clean_fixes(rows, extent, settings, tally)
    if evidence == "stay":
        return from_stays(fixes, settings, tally)
    if evidence == "order" and extent.only_orders:
        return from_orders(fixes, extent, settings, tally)
    return from_fixes(fixes, settings, tally)


def evidence_in(rows: pl.DataFrame) -> str:
    signs = {"start_time": "records", "occupied": "flag", "order": "order"}
    return next((name for column, name in signs.items() if column in rows.columns), "stay")


def buckets(
    inputs: Inputs, settings: Cleaning, tally: Tally, progress: Progress
) -> Iterator[Bucket]:
    """Read all inputs, then yield their drivers bucket by bucket. `tally` counts the rows."""
    tally.skipped = inputs.skipped
    count = max(1, math.ceil(inputs.rows_estimate / BUCKET_ROWS))
    census = Census()
    with TemporaryDirectory(prefix="hailmap-") as folder:
        sizes: dict[Path, list[int]] = defaultdict(list)
        for batch in inputs.batches(progress):
            tally.rows += batch.height
            ends = [""] if "time" in batch.columns else ["start_", "end_"]
            batch = possible(batch, ends, tally)
            census.add(batch, ends[0])
            dealt = batch.with_columns(bucket=pl.col("driver").hash() % count)
            for (bucket,), rows in dealt.partition_by(
                "bucket", as_dict=True, include_key=False
            ).items():
                path = Path(folder, f"{evidence_in(batch)}-{bucket}")
                blob = rows.write_ipc(None).getbuffer()
                with path.open("ab") as file:
                    sizes[path].append(file.write(blob))
        if not sizes:
            raise nothing_left(inputs, tally)
        extent = census.extent()
        for done, path in enumerate(sorted(sizes), 1):
            with path.open("rb") as file:
                rows = pl.concat(pl.read_ipc(file.read(size)) for size in sizes[path])
            path.unlink()
            yield extract(rows.rechunk(), extent, settings, tally)
            progress("Finding trips", done, len(sizes))


def nothing_left(inputs: Inputs, tally: Tally) -> InputError:
    more = f" and {len(inputs.files) - 1} more" if len(inputs.files) > 1 else ""
    return InputError(
        f"{inputs.files[0].name}{more}: no trips found ({'; '.join(account(tally.summary()))}). "
        "Give data that shows both ends of some trips, or set --columns or --occupied if the "
        "file was misread."
    )
