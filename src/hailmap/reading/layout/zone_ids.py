"""The user's zones, and which of their properties is the ID."""

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.zones import Zones
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.parse.values import as_text, as_zone, most
from hailmap.reading.parse.vocabulary import plain
from hailmap.settings import Reading

FEATURE_NUMBER = "#"


def read_zones(
    settings: Reading, zone_columns: dict[Table, str]
) -> tuple[Zones | None, str | None]:
    """The zones and their ID property. `zone_columns` are the tables' columns of zone IDs."""
    first = next(iter(zone_columns.items()), None)
    if settings.zones is None:
        if first:
            raise InputError(
                f"{first[0].name}: {label(*first)} holds zone IDs, and there are no coordinates. "
                "Give the zones' polygons with --zones FILE."
            )
        return None, None
    from hailmap.geo.shapes import read_polygons

    shapes, values = read_polygons(settings.zones, settings.polygon_datum)
    if not len(shapes):
        raise InputError(f"{settings.zones}: holds no polygon. Give --zones a file that does.")
    properties = {name: as_text(pl.Series(v.tolist(), strict=False)) for name, v in values.items()}
    properties[FEATURE_NUMBER] = as_text(pl.int_range(1, len(shapes) + 1, eager=True))
    name = settings.zone_id or (
        _matching(properties, *first, settings.zones) if first else _first_unique(properties)
    )
    if name not in properties or properties[name].has_nulls():
        raise InputError(
            f"{settings.zones}: not every feature has a property {name!r}. "
            f"Give --zone-id one of {', '.join(properties)}."
        )
    return Zones.of(properties[name].to_list(), shapes), name


def _first_unique(properties: dict[str, pl.Series]) -> str:
    """The first property that differs in every feature, other than decimals such as areas."""
    return next(
        name
        for name, ids in properties.items()
        if ids.drop_nulls().n_unique() == len(ids) and not ids.str.contains(r"^-?\d+\.\d").any()
    )


def _matching(properties: dict[str, pl.Series], table: Table, column: str, path: str) -> str:
    """The property whose values are the IDs in a column."""
    used = as_zone(table.sample[column])
    names = [name for name in properties if name != FEATURE_NUMBER]
    fitting = [name for name in names if most(used.is_in(as_zone(properties[name]).implode()))]
    # 'PULocationID' means 'LocationID', though a column of row numbers may fit as well.
    named_alike = [
        n for n in fitting if len(plain(n)) > 2 and plain(n) in plain(title(table, column))
    ]
    best = named_alike or fitting
    if not best or any(not properties[name].equals(properties[best[0]]) for name in best):
        raise InputError(
            f"{table.name}: cannot tell which property of {path} holds the IDs in "
            f"{label(table, column)}. Give --zone-id one of {', '.join(best or properties)}."
        )
    return best[0]
