"""The default ranker of points: the paper's FM, with the fields that are known only online."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.task import Task
from hailmap.models.deepfm.network import Network
from hailmap.models.deepfm.online_fields import OnlineFields
from hailmap.models.deepfm.stc import FM
from hailmap.models.scorer import Rows
from hailmap.progress import Progress
from hailmap.settings import Learning


@dataclass(frozen=True)
class OnlineFM:
    """The FM knows each driver's own points. Without searches to learn from, it ranks alone."""

    network: Network
    online: OnlineFields | None

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        network, of_earlier_days = FM.networks(task, settings, progress)
        logits = cls(of_earlier_days, None)._logits
        return cls(network, OnlineFields.fit(task, logits, settings.point_radius_m))

    def score(self, rows: Rows) -> Floats:
        return np.exp(self._logits(rows))

    def _logits(self, rows: Rows) -> Floats:
        logits = self.network.logits(rows._asdict())
        return self.online.logits(rows, logits) if self.online else logits
