"""Choosing the POI by which a driver would know a place."""

import numpy as np
import polars as pl
from polars import col
from scipy.spatial import KDTree

from hailmap.arrays import Floats
from hailmap.geo.distance import in_space
from hailmap.geo.grid import Grid
from hailmap.learning.streets import AND
from hailmap.reading.parse.positions import position
from hailmap.reading.poi_classes import CLASSES, listed_tags
from hailmap.reading.streets import readable

STATIONS = (
    r"(train|railway|metro|subway|rail)_stations?|railway=(station|halt)|ferry_terminal"
    r"|aeroway=(aerodrome|terminal)|stadium(_arena)?|15(01|02|03|05)\d\d"
)
AIRPORTS = r"airport(_terminal)?"
VENUES = (
    r"(bus|coach)_station|hospital|museum|theat(re|er)|cinema|casino|opera\w*|(night|dance_)club"
    r"|(music|concert|events)_venue|(convention|conference|exhibition|shopping)\w*_cent(er|re)"
    r"|mall|department_store|university|zoo|aquarium|1504\d\d"
)
"""Patterns for the end of a category, in the words of Overture, OpenStreetMap and Amap."""
SHOP_FRONTS = ("food", "shopping", "sport_leisure", "attractions", "transport")
STATION_M, HOTEL_M, VENUE_M, SHOP_M, OTHER_M = 170, 90, 70, 25, 10
"""From how far away each kind of POI names a place."""
AIRPORT_M = 150
"""Only away from crossings, as firms in town list themselves under the airport's name."""
WIDER = 4
"""A place without an address takes a landmark from this many times as far away."""
SETBACK_M = 25
"""Added to each POI's distance, so that among very near ones the kind decides."""
CHAIN_PLACES, CHAIN_GRID = 3, Grid(1000)
"""A name that is found in so many of this grid's cells is a chain's, and tells no place."""
ASIDE = r"\s+[-\u2013|]\s.*|\s*[(\uff08].*"
"""What follows a name, as in "Grand Hotel - Ballroom" or "Central (north exit)"."""
MAX_LETTERS = 50
"""A longer name is a description, which nobody says."""
KIND_WORD_SHARE, KIND_WORD_LIFT, KIND_WORD_POIS = 0.3, 20, 10
"""A word such as "station" marks a category of so many POIs, if this share of their names has it,
and that is this many times its share of all names."""


def landmarks(pois: pl.DataFrame, lat: Floats, lon: Floats, addresses: list[str]) -> list[str]:
    """The name of each position's landmark, or "".

    It is the POI within reach whose (`SETBACK_M` + distance) / reach is least.
    """
    pois = _specific(pois).with_columns(reach_m=_reach_m()).sort("name", "lat", "lon")
    pois = _without_doubtful_stations(pois)
    has_address = np.array(addresses) != ""
    at_crossing = np.array([AND in address for address in addresses])
    names, least = np.full(len(lat), "", object), np.full(len(lat), np.inf)
    for (reach_m,), alike in pois.group_by("reach_m", maintain_order=True):
        metres, nearest = KDTree(in_space(*position(alike))).query(in_space(lat, lon))
        cost = (SETBACK_M + metres) / reach_m
        # An address says more than an office on some upper floor does.
        with_address_m = reach_m if reach_m > OTHER_M else -1
        better = (cost < least) & (metres <= np.where(has_address, with_address_m, WIDER * reach_m))
        if reach_m == AIRPORT_M:
            better &= ~at_crossing
        names[better], least[better] = alike["name"].to_numpy()[nearest[better]], cost[better]
    return [readable(name) if " " in name else name for name in names]


def _reach_m() -> pl.Expr:
    category = col("category").str.to_lowercase().str.replace_all(" ", "_")
    category = category.str.replace_all(r"[^;]*name[^;=]*=[^;]*", "")

    def is_among(pattern: str) -> pl.Expr:
        return category.str.contains(rf"(^|[;|=_])({pattern})($|[;|])")

    return (
        pl.when(is_among(STATIONS))
        .then(STATION_M)
        .when(is_among(AIRPORTS))
        .then(AIRPORT_M)
        .when(col("kind") == CLASSES.index("lodging"))
        .then(HOTEL_M)
        .when(is_among(VENUES))
        .then(VENUE_M)
        .when(col("kind").is_in([CLASSES.index(name) for name in SHOP_FRONTS]))
        .then(SHOP_M)
        .otherwise(OTHER_M)
    )


def _specific(pois: pl.DataFrame) -> pl.DataFrame:
    """The POIs whose name is neither a chain's nor just a kind of place, as "Bus Stop" is."""
    kinds = pl.concat(
        [
            pois["category"].str.split(";").explode().str.replace(".*=.*", ""),
            pl.Series([value for _, value in listed_tags(None)]),
        ]
    )
    pois = pois.with_columns(col("name").str.replace(ASIDE, ""))
    pois = pois.filter(col("name").str.len_chars() <= MAX_LETTERS)
    pois = pois.with_columns(plain=_plain(col("name")), cell=CHAIN_GRID.locate(*position(pois)))
    is_kind = col("plain").is_in(pl.select(_plain(pl.lit(kinds))).to_series().unique().implode())
    is_chain = col("cell").n_unique().over("plain") >= CHAIN_PLACES
    return pois.filter(col("plain") != "", ~is_kind, ~is_chain)


def _without_doubtful_stations(pois: pl.DataFrame) -> pl.DataFrame:
    """Drop the stations whose name lacks the word that marks their category, in any language.

    Listings that anyone can add to file much else as a station.
    """
    word = col("name").str.to_lowercase().str.extract_all(r"\w+").list.unique()
    pois = pois.with_row_index().with_columns(alike=pl.len().over("category"))
    words = pois.select("index", "category", "alike", "reach_m", word=word).explode("word")
    words = words.with_columns(overall=pl.len().over("word") / pois.height)
    stations = words.filter(col("reach_m") == STATION_M, col("alike") >= KIND_WORD_POIS)
    share = pl.len().over("category", "word") / col("alike")
    marked = stations.filter(share >= KIND_WORD_SHARE, share >= KIND_WORD_LIFT * col("overall"))
    has_word = col("index").is_in(marked["index"].implode())
    needs_word = col("category").is_in(marked["category"].implode()).fill_null(False)
    return pois.filter(has_word | ~needs_word)


def _plain(text: pl.Expr) -> pl.Expr:
    """Small letters alone, so that "WALGREENS #1297" is "Walgreens"."""
    return text.str.to_lowercase().str.replace_all(r"#\s*\d+|[\W_]", "")
