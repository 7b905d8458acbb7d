"""Pick-ups a vacant minute by slot and area, from a cross-fitted Poisson DeepFM.

A network that reads an area's own counts learns to trust luck, and the best of 300 areas is then
only the luckiest. So a pooled table is the network's offset, and every count feature comes from
other days than the label does: the network learns how far such counts hold on a new day.
"""

from dataclasses import replace

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.exposure import Exposure
from hailmap.features.pooling import SHARP, Pools
from hailmap.features.task import Task, is_later
from hailmap.geo.clock import SLOTS
from hailmap.models.deepfm import slot_side
from hailmap.models.examples import Examples, Lesson
from hailmap.models.network import Network, side
from hailmap.models.training import Recipe, train
from hailmap.progress import Progress
from hailmap.settings import Learning

PRIOR_FARES = 25
FOLDS = 5
MIN_DAYS = 4
"""With fewer days there is too little to cross-fit on, and the pooled table stands alone."""
FOLD_ROWS = 150_000
ID_PENALTY = 300
RATE = 0.002


def learn_rates(
    rows: Exposure, task: Task, pools: Pools, settings: Learning, progress: Progress
) -> Floats:
    areas, rng = len(task.places), np.random.default_rng(settings.seed)

    def described(known: Exposure) -> Floats:
        """Slots x areas, flattened, x features. The first feature is the offset."""
        fares, minutes = known.table(known.fares, areas), known.table(known.minutes, areas)
        rate, features = pools.ratio(fares, minutes, PRIOR_FARES, SHARP)
        # Factors are near 0 and evidence is near 3: bring them to one scale.
        features[2::2] = [evidence / 3 - 1 for evidence in features[2::2]]
        return np.stack([np.log(rate), *features], -1, dtype=np.float32).reshape(SLOTS * areas, -1)

    def labelled(known: Exposure, held: Exposure) -> tuple[Ints, Floats, Floats, Floats]:
        fares, minutes = (held.table(v, areas).ravel() for v in (held.fares, held.minutes))
        cell = rng.permutation(np.flatnonzero(minutes))[:FOLD_ROWS]
        return cell, described(known)[cell], fares[cell], minutes[cell]

    def cross_fitted(part: Exposure) -> list[tuple[Ints, Floats, Floats, Floats]]:
        fold = np.unique(part.day, return_inverse=True)[1] % FOLDS
        return [labelled(part.where(fold != n), part.where(fold == n)) for n in np.unique(fold)]

    final = described(rows)
    days = np.unique(rows.day)
    if len(days) < MIN_DAYS:
        return np.exp(final[:, 0]).reshape(SLOTS, areas)
    later = np.isin(rows.day, days[is_later(days, days)])
    earlier = rows.where(~later)
    parts = [cross_fitted(earlier), [labelled(earlier, rows.where(later))], cross_fitted(rows)]
    sizes = [sum(len(fold[0]) for fold in part) for part in parts]
    folds = [fold for part in parts for fold in part]
    cell, features, fares, minutes = map(np.concatenate, zip(*folds, strict=True))
    sides = {
        "slot": slot_side(),
        # The first attributes come from the pick-ups, which are the labels here.
        "place": side(np.arange(areas), numbers=task.attributes()[:, 3:]),
        "counts": side(numbers=features[:, 1:]),
    }

    def lesson(first: int, size: int) -> Lesson:
        def draw(chosen: Ints, _: np.random.Generator) -> Examples:
            row = first + chosen[:, None]
            entities = {"slot": cell[row] // areas, "place": cell[row] % areas, "counts": row}
            offset = features[row, 0] + np.log(minutes[row])
            return Examples(entities, offset, fares[row])

        return Lesson(sides, size, draw)

    before, after, whole = map(lesson, np.cumsum([0, *sizes]), sizes)
    recipe = replace(Recipe.of(settings, "poisson"), learning_rate=RATE, id_penalty=ID_PENALTY)
    weights = train(before, after, whole, recipe, progress)
    network = Network.of(weights, sides | {"counts": side(numbers=final[:, 1:])})
    slot, place = np.ix_(range(SLOTS), range(areas))
    logits = network.logits({"slot": slot, "place": place, "counts": slot * areas + place})
    return np.exp(logits + final[:, 0].reshape(SLOTS, areas))
