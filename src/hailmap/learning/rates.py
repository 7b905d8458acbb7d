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
from hailmap.geo.slots import SLOTS
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.network import Network, field_group
from hailmap.models.deepfm.stc import slot_fields
from hailmap.models.deepfm.training import TrainingOptions, train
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

    def tables(days: Ints) -> Floats:
        """The fares and the minutes of some days, by slot and area."""
        part = rows.where(np.isin(rows.day, days, kind="table"))
        return np.array([part.table(part.fares, areas), part.table(part.minutes, areas)])

    def described(known: Floats, cell: Ints) -> Floats:
        """For cells of slots x areas, flattened. The first feature is the offset."""
        rate, features = pools.ratio(known[0], known[1], PRIOR_FARES, SHARP)
        where = np.divmod(cell, areas)
        columns = [np.log(rate[where]), *(feature[where] for feature in features)]
        # Factors are near 0 and evidence is near 3: bring them to one scale.
        columns[3::2] = [evidence / 3 - 1 for evidence in columns[3::2]]
        return np.stack(columns, -1, dtype=np.float32)

    def labelled(known: Floats, held: Floats) -> tuple[Ints, Floats, Floats, Floats]:
        fares, minutes = held.reshape(2, -1)
        cell = rng.permutation(np.flatnonzero(minutes))[:FOLD_ROWS]
        return cell, described(known, cell), fares[cell], minutes[cell]

    def cross_fitted(folds: list[Floats]) -> list[tuple[Ints, Floats, Floats, Floats]]:
        whole = np.sum(folds, 0)
        return [labelled(np.maximum(whole - fold, 0), fold) for fold in folds]

    def folded(days: Ints) -> list[Floats]:
        return [tables(days[first::FOLDS]) for first in range(min(FOLDS, len(days)))]

    days = rows.days
    final = described(np.sum(every := folded(days), 0), np.arange(SLOTS * areas))
    if len(days) < MIN_DAYS:
        return np.exp(final[:, 0]).reshape(SLOTS, areas)
    later = is_later(days, days)
    earlier = folded(days[~later])
    checks = [labelled(np.sum(earlier, 0), tables(days[later]))]
    parts = [cross_fitted(earlier), checks, cross_fitted(every)]
    sizes = [sum(len(fold[0]) for fold in part) for part in parts]
    folds = [fold for part in parts for fold in part]
    cell, features, fares, minutes = map(np.concatenate, zip(*folds, strict=True))
    sides = {
        "slot": slot_fields(),
        # The first attributes come from the pick-ups, which are the labels here.
        "place": field_group(np.arange(areas), numbers=task.attributes()[:, 3:]),
        "counts": field_group(numbers=features[:, 1:]),
    }

    def lesson(first: int, size: int) -> TrainingSet:
        def draw(chosen: Ints, _: np.random.Generator) -> Examples:
            row = first + chosen[:, None]
            entities = {"slot": cell[row] // areas, "place": cell[row] % areas, "counts": row}
            offset = features[row, 0] + np.log(minutes[row])
            return Examples(entities, offset, fares[row])

        return TrainingSet(sides, size, draw)

    before, after, whole = map(lesson, np.cumsum([0, *sizes]), sizes)
    recipe = replace(
        TrainingOptions.of(settings, "poisson"), learning_rate=RATE, id_penalty=ID_PENALTY
    )
    weights = train(before, after, whole, recipe, progress)
    network = Network.of(weights, sides | {"counts": field_group(numbers=final[:, 1:])})
    slot, place = np.ix_(range(SLOTS), range(areas))
    logits = network.logits({"slot": slot, "place": place, "counts": slot * areas + place})
    return np.exp(logits + final[:, 0].reshape(SLOTS, areas))
