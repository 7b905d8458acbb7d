"""Every choice that a user can make, declared once for the library, the commands and HTTP."""

import datetime
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any, Literal, Self, get_args

from hailmap.config import read_config
from hailmap.declaring import Checked, section
from hailmap.validation import Converted, as_text, declared, validated

File = Converted[str | None, os.PathLike[str]]
Date = Converted[str | None, datetime.date]
Names = Converted[tuple[str, ...] | None, Sequence[str]]
Codes = Converted[str | None, int | Sequence[str | int]]
Datum = Literal["wgs84", "gcj02", "bd09"]
Goal = Literal["wait", "earnings", "demand"]
DesignName = Literal["drivers", "switchback"]
Tariff = tuple[float, float, float]
"""A fare's base, and its price for each kilometre and each minute."""
GOALS = get_args(Goal)
DEMAND_RADIUS_M = 3000.0
NON_STOP_M_S = 15.0
NON_STOP_S = 150
"""A cab this fast over this short a vacant stretch has not stopped to change passengers."""
asking = section("What to ask for")
judging = section("What to judge")
trial = section("The trial")
serving = section("Address and access")
mapping = section("The map")
reading = section("Reading your files")
cleaning = section("Cleaning")
areas = section("Areas")
local = section("Fares, holidays and local rules")
training = section("Training")
running = section("Where the work is done")


def _datum(name: Any) -> str:
    """'GCJ-02' is 'gcj02'."""
    return re.sub(r"[\W_]", "", str(name)).lower()


def _items(given: Any) -> tuple[str, ...]:
    """The items of a list, or of a text with commas."""
    items = given if isinstance(given, list | tuple) else str(given).split(",")
    return tuple(filter(None, (str(item).strip() for item in items)))


def _job_types(given: Any) -> Any:
    """Job types as text. A file's name is refused, as it was meant for `--streets`."""
    text = as_text(given)
    if isinstance(text, str) and PurePath(text).suffix and os.path.exists(text):  # noqa: PTH110
        raise ValueError("a file")
    return text


def _table(given: Any) -> Any:
    """A path as text. A data frame stays as it is."""
    if isinstance(given, int | float | dict):
        raise ValueError("no table")
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _tariff(given: Any) -> Tariff:
    base, per_km, per_min = map(float, _items(given))
    if not (min(base, per_km, per_min) >= 0 and 0 < base + per_km + per_min < math.inf):
        raise ValueError("a price is negative, or all are zero")
    return base, per_km, per_min


class Options(Checked):
    """The base of all settings."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Make settings from a user's keywords, over those in the file that `config` names."""
        given = dict(options)
        config = given.pop("config", None)
        given = validated(given, cls)
        if config is None:
            return cls(**given)
        stored, tables = read_config(config, EVERY_COMMAND, Content)
        wanted = set(declared(cls))
        if issubclass(cls, Reading):
            given["files"] = tuple(
                tuple(item for item in table.items() if item[0] not in given) for table in tables
            )
        else:
            # The stored way to read the traces says nothing about a file of queries.
            wanted -= declared(Reading).keys() - declared(Polygons).keys()
        return cls(**{key: stored[key] for key in wanted & stored.keys()} | given)


