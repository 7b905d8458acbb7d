"""Every choice that a user can make, defined once for the library and the command line."""

import datetime
from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any, Self, cast

from hailmap.config import read_config
from hailmap.errors import InputError

GOALS = ("wait", "earnings", "demand")


def setting(default: Any, about: str, within: tuple[float, float] | None = None) -> Any:
    """Declare a setting with its help text and, for a number, its allowed range."""
    return field(default=default, metadata={"about": about, "within": within})


@dataclass(frozen=True, kw_only=True)
class Checked:
    """Settings that refuse unknown names and numbers out of range."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value, within = getattr(self, item.name), item.metadata["within"]
            if within and value is not None and not within[0] <= value <= within[1]:
                raise InputError(
                    f"{item.name} is {value}: give a value from {within[0]:g} to {within[1]:g}."
                )

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """The options, over whatever the file named by `config` holds for these settings."""
        options = dict(options)
        config, known = options.pop("config", None), _types(cast(Any, cls))
        if unknown := sorted(options.keys() - known.keys()):
            raise InputError(
                f"Unknown setting {', '.join(unknown)}. The settings are {', '.join(known)}."
            )
        options = {name: _converted(name, value, known[name]) for name, value in options.items()}
        if config is None:
            return cls(**options)
        stored = read_config(config, _all_types(Checked), _types(Content))
        stored["files"] = tuple(
            tuple(item for item in table.items() if item[0] not in options)
            for table in stored["files"]
        )
        # The stored way to read the traces says nothing about a file of queries.
        wanted = (
            known.keys() | {"files"} if issubclass(cls, Reading) else known - _types(Reading).keys()
        )
        return cls(**{key: value for key, value in stored.items() if key in wanted} | options)


def _converted(name: str, value: Any, kind: Any) -> Any:
    """What Python would write for a setting that the command line takes as text."""
    if isinstance(value, kind):
        return value
    if isinstance("", kind):
        if isinstance(value, dict):
            value = [f"{key}={item}" for key, item in value.items()]
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        if isinstance(value, PurePath | datetime.date | Integral):
            return str(value)
    elif isinstance(value, Real) and isinstance(0.0, kind):
        return float(value)
    elif isinstance(value, Real) and isinstance(0, kind) and value % 1 == 0:
        return int(float(value))
    raise InputError(f"{name} is {value!r}: give {getattr(kind, '__name__', kind)}.")


@cache
def _types(kind: Any, /) -> dict[str, Any]:
    return {item.name: item.type for item in fields(kind) if item.metadata["about"]}


def _all_types(kind: type[Checked]) -> dict[str, Any]:
    below = (_all_types(one) for one in kind.__subclasses__())
    return _types(cast(Any, kind)) | {name: hint for types in below for name, hint in types.items()}


@dataclass(frozen=True, kw_only=True)
class Format(Checked):
    """How to read any table. Whatever is left empty is worked out from the file."""

    columns: str | None = setting(
        None, "Roles of columns, by name or by position from 1: 'driver=cab,lat=3,lon=4'."
    )
    date_order: str | None = setting(None, "'dmy', 'mdy' or 'ymd', for dates such as 01/02/2024.")
    time_format: str | None = setting(None, "A strftime pattern for the times.")
    date: str | None = setting(None, "The date of a file that has only times of day: 2024-05-17.")
    axis_order: str | None = setting(None, "'lonlat' or 'latlon', for a position in one cell.")
    separator: str | None = setting(None, "The field separator of text files.")
    encoding: str | None = setting(None, "The encoding of text files.")

    def for_file(self, name: str) -> Self:
        return self


@dataclass(frozen=True, kw_only=True)
class Content(Format):
    """How to read one file of fixes or trips."""

    occupied: str | None = setting(None, "The status values that mean occupied: '1,3'.")
    datum: str | None = setting(
        None, "The file's datum: wgs84, gcj02 or bd09. Default: wgs84, or that of a known layout."
    )
    distance_unit: str | None = setting(None, "The unit of trip distances: m, km or mi.")
    duration_unit: str | None = setting(None, "The unit of trip durations: s, min or h.")
    step_s: float | None = setting(None, "The time between a polyline's points.", (0.1, 3600))


@dataclass(frozen=True, kw_only=True)
class Reading(Content):
    """How to read a fleet's files."""

    timezone: str | None = setting(None, "The city's IANA time zone. Default: from its location.")
    zones: str | None = setting(None, "A GeoJSON file or shapefile whose polygons are the areas.")
    zone_id: str | None = setting(None, "The property that holds a zone's ID.")
    # The [[files]] tables of a config file. With no help text, it is no option.
    files: tuple[tuple[tuple[str, Any], ...], ...] = setting((), "")

    def for_file(self, name: str) -> Self:
        """These settings under the first `[[files]]` table whose glob fits the end of a path."""
        for table in map(dict, self.files):
            if PurePath(name).match(table.pop("match")):
                return replace(self, **table)
        return self


