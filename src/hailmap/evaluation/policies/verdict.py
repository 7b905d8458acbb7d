"""The answer to a replay's question: adopt, trial first, do not adopt, or cannot tell."""

from typing import Any, NamedTuple

import polars as pl

from hailmap.evaluation.policies.arena import FAITHFUL
from hailmap.evaluation.policies.methods import HABIT, REAL

MIN_CABS, MIN_SEARCHES = 20, 1000
"""A smaller fleet has one cab or none at 5 % adoption, and too few peers for followers."""


class Finding(NamedTuple):
    """One judge's change in search minutes, in per cent, with its 95 % interval."""

    judge: str
    adoption_pct: int | None
    value: float
    low: float | None
    high: float | None

    @property
    def gains(self) -> bool:
        return self.high is not None and self.high < 0

    @property
    def loses(self) -> bool:
        return self.low is not None and self.low > 0

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({self.low:+z.0f} to {self.high:+z.0f})"
        return f"{self.value:+z.0f} %{interval}"

    @property
    def where(self) -> str:
        if self.judge == "replay":
            return f"in the market when {self.adoption_pct} % follow"
        return f"by {self.judge}"


def findings(results: pl.DataFrame, method: str) -> list[Finding]:
    """What each judge found of a method: the market by adoption, and then the other two."""
    rows = results.filter(method=method, metric="change_pct").filter(
        pl.col("experiment") != "shifts"
    )
    rows = rows.drop_nulls("value").sort("adoption_pct", nulls_last=True, maintain_order=True)
    return [
        Finding(*row) for row in rows["experiment", "adoption_pct", "value", "low", "high"].rows()
    ]


def habit_off(results: pl.DataFrame) -> dict[int, float]:
    """By adoption: how much longer `habit` searches than the real cabs did, as a share."""
    minutes = results.filter(experiment="replay", metric="search_min")
    habit, real = (
        dict(minutes.filter(method=m)["adoption_pct", "value"].rows()) for m in (HABIT, REAL)
    )
    return {adoption: habit[adoption] / real[adoption] - 1 for adoption in sorted(habit)}


def verdict(results: pl.DataFrame, method: str, facts: dict[str, Any]) -> list[str]:
    """The answer in one sentence, and then the figures that it rests on."""
    found = findings(results, method)
    worst = max(found, key=lambda one: one.value)
    changes = "; ".join(f"{one} {one.where}" for one in found)
    return [
        _answer(found, habit_off(results), facts),
        f"Minutes of search change by {changes}.",
        f"The worst case found is {worst} {worst.where}.",
    ]


def _answer(found: list[Finding], off: dict[int, float], facts: dict[str, Any]) -> str:
    market = [one for one in found if one.judge == "replay"]
    others = [one for one in found if one.judge != "replay"]
    if facts["cabs"] < MIN_CABS or facts["searches"] < MIN_SEARCHES:
        return (
            f"Cannot tell: inconclusive, as {facts['cabs']} cabs and {facts['searches']:,} "
            f"searches are too few. A verdict needs {MIN_CABS} cabs and {MIN_SEARCHES:,} searches."
        )
    furthest = max((share for pct, share in off.items() if pct < 100), key=abs)
    if abs(furthest) > FAITHFUL:
        return (
            "Cannot tell: inconclusive, as the market does not reproduce this fleet. Without "
            f"advice, its searches are {100 * furthest:+z.0f} % off the real ones."
        )
    # Held-out rates and followers judge a few cabs, so they are set against the lowest adoption.
    few_cabs = [market[0], *others]
    if any(one.gains for one in few_cabs) and any(one.loses for one in few_cabs):
        return "Cannot tell: inconclusive, as the judges disagree."
    if not market[0].gains:
        if any(one.loses for one in market) and not any(one.gains for one in found):
            return "Do not adopt: it lengthens searches, and no judge finds a gain."
        return "Cannot tell: inconclusive, as the market finds no clear gain even for a few cabs."
    gaining = next((n for n, one in enumerate(market) if not one.gains), len(market))
    last = market[gaining - 1]
    share = (
        "the whole fleet"
        if last.adoption_pct == 100
        else f"up to {last.adoption_pct} % of the fleet"
    )
    if doubt := _doubt(others, facts):
        return f"Trial first, with {share}: searches change by {last} in the market, but {doubt}."
    return f"Adopt, for {share}: searches change by {last}, and all three judges find a gain."


def _doubt(others: list[Finding], facts: dict[str, Any]) -> str | None:
    if facts["split_by_cab"]:
        return "one day of data flatters"
    if not facts["tracked"]:
        return "there are no tracks to check it by"
    if len(others) < 2 or not all(one.gains for one in others):
        return "not every other judge finds a clear gain"
    return None
