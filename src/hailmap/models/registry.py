"""Every scorer, by the name that options and model files use."""

from hailmap.models.busiest import Busiest
from hailmap.models.deepfm import FM, DeepFM
from hailmap.models.scorer import Scorer

SCORERS: dict[str, type[Scorer]] = {
    "STC_DeepFM": DeepFM,
    "FM": FM,
    "busiest": Busiest,
}
