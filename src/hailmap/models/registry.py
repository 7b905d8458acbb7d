"""Every scorer, by the name that options and results use."""

from hailmap.errors import InputError
from hailmap.models.baselines.atla import ATLA
from hailmap.models.baselines.geolfm import GeoLFM
from hailmap.models.baselines.ibcf import IBCF, TopK, TopKIBCF
from hailmap.models.baselines.online import BusiestOnline
from hailmap.models.baselines.rtlr import RTLR
from hailmap.models.baselines.simple import Busiest, BusiestNearby, Constant, History, Nearest
from hailmap.models.baselines.ubcf import UBCF
from hailmap.models.deepfm.online_fm import OnlineFM
from hailmap.models.deepfm.stc import DG, DGA, DGT, FM, DeepFM
from hailmap.models.deepfm.with_position import PositionedDeepFM
from hailmap.models.scorer import Scorer

SCORERS: dict[str, type[Scorer]] = {
    "constant": Constant,
    "nearest": Nearest,
    "busiest": Busiest,
    "history": History,
    "busiest_decay": BusiestNearby,
    "busiest_online": BusiestOnline,
    "DG": DG,
    "DGT": DGT,
    "DGA": DGA,
    "DGTA": DeepFM,
    "UBCF": UBCF,
    "ATLA": ATLA,
    "RTLR": RTLR,
    "GeoLFM": GeoLFM,
    "FM": FM,
    "STC_DeepFM": DeepFM,
    "demand": PositionedDeepFM,
    "online_FM": OnlineFM,
    "Top-k": TopK,
    "IBCF": IBCF,
    "Top-k+IBCF": TopKIBCF,
}
BUILT_IN = frozenset(SCORERS)


def scorer_named(name: str) -> type[Scorer]:
    """Look a scorer up. This never imports one, as the name may come from a config file."""
    if name not in SCORERS:
        raise InputError(
            f"Unknown method {name!r}. The methods are {', '.join(SCORERS)}. A config file never "
            "imports code: name your own in --method, --point-method or --methods."
        )
    return SCORERS[name]
