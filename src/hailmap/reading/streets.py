"""Read named streets from an OpenStreetMap file, or from the lines of any vector file."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from hailmap.arrays import Bools
from hailmap.errors import InputError
from hailmap.geo.datums import WGS84
from hailmap.geo.shapes import Shapes, read_lines
from hailmap.reading.parse.names import words_of

MAJOR_CLASSES = {"motorway", "trunk", "primary", "secondary"}
ROAD_CLASSES = {
    *MAJOR_CLASSES,
    *("tertiary", "residential", "unclassified", "living_street", "pedestrian", "service", "road"),
}
"""OpenStreetMap's classes of road, which Overture's follow. Paths and tracks are left out."""
CLASS_PROPERTIES = ("highway", "fclass", "class")
OFF_THE_GROUND = ("bridge", "tunnel")
UNSET = {"", "no", "f", "false", "0", "0.0", "nan"}
NAME_WORDS = re.compile(r"name|nom|naam|street|stra(ss|ß)e|calle|名")
NO_KERB = re.compile(
    r"(?i)\b(ramp|freeway|fwy|motorway|expressway|expy|interstate|i-\d+|tunnel|tunl|viaduct"
    r"|flyover|(north|south|east|west)bound|autobahn|autoroute|autopista|autostrada)\b"
    r"|高速|高架|匝道|隧道|立交"
)
"""Words in the name of a road where no cab can stop."""
NO_NAME = re.compile(r"(?i)(unnamed|unknown|no name)\b|\W*$")


class Streets(NamedTuple):
    """Stretches of named streets. Each field has a value for each stretch."""

    lines: Any
    """Shapely lines."""
    names: np.ndarray
    has_kerb: Bools
    """False for freeways, ramps, bridges and tunnels."""
    major: Bools
    """All false if the file has no classes of road."""

    def where(self, rows: Any) -> "Streets":
        """Some of the stretches."""
        return Streets(*(values[rows] for values in self))


def read_streets(path: str | os.PathLike[str], datum: str = WGS84) -> Streets:
    """Read the named streets of a file, in WGS-84. `datum` is that of a vector file."""
    if not Path(path).exists():
        raise InputError(
            f"{path}: no such file. Name an OpenStreetMap or vector file of streets. "
            "The job types of street hails are for --street."
        )
    is_osm = {".pbf", ".osm"} & set(Path(Path(path).name.lower()).suffixes[-2:])
    shapes, properties = _osm_roads(path) if is_osm else read_lines(path, datum)
    texts = {
        key.lower(): np.array([" ".join(str(value or "").split()) for value in values], object)
        for key, values in properties.items()
        if values.dtype == object or key.lower() in OFF_THE_GROUND
    }
    names = _names(texts, path)
    classes = _classes(texts) or ["road"] * len(names)

    has_kerb = np.array([not NO_KERB.search(name) for name in names], bool)
    has_kerb &= np.array([one != "motorway" and "_link" not in one for one in classes], bool)
    for key in texts.keys() & OFF_THE_GROUND:
        has_kerb &= np.array([value.lower() in UNSET for value in texts[key]], bool)
    major = np.array([one in MAJOR_CLASSES for one in classes], bool)
    wanted = [
        one.removesuffix("_link") in ROAD_CLASSES and not NO_NAME.match(name)
        for one, name in zip(classes, names, strict=True)
    ]
    if not any(wanted):
        raise InputError(f"{path}: no street in it has a name. Give a file of named streets.")

    shown = np.array([readable(name) for name in names], object)
    streets = Streets(shapes, shown, has_kerb, major).where(np.array(wanted))
    parts, row = shapely.get_parts(streets.lines, return_index=True)
    is_line = shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING
    return streets.where(row)._replace(lines=parts).where(is_line)


def readable(name: str) -> str:
    """A name in capitals as people write it: "05TH ST" is "5th St". Any other stays as it is.

    So do Greek and Turkish names, whose capitals do not say which small letter they stand for.
    """
    if not all(letter.isupper() for letter in name if letter.isalpha()):
        return name
    if re.search("[\u0130\u0370-\u03ff]", name):
        return name
    return re.sub(r"\w+(?:['\u2019]S\b)?", lambda word: _readable_word(word[0]), name)


def _readable_word(word: str) -> str:
    if re.fullmatch(r"\d+(ST|ND|RD|TH)", word):
        return word.lstrip("0").lower()
    # Road numbers, Roman numerals and quarters of the compass are written in capitals.
    if re.fullmatch(r".*\d.*|X{0,3}(IX|IV|V?I{0,3})|[NS][EW]|US", word):
        return word
    if word.startswith("MC"):
        return "Mc" + word[2:].capitalize()
    return word.capitalize()


def _names(texts: dict[str, np.ndarray], path: str | os.PathLike[str]) -> np.ndarray:
    """The property `name`, or else the most varied text, best one that is called a name."""

    def likelihood(key: str) -> tuple[bool, bool, int]:
        wordy = {text for text in texts[key] if re.search(r"[^\W\d_]{2}", text)}
        is_id = "id" in words_of(key)
        called_name = bool(wordy and NAME_WORDS.search(key) and not is_id)
        return key == "name", called_name, 0 if is_id else len(wordy)

    keys = [key for key in texts if key not in (*CLASS_PROPERTIES, *OFF_THE_GROUND)]
    best = max(keys, key=likelihood, default=None)
    if best is None or not any(likelihood(best)):
        raise InputError(f"{path}: its lines have no names. Give each the property `name`.")
    return texts[best]


def _classes(texts: dict[str, np.ndarray]) -> list[str]:
    """Each line's class of road, or none if the file does not class them as OpenStreetMap does."""
    for key in CLASS_PROPERTIES:
        if key in texts and ROAD_CLASSES.intersection(texts[key]):
            return texts[key].tolist()
    return []


def _osm_roads(path: str | os.PathLike[str]) -> Shapes:
    """The named ways that are highways, as far as the file holds their nodes."""
    import osmium

    lines = []
    tags: dict[str, list[str | None]] = {key: [] for key in ("name", "highway", *OFF_THE_GROUND)}
    try:
        ways: Any = osmium.FileProcessor(Path(path).absolute()).with_locations()
        ways.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
        ways.with_filter(osmium.filter.KeyFilter("highway"))
        for way in ways.with_filter(osmium.filter.KeyFilter("name")):
            corners = [(node.lon, node.lat) for node in way.nodes if node.location.valid()]
            if len(corners) > 1:
                lines.append(shapely.LineString(corners))
                for key, values in tags.items():
                    values.append(way.tags.get(key))
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Download it again.") from error
    return Shapes(np.array(lines, object), {key: np.array(tags[key], object) for key in tags})
