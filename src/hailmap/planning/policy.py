"""The interface of everything that tells cabs where to go."""

from typing import Protocol

from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import FleetState


class Policy(Protocol):
    """Decides where each asking cab goes, given the fleet's state."""

    def advise(self, cabs: Queries, fleet: FleetState) -> Destinations:
        """Choose a destination for each cab.

        Args:
            cabs: The cabs that ask within one minute. There is at least one.
            fleet: The other cabs, and the advice given before this call. Only read it: the
                caller records the result.
        """
