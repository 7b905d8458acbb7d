import pytest

from hailmap.evaluation.intervals import as_table
from hailmap.evaluation.policies.verdict import verdict

FLEET = {"cabs": 200, "searches": 50_000, "split_by_cab": False, "tracked": True}


def said(market=(-20, -15, -5), rates=-25, followed=-9, habit_min=12, **facts):
    """Every interval is 4 points to each side."""

    def change(experiment, value, pct=None):
        row = {"experiment": experiment, "method": "wait", "metric": "change_pct"}
        return row | {"value": value, "low": value - 4, "high": value + 4, "adoption_pct": pct}

    rows = [change("held-out rates", rates), change("followers", followed)]
    for pct, value in zip((5, 30, 100), market, strict=True):
        rows.append(change("replay", value, pct))
        for method, minutes in ("habit", habit_min), ("drivers", 10):
            rows.append(change("replay", minutes, pct) | {"method": method, "metric": "search_min"})
    return " ".join(verdict(as_table(rows), "wait", FLEET | facts))


@pytest.mark.parametrize(
    ("case", "opening"),
    [
        ({}, "Adopt, for the whole fleet: searches change by -5 % (-9 to -1)"),
        ({"market": (-20, -15, 1)}, "Adopt, for up to 30 % of the fleet"),
        ({"market": (-20, 30, -8)}, "Adopt, for up to 5 % of the fleet"),
        ({"followed": -2}, "Trial first, with the whole fleet"),
        ({"split_by_cab": True}, "Trial first"),
        ({"tracked": False}, "Trial first"),
        ({"market": (18, 30, 30)}, "Cannot tell: inconclusive, as the judges disagree"),
        ({"followed": 9}, "Cannot tell: inconclusive, as the judges disagree"),
        ({"market": (1, 32, 20)}, "Cannot tell: inconclusive, as the market finds no clear gain"),
        ({"cabs": 5}, "Cannot tell: inconclusive, as 5 cabs"),
        ({"habit_min": 14}, "Cannot tell: inconclusive, as the market does not reproduce"),
        ({"market": (10, 20, 30), "rates": 5, "followed": 0}, "Do not adopt"),
    ],
)
def test_the_verdict_answers_the_question(case, opening):
    assert said(**case).startswith(opening)


def test_a_change_that_rounds_to_zero_has_no_minus_sign():
    assert "+0 % (-4 to +4) in the market when 100 % follow" in said((-20, -15, -0.2))


def test_the_worst_case_is_named():
    assert "worst case found is +36 % (+32 to +40) in the market when 30 % follow" in said(
        (-9, 36, 1)
    )