@dataclass(frozen=True, kw_only=True)
class Cleaning(Checked):
    """What counts as a fix, a trip and a search."""

    gap_s: int = setting(600, "A longer silence cuts a track.", (10, 86_400))
    max_speed_kmh: float = setting(200.0, "A faster move is a GPS fault.", (20, 2000))
    city_radius_m: float = setting(
        200_000.0, "Positions further from the middle of the data are rejected.", (1000, 2e6)
    )
    flicker_s: int = setting(45, "A shorter change of the meter flag is flicker.", (0, 600))
    min_trip_m: float = setting(100.0, "An occupied stretch that moves less is no trip.", (0, 5000))
    max_trip_s: int = setting(10_800, "A longer trip is a meter left on.", (600, 86_400))
    max_search_s: int = setting(7200, "A longer vacant stretch is time off.", (600, 86_400))
    min_stay_s: int = setting(20, "Without a flag: a shorter stay is no pick-up.", (1, 3600))
    max_stay_s: int = setting(900, "Without a flag: a longer stay is parking.", (1, 86_400))

    @property
    def context_s(self) -> int:
        """A stretch and its neighbours lie within this time of its start."""
        return self.max_trip_s + self.max_search_s + self.gap_s


@dataclass(frozen=True, kw_only=True)
class Running(Checked):
    """Where the work is done."""

    engine: str = setting("local", "local, or spark to read and clean on a cluster.")
    master: str | None = setting(None, "Spark's master URL. Default: Spark's own configuration.")
    temp_dir: str | None = setting(None, "The folder for temporary files. Default: the system's.")


@dataclass(frozen=True, kw_only=True)
class Gridding(Checked):
    """How the city is divided."""

    cell_m: float = setting(300.0, "The side of a grid cell.", (50, 5000))
    h3: int | None = setting(None, "Use H3 hexagons of this resolution as the areas.", (5, 10))


@dataclass(frozen=True, kw_only=True)
class Classing(Checked):
    """How POIs are read."""

    poi_classes: str | None = setting(None, "Your own table of POI categories and classes.")
    poi_datum: str | None = setting(None, "The POIs' datum. Default: wgs84, or gcj02 for Amap.")


