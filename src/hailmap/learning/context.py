"""Learning how context changes demand. `docs/context.md` gives the method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.errors import InputError
from hailmap.features.city import City
from hailmap.features.context import Context, is_known, is_words
from hailmap.features.context_factors import ContextFactors, Term
from hailmap.features.pooling import Pools
from hailmap.features.task import Pickups, Task, is_later
from hailmap.geo.clock import HOUR_S
from hailmap.geo.slots import SLOTS, slot_sums
from hailmap.settings import Learning

STEP_S = 900
"""Pick-ups are counted in steps of this length."""
BLOCK_S = 6 * HOUR_S
"""Chance moves the steps of such a block together, so it counts as one piece of evidence."""
CLEAR = 3.0
"""A slope is kept only beyond so many standard errors."""
MOST_WORDS, KNOTS, NEWTON_STEPS = 12, 9, 12
PLACE_PRIORS = (300, 100, 30, 10)
EVENT_PRIOR = 5
"""An area's own slope in events counts half once so many pick-ups stand behind it."""
CLEAR_PLACE_GAIN = 4.0
"""The log-likelihood that slopes by area must gain on the validation days."""


@dataclass(frozen=True)
class Cells:
    """Steps of the whole city, or steps of single areas, with their pick-ups."""

    time: Ints
    later: Bools
    seen: Floats
    expected: Floats
    slot: Ints | None
    """If given, each slot has a level of its own, so that no term can stand in for the hour."""

    def where(self, chosen: Bools) -> "Cells":
        slot = None if self.slot is None else self.slot[chosen]
        return Cells(
            self.time[chosen], self.later[chosen], self.seen[chosen], self.expected[chosen], slot
        )

    def with_term(self, log_factor: Floats) -> Self:
        expected = self.expected * np.exp(log_factor)
        if self.slot is not None:
            seen, so_far = (np.bincount(self.slot, x) for x in (self.seen, expected))
            expected = expected * ((seen + 1e-9) / (so_far + 1e-9))[self.slot]
        return replace(self, expected=expected)

    def slope(self, level: Floats) -> tuple[float, float]:
        """The slope of a Poisson regression on `level`, and its standard error."""
        slope = 0.0
        for _ in range(NEWTON_STEPS):
            expected = self.with_term(slope * level).expected
            varying = level
            if self.slot is not None:
                varying = level - _slot_means(self.slot, level, expected)[self.slot]
            scores = varying * (self.seen - expected)
            information = varying**2 @ expected + 1
            slope += float(np.clip((scores.sum() - slope) / information, -1, 1))
        by_block = np.bincount(np.unique(self.time // BLOCK_S, return_inverse=True)[1], scores)
        return slope, float(np.sqrt(max(by_block @ by_block, information)) / information)

    def is_borne_out(self, level: Floats) -> bool:
        """Whether the slope of the earlier days does not make the validation days less likely."""
        slope, _ = self.where(~self.later).slope(level[~self.later])
        return self.later_gain(slope * level) > -1

    def later_gain(self, log_factor: Floats) -> float:
        """The log-likelihood that a further factor gains on the validation days."""
        before, after = (self.with_term(x * log_factor).where(self.later) for x in (0, 1))
        gain = before.seen @ np.log((after.expected + 1e-9) / (before.expected + 1e-9))
        return float(gain - (after.expected - before.expected).sum())


def learn_factors(city: City, settings: Learning) -> ContextFactors | None:
    """The factors, or None without context. Only the default scorer's scores get them."""
    task, context = city.task, city.task.context
    if context is None:
        return None
    pickups, for_scores = task.pickups, settings.method == Learning.method
    if not any(is_known(values).any() for values in pickups.context.values()):
        raise InputError(
            "No value of the context holds at any pick-up, so nothing can be learned from it. "
            "Give rows for the days and the city of the history."
        )
    steps = _steps(task)
    terms, steps = _city_terms(task, context, steps)
    terms += _place_terms(task, context, steps)
    words = [name for name, values in context.values.items() if is_words(values)]
    of_city = [name for name in context.values if (context.city_rows(name, steps.time) >= 0).any()]
    useful = {term.column for term in terms}
    factors = ContextFactors(
        numbers=[name for name in context.values if name not in words],
        words=words,
        needed=[name for name in of_city if name in useful or not for_scores],
        terms={str(number): term for number, term in enumerate(terms)},
        in_scores=None,
        scales_scores=for_scores,
    )
    if not terms:
        return factors
    factor = factors.factor(context, pickups.time, pickups.slot, pickups.place)
    seen, usual = (
        slot_sums(pickups.slot, pickups.place, len(task.places), x) + 1 for x in (None, 1 / factor)
    )
    return replace(factors, in_scores=(seen / usual).astype(np.float32))


def _steps(task: Task) -> Cells:
    """The middle of each step from the first pick-up to the last, on the days that have any."""
    step = task.pickups.time // STEP_S
    seen = np.bincount(step - step.min()).astype(float)
    time = (step.min() + np.arange(len(seen))) * STEP_S + STEP_S // 2
    day = task.clock.day(time)
    steps = Cells(time, is_later(day, time), seen, np.ones(len(seen)), task.clock.slot(time))
    return steps.where(np.isin(day, task.pickups.day))


def _city_terms(task: Task, context: Context, steps: Cells) -> tuple[list[Term], Cells]:
    """The useful terms of the rows for the whole city, and the steps as those explain them."""
    slot = task.clock.slot(steps.time)
    candidates: list[tuple[Term, Floats]] = []
    for name in context.values:
        values = context.cells(name, context.city_rows(name, steps.time))
        for term in _candidates(name, values, len(task.places), of_place=False):
            level = term.level(values)
            usual = _slot_means(slot, np.nan_to_num(level), np.isfinite(level))
            # In a slot that never had the column, its mean over all slots is usual.
            usual[np.bincount(slot, np.isfinite(level), SLOTS) == 0] = np.nanmean(level)
            candidates.append((replace(term, usual=usual), np.nan_to_num(level - usual[slot])))
    terms, steps = _chosen(candidates, steps.with_term(np.zeros(len(slot))))
    return [_by_area(term, task, context) for term in terms], steps


def _place_terms(task: Task, context: Context, steps: Cells) -> list[Term]:
    """The useful terms of the rows with a place, against the same areas and slots without one."""
    pickups, areas = task.pickups, len(task.places)
    keys = [np.zeros(0, int)]
    for row in np.flatnonzero(np.isfinite(context.circles[:, 0])).tolist():
        during = np.arange(*steps.time.searchsorted([context.start_s[row], context.end_s[row]]))
        covered = np.flatnonzero(context.covers(row, np.arange(areas)))
        keys.append((during[:, None] * areas + covered).ravel())
    key = np.unique(np.concatenate(keys))
    if not len(key):
        return []
    step, area = np.divmod(key, areas)
    own = np.sort(
        (steps.time // STEP_S).searchsorted(pickups.time // STEP_S) * areas + pickups.place
    )
    seen = (own.searchsorted(key, "right") - own.searchsorted(key)).astype(float)

    # An area's share of the city's pick-ups at other times, shrunk to its share of all day.
    slots = task.clock.slot(steps.time)
    slot, of_city = slots[step], steps.expected[step]
    other = slot_sums(pickups.slot, pickups.place, areas) - slot_sums(slot, area, areas, seen)
    total = np.bincount(slots, steps.expected, SLOTS)[:, None]
    total = (total - slot_sums(slot, area, areas, of_city)).clip(0)
    all_day = (other.sum(0) + 0.5) / (total.sum(0) + 1)
    share = (other + 1) / (total + 1 / all_day)
    cells = Cells(steps.time[step], steps.later[step], seen, of_city * share[slot, area], None)

    candidates = []
    for name, rows in context.place_rows(cells.time, area).items():
        values = context.cells(name, rows)
        for term in _candidates(name, values, areas, of_place=True):
            candidates.append((term, np.nan_to_num(term.level(values))))
    terms, cells = _chosen(candidates, cells)
    if terms:
        first = terms[0]
        values = context.cells(first.column, context.place_rows(cells.time, area)[first.column])
        terms[0] = _within_places(first, np.nan_to_num(first.level(values)), area, cells)
    return terms


def _within_places(term: Term, level: Floats, area: Ints, cells: Cells) -> Term:
    """Let the slope differ between the areas of events, as a crowd leaves by a few doors."""

    def slopes(weight: Floats) -> Floats:
        seen, expected = (
            np.bincount(area, weight * pickups, len(term.slope)) + EVENT_PRIOR
            for pickups in (cells.seen, cells.expected)
        )
        return np.log(seen / expected)

    if cells.later_gain(slopes(level * ~cells.later)[area] * level) < CLEAR_PLACE_GAIN:
        return term
    return replace(term, slope=term.slope + slopes(level))


def _candidates(name: str, values: np.ndarray, areas: int, of_place: bool) -> Iterator[Term]:
    """A term without a slope for a column of numbers, or for each of a few words."""
    distinct = np.unique(values[is_known(values)])
    blank = Term(name, None, np.zeros(0), of_place, np.zeros(SLOTS), np.zeros(areas))
    if is_words(values):
        if len(distinct) <= MOST_WORDS:
            yield from (replace(blank, word=str(word)) for word in distinct)
    elif len(distinct := np.union1d(distinct, [0.0] * of_place)) > 1:
        yield replace(blank, knots=np.quantile(distinct, np.linspace(0, 1, KNOTS)))


def _chosen(candidates: list[tuple[Term, Floats]], cells: Cells) -> tuple[list[Term], Cells]:
    """Take the clearest term on top of those before it, until none is clear. Each has its level."""
    terms = []
    while candidates:
        slopes, errors = np.array([cells.slope(level) for _, level in candidates]).T
        clarity = np.abs(slopes) / errors
        best = int(clarity.argmax())
        if clarity[best] <= CLEAR:
            break
        term, level = candidates.pop(best)
        if cells.is_borne_out(level):
            slope = slopes[best] * (1 - (CLEAR / clarity[best]) ** 2)
            terms.append(replace(term, slope=term.slope + slope))
            cells = cells.with_term(slopes[best] * level)
    return terms, cells


def _by_area(term: Term, task: Task, context: Context) -> Term:
    """Let the slope differ between areas, as far as the validation days bear that out."""

    def evidence(pickups: Pickups) -> Floats:
        """By area: how far its pick-ups' levels lie above their slots', and the variance of it."""
        level = term.level(context.cells(term.column, context.city_rows(term.column, pickups.time)))
        level = np.nan_to_num(level - term.usual[pickups.slot])
        each = np.ones(len(level))
        above = level - _slot_means(pickups.slot, level, each)[pickups.slot]
        variance = _slot_means(pickups.slot, above**2, each)[pickups.slot]
        return np.array([np.bincount(pickups.place, x, len(term.slope)) for x in (above, variance)])

    def slopes(found: Floats, space: str, prior: float) -> Floats:
        return (spaces[space] @ found[0]) / (spaces[space] @ found[1] + prior)

    spaces = Pools.of(task.places.lat, task.places.lon).spaces
    choices = list(product(spaces, PLACE_PRIORS))
    earlier, later = (evidence(part.pickups) for part in task.split())
    tried = [slopes(earlier, *choice) for choice in choices]
    gains = [slope @ later[0] - slope**2 @ later[1] / 2 for slope in tried]
    if max(gains) < CLEAR_PLACE_GAIN:
        return term
    return replace(term, slope=term.slope + slopes(earlier + later, *choices[np.argmax(gains)]))


def _slot_means(slot: Ints, values: Floats, weight: Floats | Bools) -> Floats:
    return np.bincount(slot, values * weight, SLOTS) / (np.bincount(slot, weight, SLOTS) + 1e-12)
