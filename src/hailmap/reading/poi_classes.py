"""From the categories of Overture, OpenStreetMap and Amap to the paper's twelve POI classes."""

from pathlib import Path

import polars as pl

from hailmap.config import read_toml
from hailmap.errors import InputError
from hailmap.reading.parse.positions import impossible_position

CLASSES = (
    "food",
    "shopping",
    "life_services",
    "sport_leisure",
    "health",
    "lodging",
    "attractions",
    "offices_housing",
    "science_culture",
    "transport",
    "finance",
    "public_facilities",
)
PACKAGED_TABLE = Path(__file__).with_suffix(".toml")
EXAMPLE = 'food = ["bakery", "*_restaurant"]'


def classified(pois: pl.DataFrame, table: str | None) -> pl.DataFrame:
    """The POIs that have a position, each with the number of its class as `kind`."""
    pois = pois.filter(~impossible_position(pl.col("lat"), pl.col("lon")))
    return pois.with_columns(kind=classify(pois["category"], table))


def classify(categories: pl.Series, table: str | None = None) -> pl.Series:
    """The index in `CLASSES` of each category, or null where no entry matches.

    `table` is the path of a file shaped like the packaged table, whose entries it overrides.
    """
    rules = pl.concat(map(_rules, _tables(table))).with_columns(
        precedence=pl.struct("table", "exact", "length").rle_id()
    )

    rows = categories.cast(pl.String).to_frame("category")
    parts = (
        rows.unique()
        .with_columns(part=pl.col("category").str.extract_all("[^;|]+"))
        .explode("part")
        # An OSM value may hold a ";" itself, and what follows that is no category.
        .filter(pl.col("part").str.contains("=") == pl.col("category").str.contains("="))
    )
    best = (
        parts.join(_matches(parts["part"].unique(), rules), on="part", maintain_order="left")
        .sort("precedence", maintain_order=True)
        .unique("category", keep="first")
    )
    return rows.join(best, on="category", how="left", maintain_order="left")["class"]


def listed_tags(table: str | None) -> list[tuple[str, str]]:
    """The key and value of each OpenStreetMap tag that has a class."""
    names = [name.lower() for path in _tables(table) for name, _ in _entries(path)]
    pairs = [name.partition("=")[::2] for name in names if "=" in name]
    return [(key.strip(), value.strip().replace(" ", "_")) for key, value in pairs]


def _tables(own: str | None) -> list[Path]:
    return [PACKAGED_TABLE] if own is None else [Path(own), PACKAGED_TABLE]


def _matches(parts: pl.Series, rules: pl.DataFrame) -> pl.DataFrame:
    """Every rule that each part matches, found in one Aho-Corasick pass over all the rules."""
    name = pl.col("name")
    text = pl.format("^{}$^{}$", name, name.str.replace_all("_", "", literal=True))
    return (
        parts.to_frame("part")
        .with_columns(name=_normal(pl.col("part")))
        .select(
            "part",
            kind=_kind(name),
            needle=text.str.extract_many(rules["needle"].unique().to_list(), overlapping=True),
        )
        .explode("needle")
        .join(rules, on=["kind", "needle"], maintain_order="left")
    )


def _rules(path: Path) -> pl.DataFrame:
    """A table's entries in order of precedence, each as the text to look for in "^name$"."""
    name = pl.col("name")
    exact = ~name.str.contains("*", literal=True)
    bare = name.str.strip_chars("*")
    anchored = pl.format("^{}$", name).str.replace_all(r"\^\*|\*\$", "")
    return (
        pl.DataFrame(_entries(path), {"name": pl.String, "class": pl.Int8}, orient="row")
        .with_columns(_normal(name))
        .select(
            "class",
            table=pl.lit(str(path)),
            exact=exact,
            length=pl.when(exact).then(0).otherwise(bare.str.len_chars()),
            kind=_kind(bare),
            needle=pl.when(exact).then(anchored.str.replace_all("_", "")).otherwise(anchored),
        )
        .sort("exact", "length", descending=True, maintain_order=True)
    )


def _entries(path: Path) -> list[tuple[str, int]]:
    table = read_toml(path, f"Give a TOML file with lines like {EXAMPLE}")
    entries = []
    for label, names in table.items():
        if label not in CLASSES:
            raise InputError(f"{path}: unknown class {label!r}. Use one of {', '.join(CLASSES)}.")
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise InputError(f"{path}: {label} is not a list of quoted names. Write {EXAMPLE}")
        for name in names:
            if not name.strip("* ") or "*" in name.strip("*"):
                raise InputError(
                    f"{path}: cannot use {name!r} in {label}. "
                    "Give a name, with * only at its start or end."
                )
        entries += [(name, CLASSES.index(label)) for name in names]
    return entries


def _normal(name: pl.Expr) -> pl.Expr:
    """Lower case, with one underscore between words."""
    return name.str.to_lowercase().str.replace_all(r"(?:[^\w=*]|_)+", "_").str.strip_chars("_")


def _kind(name: pl.Expr) -> pl.Expr:
    """Entries match only their own kind, or the tag "name=Sushi Bar" would match "*_bar"."""
    return (
        pl.when(name.str.contains("=", literal=True))
        .then(pl.lit("tag"))
        .when(name.str.contains(r"^\d+$"))
        .then(pl.lit("code"))
        .otherwise(pl.lit("words"))
    )
