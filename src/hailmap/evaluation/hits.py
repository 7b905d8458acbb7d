"""How well a ranking of areas foretells the next real pick-up."""

import numpy as np

from hailmap.advice.answers import Queries
from hailmap.advice.model import Model
from hailmap.advice.ranking import rank
from hailmap.features.activity import Activity
from hailmap.features.city import position


def hit_rate(model: Model, later: Activity, top: int = 10, radius_m: float = 3000) -> float:
    """Ask at each drop-off. A pick-up out of reach, or in an unknown area, is a miss."""
    searches = later.searches.filter(~later.searches["queued"])
    drivers = np.array([model.driver_number(name) for name in searches["driver"]])
    queries = Queries(*position(searches, "start_"), searches["start_time"].to_numpy(), drivers)
    true = model.areas.at(*position(searches, "end_"))
    named = rank(model, queries, top, radius_m).area
    return float(((named == true[:, None]).any(1) & (true >= 0)).mean())
