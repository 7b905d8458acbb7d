import polars as pl

import hailmap
from hailmap.demo.city import CENTRE

NOON = "2024-05-28T12:30"


def test_equal_answers_have_ids_of_their_own(model):
    first, second = (model.recommend(*CENTRE, NOON, spread=False) for _ in range(2))
    assert first == second
    assert first.advice_id != second.advice_id


def test_a_file_gets_the_same_ids_again_and_another_file_others(model_file):
    def ids(lats):
        queries = pl.DataFrame({"lat": lats, "lon": CENTRE[1], "time": NOON})
        return hailmap.load(model_file).recommend_many(queries, top=2)["advice_id"].to_list()

    found = ids([CENTRE[0]] * 2)
    assert found[0] == found[1] != found[2] == found[3]
    assert found == ids([CENTRE[0]] * 2)
    assert not set(found) & set(ids([CENTRE[0]] * 3))