@dataclass(frozen=True, kw_only=True)
class Learning(Classing, Gridding):
    """How the model is built."""

    days: int | None = setting(None, "Learn from only the last so many days.", (1, 10_000))
    country: str | None = setting(
        None, "Whose holidays count: 'US' or 'US-CA'. Default: from the time zone."
    )
    tariff: str | None = setting(
        None, "Fares as 'base,per_km,per_min'. Default: recorded fares, else occupied minutes."
    )
    no_pickup: str | None = setting(None, "A GeoJSON file of zones where pick-ups are forbidden.")
    names: str | None = setting(None, "A GeoJSON file of named polygons, to name areas by.")
    method: str = setting("demand", "What scores areas for `demand`, such as STC_DeepFM.")
    point_method: str = setting("FM", "What ranks the points of an area.")
    point_radius_m: float = setting(40.0, "Pick-ups this near a point back it.", (10, 200))
    min_point_pickups: int = setting(5, "The pick-ups that must back a point.", (1, 10_000))
    embedding: int = setting(16, "The length of an embedding.", (1, 256))
    hidden: int = setting(16, "The width of the first deep layer; the second is half.", (2, 1024))
    max_epochs: int = setting(20, "Training stops here at the latest.", (1, 1000))
    seed: int = setting(0, "The same seed gives the same model.", (0, 2**31 - 1))
    device: str = setting("cpu", "Where to train: cpu, or gpu with the extra of that name.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.device not in ("cpu", "gpu"):
            raise InputError(f"device is {self.device!r}: give cpu or gpu.")


@dataclass(frozen=True, kw_only=True)
class Extraction(Reading, Cleaning, Running):
    """All settings on the way from files to trips."""


@dataclass(frozen=True, kw_only=True)
class Preparing(Extraction, Gridding):
    """All settings of preparing days."""

    after_gap: bool = setting(False, "Go on after a day or more without data.")


@dataclass(frozen=True, kw_only=True)
class Inspecting(Extraction, Classing):
    """All settings of an inspection."""


@dataclass(frozen=True, kw_only=True)
class Settings(Extraction, Learning):
    """All settings of a build."""


@dataclass(frozen=True, kw_only=True)
class Judging(Settings):
    """How advice is judged."""

    cut: str | None = setting(None, "The first day to judge on. Default: the last 40 % of days.")
    seeds: int = setting(3, "How often to repeat what is random.", (1, 100))

    @property
    def seed_range(self) -> range:
        return range(self.seed, self.seed + self.seeds)


@dataclass(frozen=True, kw_only=True)
class Evaluating(Judging):
    """Which of the paper's experiments to run."""

    experiments: str = setting("contexts,methods,points,cells", "The experiments, with commas.")
    methods: str | None = setting(None, "Only these methods, with commas. Default: all.")


@dataclass(frozen=True, kw_only=True)
class Asking(Checked):
    """What a cab asks for."""

    goal: str | None = setting(
        None, "wait, earnings or demand. Default: wait where the data shows searches, else demand."
    )
    top: int = setting(5, "How many areas to name.", (1, 100))
    radius_m: float = setting(3000.0, "How far away they may be.", (1, 50_000))
    query_datum: str = setting("wgs84", "The datum of the cab's position: wgs84, gcj02 or bd09.")
    answer_datum: str | None = setting(None, "The datum of the answer. Default: that of the query.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.goal not in (None, *GOALS):
            raise InputError(f"goal is {self.goal!r}: give one of {', '.join(GOALS)}.")


@dataclass(frozen=True, kw_only=True)
class AskingMany(Asking, Format):
    """What a file of queries asks for, and how to read it."""

    spread: bool = setting(False, "Share the areas out among cabs that ask at about the same time.")


@dataclass(frozen=True, kw_only=True)
class Serving(Checked):
    """How the service runs."""

    host: str = setting("127.0.0.1", "The address to bind to. Any but loopback needs an API key.")
    port: int = setting(8000, "The port to listen on.", (1, 65_535))
    workers: int = setting(1, "How many processes answer.", (1, 256))
    api_key: str | None = setting(None, "Better set HAILMAP_API_KEY, which other users cannot see.")
    cors: str | None = setting(None, "The origins whose pages may call the service, with commas.")
    tiles: str | None = setting(None, "A tile URL with {z}, {x} and {y}, for the map's backdrop.")
    tiles_credit: str = setting("", "The credit that those tiles require.")
    no_pickup: str | None = setting(None, "A GeoJSON file of zones where pick-ups are forbidden.")
