"""What a model has learned from context: factors on each area's demand."""

from dataclasses import dataclass, replace

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.errors import InputError
from hailmap.features.context import Context, is_known, is_words

LARGEST_FACTOR = 200


@dataclass(frozen=True)
class Term:
    """One column's effect, or one word's: log factor = slope x (level - usual level)."""

    column: str
    word: str | None
    knots: Floats
    """Numbers whose levels run evenly from 0 to 1. Beyond them, the level stays."""
    of_place: bool
    """Whether it is of the rows with a place. Where none of those holds, the level is 0."""
    usual: Floats
    """By slot."""
    slope: Floats
    """By area."""

    def level(self, values: np.ndarray) -> Floats:
        """Values on a scale from 0 to 1, or NaN where they are missing."""
        if self.word is not None:
            return np.where(is_known(values), values == self.word, np.nan)
        level = np.interp(values, self.knots, np.linspace(0, 1, len(self.knots)))
        return np.where(is_known(values), level, np.nan)


@dataclass(frozen=True)
class ContextFactors:
    """The columns that a model was built with, and the terms of those that proved useful."""

    numbers: list[str]
    words: list[str]
    needed: list[str]
    """The columns for the whole city without which an answer gets a note."""
    terms: dict[str, Term]
    in_scores: Floats | None
    """Slots x areas: the mean factor of the history, which a scorer of areas already holds.
    None without terms."""
    scales_scores: bool
    """False where that scorer is left to use the context itself."""

    def factor(self, context: Context, time: Ints, slot: Ints, area: Ints) -> Floats:
        """Demand over that of usual conditions. The arguments broadcast together."""
        log = np.zeros(np.broadcast_shapes(np.shape(time), np.shape(area)))
        has_places = any(term.of_place for term in self.terms.values())
        placed = context.place_rows(time, area) if has_places else {}
        for term in self.terms.values():
            name = term.column
            row = placed[name] if term.of_place else context.city_rows(name, time)
            unusual = term.level(context.cells(name, row)) - term.usual[slot]
            log += term.slope[area] * np.nan_to_num(unusual)
        return np.exp(log).clip(1 / LARGEST_FACTOR, LARGEST_FACTOR)

    def on_scores(self, context: Context, time: Ints, slot: Ints, area: Ints) -> Floats | float:
        """What to multiply the scores of areas by."""
        if self.in_scores is None or not self.scales_scores:
            return 1.0
        return self.factor(context, time, slot, area) / self.in_scores[slot, area]

    def is_missing(self, context: Context, time: Ints) -> Bools:
        """Whether a needed column has no value at each time."""
        missing = np.zeros(len(time), bool)
        for name in self.needed:
            missing |= context.city_rows(name, time) < 0
        return missing

    def matched(self, context: Context) -> Context:
        """The same rows with just the learned columns. Those that it lacks are missing values.

        Raises:
            InputError: It has none of the columns, or words where there were numbers.
        """
        learned, rows = [*self.numbers, *self.words], len(context.start_s)
        if rows and not context.values.keys() & learned:
            raise InputError(
                f"The context has none of the columns that the model learned from: "
                f"{', '.join(learned)}. Name its columns so."
            )
        values = {name: np.full(rows, np.nan) for name in self.numbers}
        values |= {name: np.full(rows, "", object) for name in self.words}
        for name in learned:
            given = context.values.get(name, values[name])
            if not is_known(given).any():
                continue
            if is_words(given) != (name in self.words):
                kind = "words" if name in self.words else "numbers, or yes and no"
                raise InputError(f"The model learned {name} as {kind}. Write the context's so.")
            values[name] = given
        return replace(context, values=values)
