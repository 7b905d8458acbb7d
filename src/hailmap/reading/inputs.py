"""Open a fleet's files, and stream them as fixes and trip records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.timezones import checked_timezone, timezone_at
from hailmap.geo.zones import Zones
from hailmap.progress import Progress, silent
from hailmap.reading.conversion import as_fixes, as_trip_records, in_schema
from hailmap.reading.formats.database import open_databases, split_databases
from hailmap.reading.formats.open_table import nothing_usable, open_tables
from hailmap.reading.formats.sources import Input
from hailmap.reading.formats.table import NO_POSITIONS
from hailmap.reading.input_files import InputFile, cell_batches
from hailmap.reading.layout.by_value import median_degrees
from hailmap.reading.layout.decide import decide_layouts
from hailmap.reading.layout.time_columns import check_utc_marks
from hailmap.reading.parse import daylight_saving
from hailmap.reading.parse.positions import on_the_globe
from hailmap.settings import Reading

STAGE = "Reading"
LOCATING_FILES = 5


@dataclass(frozen=True)
class Inputs:
    """A fleet's files, ready to be read. `skipped` says why each other file was left out."""

    timezone: str
    files: list[InputFile]
    skipped: dict[str, str]
    rows_estimate: int
    zones: Zones | None = None
    zone_id: str | None = None

    @property
    def name(self) -> str:
        more = len(self.files) - 1
        return self.files[0].name + (f" and {more:,} more" if more else "")

    @property
    def encodings(self) -> Counter[str]:
        """How many text files are read in each encoding other than UTF-8."""
        used = (file.layout.encoding for file in self.files)
        return Counter(name for name in used if name and name != "utf-8")

    def batches(
        self, progress: Progress = silent, only: Iterable[int] | None = None
    ) -> Iterator[pl.DataFrame]:
        """A row for every line of data, in WGS-84, in one of the `schemas`.

        Rows keep their order, but fixes in a repeated hour of local time come last. `only`
        picks files by their number.
        """
        done = 0
        repeats: dict[str, list[pl.DataFrame]] = {}
        numbers = range(len(self.files)) if only is None else only
        for layout, cells in cell_batches(self.files, numbers):
            if layout.kind == "trips":
                yield as_trip_records(cells, self.files, self.zones, self.timezone)
            else:
                fixes = as_fixes(cells, self.files, self.zones, self.timezone)
                fixes, repeated = daylight_saving.set_aside_repeats(fixes)
                if repeated.height:
                    repeats.setdefault(layout.evidence, []).append(repeated)
                if fixes.height:
                    yield in_schema(fixes, layout.evidence)
            done += cells.height
            progress(STAGE, done, max(self.rows_estimate, done + 1))
        for evidence, parts in repeats.items():
            settled = daylight_saving.settle_repeats(pl.concat(parts, how="diagonal"))
            yield in_schema(settled, evidence)
        progress(STAGE, done, done)


def open_inputs(inputs: Input, settings: Reading) -> Inputs:
    """Decide how to read each file, mostly from its first rows."""
    urls, others = split_databases(inputs)
    tables, skipped = open_tables(others, settings)
    tables += open_databases(urls, settings.query, getattr(settings, "temp_dir", None))
    layouts, zones, zone_id = decide_layouts(tables, settings)
    skipped |= {table.name: NO_POSITIONS for table in tables if table not in layouts}
    if not layouts:
        raise nothing_usable(skipped, "fixes or trips")
    files = [InputFile(table.name, layout, table) for table, layout in layouts.items()]
    timezone = checked_timezone(settings.timezone) if settings.timezone else _timezone(files, zones)
    for file in files:
        for time in file.layout.times:
            check_utc_marks(file.table, time, timezone)
    rows = sum(table.rows_estimate for table in layouts)
    return Inputs(timezone, files, skipped, rows, zones, zone_id)


def _timezone(files: list[InputFile], zones: Zones | None) -> str:
    """The time zone at the median position."""
    for rows in _samples(files, zones):
        lat, lon = median_degrees(rows["lat"]), median_degrees(rows["lon"])
        if lat and lon and pl.select(on_the_globe(pl.lit(lat), pl.lit(lon))).item():
            return timezone_at(lat, lon)
    raise InputError(
        f"{files[0].name}: no row has a usable position. Check the export, or give --columns."
    )


def _samples(files: list[InputFile], zones: Zones | None) -> Iterator[pl.DataFrame]:
    """Positions from the tops of some files, and then, if more are asked for, from all rows."""

    def positions(file: InputFile, rows: pl.DataFrame) -> pl.DataFrame:
        found = file.layout.positions(rows, zones)
        prefix = "start_" if file.layout.kind == "trips" else ""
        return pl.DataFrame({name: found[prefix + name] for name in ("lat", "lon")})

    some_files = files[:: max(len(files) // LOCATING_FILES, 1)]
    yield pl.concat(positions(file, file.table.sample) for file in some_files)
    yield from (positions(file, chunk) for file in files for chunk in file.chunks())
