"""How well a ranking of areas foretells the next real pick-up."""

from hailmap.advice.model import Model
from hailmap.advice.ranking import answer
from hailmap.evaluation.holdout import Holdout
from hailmap.features.city import position
from hailmap.settings import Asking


def hit_rate(model: Model, holdout: Holdout, top: int = 10) -> float:
    """Ask at each drop-off. A pick-up out of reach, or in an unknown area, is a miss."""
    true = model.areas.at(*position(holdout.searches, "end_"))
    named = answer(model, holdout.queries, Asking(goal="demand", top=top)).area
    return float(((named == true[:, None]).any(1) & (true >= 0)).mean())