class Format(Options):
    """How to read any table. Whatever is left empty is worked out from the file."""

    columns: Converted[str | None, Mapping[str, str | int]] = reading(
        None, "Roles of columns, by name or by position from 1: 'driver=cab,lat=3,lon=4'."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = reading(
        None, "The order of day and month in dates such as 01/02/2024."
    )
    time_format: str | None = reading(None, "A strftime pattern for the times.")
    input_timezone: str | None = reading(
        None, "The zone of times without an offset: UTC, or an IANA name. Default: the city's."
    )
    date: Date = reading(None, "The date of a file that has only times of day: 2024-05-17.")
    axis_order: Literal["lonlat", "latlon"] | None = reading(
        None, "The order of a position that is in one cell."
    )
    separator: str | None = reading(None, "The field separator of text files.")
    encoding: str | None = reading(None, "The encoding of text files.")

    def for_file(self, name: str) -> Self:
        """The settings for the file at a path. Only a fleet's files can have their own."""
        return self


class Content(Format):
    """How to read one file of fixes or trips."""

    occupied: Codes = reading(None, "All the status values that mean occupied: '1,3'.")
    vacant: Codes = reading(None, "All the status values that mean that a cab can be hailed.")
    booked: Codes = reading(None, "Status values that mean on the way to a job.")
    off: Codes = reading(None, "Status values that mean off duty, or on a break.")
    street: Codes = reading(
        None,
        "The job types that are street hails: '1,3'. All others are booked.",
        parse=_job_types,
        wanted="the job types of street hails, as in '1,3'. Files are for build --streets",
    )
    datum: Datum | None = reading(
        None, "The file's datum. Default: wgs84, or that of a known layout.", parse=_datum
    )
    degree_scale: float | None = reading(
        None, "What to divide coordinates by: 1e6 for micro-degrees.", (1, 1e12)
    )
    file_per_trip: bool = reading(False, "Each file holds the fixes of one trip.")
    distance_unit: str | None = reading(None, "The unit of trip distances: m, km or mi.")
    duration_unit: str | None = reading(None, "The unit of trip durations: s, min or h.")
    step_s: float | None = reading(None, "The time between a polyline's points.", (0.1, 3600))


class Polygons(Options):
    """How to read the files of zones, names, streets, stands and no-pick-up zones."""

    polygon_datum: Datum = reading(
        "wgs84", "The datum of zones, names, streets, stands and no-pick-up zones.", parse=_datum
    )


class Reading(Polygons, Content):
    """How to read a fleet's files."""

    query: str | None = reading(None, "The SELECT that gives the rows of a postgresql:// input.")
    timezone: str | None = reading(None, "The city's IANA time zone. Default: from its location.")
    zones: File = areas(None, "A vector file, such as GeoJSON, whose polygons are the areas.")
    zone_id: str | None = areas(None, "The property that holds a zone's ID.")
    # The [[files]] tables of a config file. It is no option of its own.
    files: tuple[tuple[tuple[str, Any], ...], ...] = ()

    def for_file(self, name: str) -> Self:
        """These settings under the first `[[files]]` table whose glob fits the end of a path."""
        for table in map(dict, self.files):
            if PurePath(name).match(table.pop("match")):
                return replace(self, **table)
        return self


class Cleaning(Options):
    """What counts as a fix, a trip and a search."""

    gap_s: int = cleaning(600, "A longer silence cuts a track.", (10, 86_400))
    max_speed_kmh: float = cleaning(200.0, "A faster move is a GPS fault.", (20, 2000))
    city_radius_m: float = cleaning(
        200_000.0, "Positions further from the middle of the data are rejected.", (1000, 2_000_000)
    )
    flicker_s: int = cleaning(45, "A shorter change of the meter flag is flicker.", (0, 600))
    min_trip_m: float = cleaning(
        100.0, "An occupied stretch that moves less is no trip.", (0, 5000)
    )
    max_trip_s: int = cleaning(10_800, "A longer trip is a meter left on.", (600, 86_400))
    max_search_s: int = cleaning(7200, "A longer vacant stretch is time off.", (600, 86_400))
    min_stay_s: int = cleaning(20, "Without a flag: a shorter stay is no pick-up.", (1, 3600))
    max_stay_s: int = cleaning(900, "Without a flag: a longer stay is parking.", (1, 86_400))
    trust_status: bool = cleaning(False, "Believe a status that looks inverted or stuck.")
    trust_gaps: bool = cleaning(False, "Take gaps as searches, though the trips look sampled.")

    @property
    def context_s(self) -> int:
        """A stretch and its neighbours lie within this time of its start."""
        return self.max_trip_s + self.max_search_s + self.gap_s


class Engine(Options):
    """Where the work is done."""

    engine: Literal["local", "spark"] = running("local", "Spark reads and cleans on a cluster.")
    master: str | None = running(None, "Spark's master URL. Default: Spark's own configuration.")
    temp_dir: File = running(None, "The folder for temporary files. Default: the system's.")


class AreaSize(Options):
    """How the city is divided."""

    cell_m: float = areas(300.0, "The side of a grid cell.", (50, 5000))
    h3: int | None = areas(None, "Use H3 hexagons of this resolution as the areas.", (5, 10))


class Classing(Options):
    """How POIs are read."""

    poi_classes: File = reading(None, "Your own table of POI categories and classes.")
    poi_columns: Converted[str | None, Mapping[str, str | int]] = reading(
        None, "The POIs' columns or properties: 'name=title,category=kind,lat=3,lon=4'."
    )
    poi_datum: Datum | None = reading(
        None, "The POIs' datum. Default: wgs84, or gcj02 for Amap.", parse=_datum
    )


class NoPickup(Polygons):
    """Where cabs may not pick up."""

    no_pickup: File = local(None, "A vector file of zones where pick-ups are forbidden.")


class WithContext(Options):
    """What else is known of each time, such as rain or an event."""

    context: Converted[Any, Any] = local(
        None,
        "A table of rain, events or the like, by time and perhaps by place.",
        parse=_table,
        wanted="a file or a data frame",
        compare=False,
    )


class Holidays(Options):
    """Which days are days off."""

    country: str | None = local(
        None, "Whose weekend and holidays count: 'US' or 'US-CA'. Default: from the positions."
    )


class Learning(WithContext, Holidays, NoPickup, AreaSize, Classing):
    """How the model is built."""

    days: int | None = training(None, "Learn from only the last so many days.", (1, 10_000))
    tariff: Converted[Tariff | None, str | Sequence[float]] = local(
        None,
        "Fares as 'base,per_km,per_min'. Default: recorded fares, else occupied minutes.",
        parse=_tariff,
        wanted="base, per km and per minute, as in 3.5,1.7,0.2",
    )
    stands: File = areas(None, "A vector file of stands: named entrances, and their holding areas.")
    names: File = areas(None, "A vector file of named polygons, to name areas by.")
    streets: File = areas(None, "Named streets, for addresses: an OSM .pbf or a vector file.")
    method: str = training("demand", "The scorer that forecasts demand, or your module:Name.")
    point_method: str = training("online_FM", "What ranks the points of an area.")
    point_radius_m: float = areas(40.0, "Pick-ups this near a point back it.", (10, 200))
    min_point_pickups: int = areas(5, "The pick-ups that must back a point.", (1, 10_000))
    min_cabs: int = areas(
        3, "The distinct cabs needed to show a place, so that it is nobody's door.", (1, 20)
    )
    embedding: int = training(16, "The length of an embedding.", (1, 256))
    hidden: int = training(16, "The width of the first deep layer; the second is half.", (2, 1024))
    max_epochs: int = training(20, "Training stops here at the latest.", (1, 1000))
    seed: int = training(0, "The same seed gives the same model.", (0, 2**31 - 1))
    device: Literal["cpu", "gpu"] = running("cpu", "Where to train. A GPU needs the gpu extra.")


class Extraction(Reading, Cleaning, Engine):
    """All settings on the way from files to trips."""


class Preparing(Extraction, AreaSize):
    """All settings of preparing days."""

    after_gap: bool = reading(False, "Go on after a day or more without data.")
    late_days: int = reading(
        7, "Take in rows that come up to so many days late. Their fixes are kept as long.", (0, 366)
    )


class Inspecting(Holidays, Classing, Extraction):
    """All settings of an inspection."""


class Settings(Learning, Extraction):
    """All settings of a build."""


class Judging(Settings):
    """How advice is judged."""

    cut: Date = judging(None, "The first day to judge on. Default: the last 40 % of days.")
    seeds: int = judging(3, "How often to repeat what is random.", (1, 100))

    @property
    def seed_range(self) -> range:
        """The seeds of the repeats."""
        return range(self.seed, self.seed + self.seeds)


class Replaying(Judging):
    """How policies are replayed."""

    feed: bool = judging(True, "Let policies see every cab's position, and not only the queries.")


class Evaluating(Judging):
    """Which of the paper's experiments to run."""

    experiments: Converted[tuple[str, ...], Sequence[str]] = judging(
        ("contexts", "methods", "points", "cells"), "The experiments, with commas.", parse=_items
    )
    methods: Names = judging(None, "Only these methods, with commas. Default: all.", parse=_items)


class Checking(Extraction):
    """Which days a model is compared with."""

    days: int | None = judging(None, "Compare with only the last so many days.", (1, 10_000))


class Assignment(Options):
    """How a trial assigns its arms."""

    design: DesignName = trial(
        "drivers", "Give advice to half of the drivers, or to all of them half of the time."
    )
    days: int | None = trial(None, "How long it runs. Default: as long as it takes.", (1, 728))
    seed: int | None = trial(
        None, "The same seed gives the same arms. Default: one nobody can guess.", (0, 2**63 - 1)
    )
    block_min: int = trial(120, "The length of a switchback's blocks.", (30, 720))
    margin_min: int = trial(20, "The start of each block that is not compared.", (0, 360))


class Planning(Assignment, Extraction):
    """All settings of planning a trial."""

    start: Date = trial(None, "The trial's first day: 2024-05-20. Required.")
    gain_pct: float = trial(3.0, "The cut in search minutes that it should see.", (0.1, 90))
    power: float = trial(0.8, "The chance of seeing that gain, if it is real.", (0.5, 0.99))

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """As for all settings, but a config file's `days` and `seed` are those of a build."""
        return super().of({"days": None, "seed": None, **options})


class Feeding(Reading):
    """How recorded fixes are played into a service."""

    speed: float = serving(60.0, "The recorded seconds that pass in one second.", (0.1, 1_000_000))
    ask: bool = serving(False, "Also ask for advice for each cab when it becomes vacant.")
    temp_dir: File = running(None, "The folder for temporary files. Default: the system's.")


class Asking(Options):
    """What a cab asks for."""

    goal: Goal | None = asking(
        None, "What to rank by. Default: wait where the data shows searches, else demand."
    )
    top: int = asking(5, "How many areas to name.", (1, 100))
    radius_m: float | None = asking(
        None, "How far away they may be. Default: as far as pays, or 3000 for demand.", (1, 50_000)
    )
    spread: bool | None = asking(
        None,
        "Count the advice already given, and remember this. Default: yes, but for --goal demand.",
    )
    query_datum: Datum = asking("wgs84", "The datum of the cab's position.", parse=_datum)
    answer_datum: Datum | None = asking(
        None, "The datum of the answer. Default: that of the query.", parse=_datum
    )

    @property
    def spreads(self) -> bool:
        """Whether other cabs count. Asking for `demand` by name is asking for a forecast."""
        return self.goal != "demand" if self.spread is None else self.spread

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """As for all settings, but keywords that come with every query are checked only once."""
        plain = all(isinstance(value, str | int | float | None) for value in options.values())
        if plain and "config" not in options:
            return cls._remembered(**options)
        return super().of(options)

    @classmethod
    @lru_cache(256)
    def _remembered(cls, /, **options: Any) -> Any:
        return super().of(options)


class AskingOne(Asking, WithContext):
    """What one cab asks the library for. No request to the service can name a file."""


class AskingMany(AskingOne, Format):
    """What a file of queries asks for, and how to read it."""


class Serving(WithContext, NoPickup):
    """How the service runs."""

    host: str = serving("127.0.0.1", "The address to bind to. Any but loopback needs an API key.")
    port: int = serving(8000, "The port to listen on.", (1, 65_535))
    workers: int = serving(1, "How many processes answer.", (1, 256))
    state: str | None = serving(
        None, "A redis:// URL where servers share the fleet's state. HAILMAP_STATE hides it."
    )
    state_name: str = serving("fleet", "Keeps this fleet apart from others on the same store.")
    api_key: str | None = serving(
        None, "The key that clients send. HAILMAP_API_KEY hides it from other users."
    )
    fleet_key: str | None = serving(
        None, "The key for sending fixes and listing cabs. HAILMAP_FLEET_KEY hides it too."
    )
    trial: str | None = serving(None, "A design from `trial plan`. Its controls get no advice.")
    log: str | None = serving(None, "A folder to log each answer in, with its driver and position.")
    traccar_status: str = serving(
        "occupied", "The attribute of Traccar's positions that holds the cab's status."
    )
    cors: Names = serving(
        None, "The origins whose pages may call the service, with commas.", parse=_items
    )
    tiles: str | None = mapping(None, "A tile URL with {z}, {x} and {y}, for the map's backdrop.")
    tiles_credit: str = mapping("", "The credit that those tiles require.")


EVERY_COMMAND = (Feeding, Evaluating, Replaying, Preparing, AskingMany, Serving)
"""Between them, these hold every key of a config file."""
