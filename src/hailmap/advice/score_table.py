"""The paper's offline table, for those who want it whole. Answering never needs it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hailmap.advice.model import Model
from hailmap.arrays import Floats
from hailmap.errors import InputError
from hailmap.geo.slots import SLOTS
from hailmap.limits import TABLE_CELLS
from hailmap.models.deepfm.score_table import table_logits
from hailmap.settings import Learning


class ScoreTable(NamedTuple):
    drivers: list[str]
    areas: list[str]
    logits: Floats
    """Drivers x slots x areas. A softmax over areas gives the chance of each."""


def score_table(
    model: Model, drivers: Sequence[str] | None = None, device: str = Learning.device
) -> ScoreTable:
    """Score every slot and area for some drivers, by default all. '' is the unknown driver."""
    network = getattr(model.demand, "network", None)
    if network is None or "origin" in network.codes:
        raise InputError(
            "This model's demand is no table of drivers, slots and areas. Build it with "
            "--method STC_DeepFM."
        )
    drivers = [drivers] if isinstance(drivers, str) else drivers
    names = list(model.drivers if drivers is None else drivers) or [""]
    numbers = np.array([model.driver_number(name) for name in names])
    if numbers.min() < 0:
        raise InputError(f"The model does not know the driver {names[numbers.argmin()]!r}.")
    areas = np.flatnonzero(model.advisable)
    if len(names) * SLOTS * len(areas) > TABLE_CELLS:
        raise InputError(f"The table would have over {TABLE_CELLS:,} cells. Give fewer drivers.")
    logits = table_logits(network, numbers, areas, Learning.of({"device": device}).device)
    return ScoreTable(names, model.areas.names(areas), logits)
