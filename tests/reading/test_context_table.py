import numpy as np
import pytest

from hailmap import InputError
from hailmap.features.context import Context

DAY = 1_715_904_000
"""2024-05-17, at midnight in UTC."""


def read(text, tmp_path):
    (path := tmp_path / "context.csv").write_text(text)
    return Context.read(path, "Etc/UTC").over_points(np.array([50.0, 51]), np.array([8.0, 8]))


@pytest.mark.parametrize(
    ("text", "by_hour"),
    [
        (
            "time,rain\n2024-05-17 09:00,2\n2024-05-17 08:00,0.5\n",
            {7: None, 8: 0.5, 11: 2, 12: None},
        ),
        ("Date;Time;Rain\n17.05.2024;08:00;1,5\n17.05.2024;09:00;NA\n", {8: 1.5, 11: None}),
        ("date,rain\n2024-05-17,Yes\n2024-05-19,no\n", {0: 1, 23: 1, 24: None, 48: 0}),
        ("start,end,rain\n2024-05-17T10:00+02:00,2024-05-17T15:00Z,3\n", {8: 3, 14: 3, 15: None}),
        ("date,start_time,end_time,rain\n2024-05-17,22:00,04:00,1\n", {21: None, 27: 1, 28: None}),
    ],
)
def test_how_long_a_row_holds(text, by_hour, tmp_path):
    found = read(text, tmp_path).at(DAY + 3600 * np.array(list(by_hour)), np.array(0))
    np.testing.assert_array_equal(found["rain"], np.array(list(by_hour.values()), float))


def test_a_row_with_a_place_holds_only_there(tmp_path):
    text = "time,lat,lon,radius_km,sky\n2024-05-17 08:00,50.01,8,2,Hail\n2024-05-17 08:30,,,,sun\n"
    found = read(text, tmp_path).at(DAY + 3600 * np.array([[8], [9]]), np.array([[0, 1]]))
    assert found["sky"].tolist() == [["hail", ""], ["hail", "sun"]]


def test_a_word_is_the_same_however_its_accents_are_stored(tmp_path):
    text = "time,sky\n2024-05-17 08:00,gr\u00eale\n2024-05-17 09:00,gre\u0302le\n"
    assert read(text, tmp_path).values["sky"].tolist() == ["gr\u00eale"] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,rain\n2024-05-17 08:00,1\nsoon,2\n", "line 3 has no readable time"),
        ("time,rain\n01/02/2024 08:00,1\n", "more than one order"),
        ("time,lat,lon\n2024-05-17 08:00,50,8\n", "no column for radius"),
        ("time,lat,lon,radius\n2024-05-17 08:00,50,8,\n", "no whole place"),
        ("time,mm\n2024-05-17 08:00,1\n2024-05-17 09:00,2\n2024-05-17 10:00,T\n", "among numbers"),
        ("time,rain\n2024-05-17 08:00,0.5 mm\n2024-05-17 09:00,2mm\n", "with a unit"),
    ],
)
def test_a_doubtful_table_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(text, tmp_path)
