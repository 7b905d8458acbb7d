"""The decisions about some inputs as the settings that would repeat them."""

import glob
import os
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from hailmap.reading.formats.table import title
from hailmap.reading.input_files import InputFile
from hailmap.reading.inputs import Inputs
from hailmap.reading.layout.by_name import ABSENT, JOB_ROLES, given_roles, named_roles
from hailmap.reading.layout.units import unit_name
from hailmap.reading.parse.vocabulary import UNITS_M, UNITS_S, plain
from hailmap.settings import Reading


@dataclass(frozen=True)
class Group:
    """Files that are read alike."""

    names: list[str]
    evidence: str
    known_as: str | None
    settings: dict[str, Any]
    remarks: tuple[str, ...]


def groups_of(inputs: Inputs, settings: Reading) -> list[Group]:
    groups: dict[object, Group] = {}
    for file in inputs.files:
        own, layout = settings.for_file(file.name), file.layout
        decided = _decided_settings(file, own)
        facts = layout.evidence, layout.known_as
        remarks = _remarks(file, own)
        key = *facts, *decided.items(), remarks
        groups.setdefault(key, Group([], *facts, decided, remarks)).names.append(file.name)
    return list(groups.values())


def _decided_settings(file: InputFile, settings: Reading) -> dict[str, Any]:
    layout = file.layout
    absent = [role for role, c in given_roles(file.table, settings.columns).items() if c == ABSENT]
    roles = dict.fromkeys(absent, ABSENT) | {
        role: _column_name(file, c) for role, c in layout.columns
    }
    decided = {
        "columns": ",".join(f"{role}={column}" for role, column in roles.items()),
        "datum": layout.datum,
        "occupied": settings.occupied,
        "vacant": settings.vacant,
        "booked": settings.booked,
        "off": settings.off,
        "street": layout.job_codes and layout.job_codes.street,
        "date_order": layout.date_order,
        "time_format": layout.time_format,
        "input_timezone": settings.input_timezone,
        "date": settings.date,
        "axis_order": layout.axis_order,
        "degree_scale": layout.degree_scale,
        "file_per_trip": layout.file_per_trip or None,
        "distance_unit": layout.distance_unit_m and unit_name(UNITS_M, layout.distance_unit_m),
        "duration_unit": layout.duration_unit_s and unit_name(UNITS_S, layout.duration_unit_s),
        "step_s": layout.step_s,
        "separator": layout.separator,
        "encoding": layout.encoding,
    }
    return {key: value for key, value in decided.items() if value is not None}


def _column_name(file: InputFile, column: str) -> str:
    """A column's name if `--columns` would find it by that, or else its position."""
    name = title(file.table, column)
    unique = [plain(one) for one in file.layout.header or ()].count(plain(name)) == 1
    return name if unique and name.isidentifier() and name != ABSENT else column


def _remarks(file: InputFile, settings: Reading) -> tuple[str, ...]:
    layout = file.layout
    driverless = "driver" not in layout.roles
    by_file = layout.kind == "fixes" and not layout.track_per_order
    job_column = named_roles(file.table, JOB_ROLES, given_roles(file.table, settings.columns))
    unused_jobs = not layout.job_codes and set(job_column.values()) - {ABSENT}
    remarks = {
        "no header": not layout.header,
        "each file is one driver": driverless and by_file,
        "no driver IDs": driverless and not by_file,
        "no end times": layout.kind == "trips" and not layout.has_end_time,
        "dates from the file names": layout.times[0].needs_day and not settings.date,
        "times in UTC, as the file says": layout.times[0].zone and not settings.input_timezone,
        "times named local, so their UTC mark is ignored": layout.times[0].false_utc,
        "job types not understood, so not used: see --street": unused_jobs,
        "decimal commas": layout.decimal == ",",
    }
    return tuple(remark for remark, holds in remarks.items() if holds)


def as_tables(groups: list[Group]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The settings that all groups share, and a `[[files]]` table for the rest of each."""
    shared = {
        key: value
        for key, value in groups[0].settings.items()
        if all(group.settings.get(key) == value for group in groups)
    }
    tables = []
    for group in groups:
        if own := {key: value for key, value in group.settings.items() if key not in shared}:
            others = [PurePath(name) for one in groups if one is not group for name in one.names]
            tables += [{"match": match} | own for match in _globs(group.names, others)]
    # The first table that fits wins, and 'a.csv' also fits 'old/a.csv'.
    return shared, sorted(tables, key=lambda table: -table["match"].count("/"))


def _globs(names: list[str], others: list[PurePath]) -> list[str]:
    """One glob that fits all `names` and no other file, or else one for each."""
    paths = [PurePath(name) for name in names]
    first = paths[0]
    start = os.path.commonprefix([path.name for path in paths]).rstrip("0123456789")  # noqa: RUF071
    name = f"{glob.escape(start)}*{glob.escape(first.suffix)}"
    if len(paths) == 1:
        name = glob.escape(first.name)
    folders = [glob.escape(part) for part in first.parent.parts]
    for depth in range(len(folders) + 1):
        match = PurePath(*folders[len(folders) - depth :], name).as_posix()
        if all(path.match(match) for path in paths) and not any(o.match(match) for o in others):
            return [match]
    if len(paths) == 1:
        return [glob.escape(first.as_posix())]
    return [match for one in names for match in _globs([one], others)]
