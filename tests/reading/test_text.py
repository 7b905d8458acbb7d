import polars as pl
import pytest

import hailmap
from hailmap.demo.generate import generate
from hailmap.reading.formats import text
from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading
from hailmap.trips.tally import account

CLEAN = """driver,time,lat,lon,occupied
007,2024-01-13 03:04:05,37.7712,-122.4112,0
José,2024-01-13 03:05:05,37.7723,-122.4123,1
007,2024-01-13 03:06:05,37.7734,-122.4134,1
"""
ROWS = [
    ("007", 1705143845, 37.7712, -122.4112, False),
    ("José", 1705143905, 37.7723, -122.4123, True),
    ("007", 1705143965, 37.7734, -122.4134, True),
]
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "pipes": CLEAN.replace(",", "|").encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "quoted": QUOTED.encode(),
    "quoted decimal commas": QUOTED.replace(".", ",").encode(),
    "padded": CLEAN.replace(",", " , ").encode(),
    "padded quotes": QUOTED.replace(",", ", ").encode(),
    "titles": f"Fleet export\nPeriod,2024-01-01,2024-01-31\n\n{CLEAN}".encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "no header": CLEAN.partition("\n")[2].encode("utf-8-sig"),
    "aligned": CLEAN.partition("\n")[2].replace(",", "   ").encode(),
    "blank top": ("\n" * 100 + CLEAN).encode(),
    "mixed line ends": CLEAN.replace("0\n", "0\r").encode(),
    "no last newline": CLEAN.rstrip().encode(),
}


def read(tmp_path, content):
    (tmp_path / "day").write_bytes(content)
    return pl.concat(open_inputs(tmp_path / "day", Reading()).batches())


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved(tmp_path, way):
    assert read(tmp_path, SAVED[way]).drop("file", "line").rows() == ROWS


def test_chinese_in_gbk(tmp_path):
    content = (
        "车牌号,定位时间,经度,纬度,载客状态\n川A12345,2016年11月1日 8:00:00,104.0817,30.657,重车\n"
    )
    assert read(tmp_path, content.encode("gbk")).rows() == [
        ("川A12345", 1477958400, 30.657, 104.0817, True, 0, 2)
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_a_file_longer_than_what_is_sampled(tmp_path, encoding):
    content = "车牌,时间,纬度,经度,状态\n" + "粤B12345,1700000000,22.682,113.796,重车\n" * 3000
    fixes = read(tmp_path, content.encode(encoding))
    assert fixes.group_by("driver", "status").len().rows() == [("粤B12345", True, 3000)]


@pytest.mark.parametrize("block_bytes", [150, 1 << 20])
def test_every_line_gives_a_row_with_its_number(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block_bytes)
    lines = [
        "Export",
        "driver,time,lat,lon,occupied,note",
        "A,1700000000,37.771,-122.411,0,",
        "",
        'A,1700000001,37.772,-122.411,1,"two',
        'lines"',
        "driver,time,lat,lon,occupied,note",
        "A,1700000002,n/a,-122.411,1,",
        'A,1700000003,37.773,-122.411,1,"stray',
        "A,1700000004,37,774,-122,411,1,",
        "A,1700000005,37.775,-122.411,0,\0",
        'A,1700000006,"37.7',
    ]
    fixes = read(tmp_path, "\n".join(lines).encode())
    assert fixes.select("line", "driver", "lat", "status").rows() == [
        (3, "A", 37.771, False),
        (4, None, None, None),
        (5, "A", 37.772, True),
        (7, None, None, None),
        (8, "A", None, True),
        (9, "A", 37.773, True),
        (10, None, None, None),
        (11, "A", 37.775, False),
        (12, "A", 37.7, None),
    ]


def test_a_row_with_too_many_cells_is_not_read_shifted(tmp_path):
    content = CLEAN + "007,2024-01-13 03:07:05,37,7734,-122.4134,1\n"
    assert read(tmp_path, content.encode())["lat"].to_list() == [37.7712, 37.7723, 37.7734, None]


@pytest.mark.parametrize("driver", ["Łódź", "ü1", "Иван"])
def test_accents_in_utf_8_are_not_taken_for_another_encoding(tmp_path, driver):
    content = "driver,time,lat,lon\n" + f"{driver},1700000000,37.771,-122.411\n" * 50
    assert set(read(tmp_path, content.encode())["driver"]) == {driver}


def test_a_line_cut_short_among_quoted_ones_spoils_no_other(tmp_path):
    header, first, second, third = QUOTED.splitlines()
    fixes = read(tmp_path, "\n".join([header, first, second[:9], second, third]).encode())
    assert fixes.drop_nulls().drop("file", "line").rows() == ROWS
    assert fixes["line"].to_list() == [2, 3, 4, 5]


def test_between_spaces_a_cell_may_be_empty_and_a_space_doubled(tmp_path):
    lines = ["37.771 -122.411 0 1700000000", "37.772  1 1700000060", " 37.773  -122.4 1 1700000120"]
    content = "\n".join(["lat lon occupied time", *lines, lines[0]])
    assert read(tmp_path, content.encode()).select("lon", "time").rows()[1:3] == [
        (None, 1700000060),
        (-122.4, 1700000120),
    ]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_encodings_of_plain_letters(tmp_path, encoding):
    fixes = read(tmp_path, CLEAN.replace("é", "e").encode(encoding))
    assert fixes["driver"].to_list() == ["007", "Jose", "007"]


def test_the_account_names_a_guessed_encoding_which_can_be_overridden(tmp_path):
    fixes = generate(cabs=1, days=1).fixes.with_columns(driver=pl.lit("José"))
    (tmp_path / "day").write_bytes(fixes.write_csv().encode("cp1252"))
    guessed = hailmap.extract_trips(tmp_path / "day")
    assert set(guessed.trips["driver"]) == {"José"}
    assert "Files read as cp1252: 1." in "\n".join(account(guessed.tally.summary()))
    assert set(hailmap.extract_trips(tmp_path, encoding="cp1251").trips["driver"]) == {"Josй"}


def test_small_files_read_together_as_they_do_alone(tmp_path):
    header, *lines = CLEAN.splitlines(keepends=True)
    body = "".join(lines)
    bodies = [
        body,
        body.rstrip(),
        body + "\n\n",
        body.replace("José", '"Jo\nsé"'),
        body.replace("José", '"José'),
        body.replace("37.7723", "north"),
        body.replace(",1\n", ",1,surplus\n", 1) + body,
        body + header + body,
        body,
    ]
    for number, rows in enumerate(bodies):
        (tmp_path / f"{number}.csv").write_text(header + rows, encoding="utf-8")
    inputs = open_inputs(tmp_path, Reading())
    (together,) = inputs.batches()
    alone = [batch for number in range(len(bodies)) for batch in inputs.batches(only=[number])]
    assert together.rows() == pl.concat(alone).rows()
    assert together.filter(file=1)["line"].to_list() == [2, 3, 4]
    assert together.filter(file=3)["line"].to_list() == [2, 3, 5]
