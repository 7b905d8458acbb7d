import tomllib
from collections import Counter

import polars as pl
import pytest

from hailmap.errors import InputError
from hailmap.reading.poi_classes import CLASSES, PACKAGED_TABLE, classify


def labels(categories, table=None):
    indices = classify(pl.Series(categories, dtype=pl.String), table and str(table))
    return [None if index is None else CLASSES[index] for index in indices]


EXAMPLES = {
    "thai_restaurant": "food",
    "shoe_store": "shopping",
    "coffee_shop": "food",
    "tire_shop": "life_services",
    "medical_school": "science_culture",
    "  Coffee  SHOP ": "food",
    "BubbleTea": "food",
    "Restaurant": "food",
    "name=Sushi Bar;shop=books": "shopping",
    "shop=hairdresser": "life_services",
    "leisure=pitch;amenity=school": "science_culture",
    "amenity=bank;amenity=cafe": "finance",
    "amenity=cafe;amenity=bank": "food",
    "name=Sushi Bar;note=closed;hotel": None,
    "050100": "food",
    "990000|160100|050100": "finance",
    "190301": None,
    "10 things": None,
    "": None,
    None: None,
}


def test_every_kind_of_category_keeps_its_row():
    assert labels([*EXAMPLES] * 2) == [*EXAMPLES.values()] * 2


@pytest.mark.parametrize("categories", [[], [None], ["unheard of"]])
def test_nothing_to_classify(categories):
    assert labels(categories) == [None] * len(categories)


def test_a_class_name_is_its_own_class():
    assert labels([name.replace("_", " ").title() for name in CLASSES]) == list(CLASSES)


def test_no_entry_is_listed_twice():
    table = tomllib.loads(PACKAGED_TABLE.read_text(encoding="utf-8"))
    counts = Counter(name for names in table.values() for name in names)
    assert [name for name, count in counts.items() if count > 1] == []


def test_own_entries_win_and_the_rest_remain(tmp_path):
    table = tmp_path / "mine.toml"
    table.write_text('sport_leisure = ["*bar", "Night Market"]\nfood = ["餐厅"]', encoding="utf-8")
    found = labels(["bar", "night_market", "餐厅", "hotel"], table)
    assert found == ["sport_leisure", "sport_leisure", "food", "lodging"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"food = [", "not UTF-8 TOML"),
        (b"\xff\xfe", "not UTF-8 TOML"),
        (b'drink = ["bar"]', "unknown class 'drink'"),
        (b'food = "bar"', "not a list"),
        (b"food = [5]", "not a list"),
        (b'food = ["a*b"]', "start or end"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, content, cause):
    table = tmp_path / "mine.toml"
    if content is not None:
        table.write_bytes(content)
    with pytest.raises(InputError, match=rf"mine\.toml: .*{cause}"):
        labels(["bar"], table)
