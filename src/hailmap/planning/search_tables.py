"""What the planner's search takes and gives. Arrays are by area unless they say otherwise."""

from typing import NamedTuple

from hailmap.arrays import Bools, Floats, Ints, Positions


class Network(NamedTuple):
    """The city's geography, as in `Roads` and `Neighbours`."""

    at: Positions
    size_m: float
    road_first: Ints
    road_to: Ints
    road_min: Floats
    usual_road_min: float
    near_first: Ints
    near_area: Ints
    near_weight: Floats
    is_target: Bools
    """Where a plan may end."""
    queue_range: Floats
    """Areas x 2: a stand's low and high waits, as multiples of the expected one."""


class Outlook(NamedTuple):
    """The next minutes."""

    demand: Floats
    """Pick-ups a minute."""
    others: Floats
    """The weight on each area's passengers of the cabs that have no advice."""
    log_local_factor: Floats
    local_trust: float
    gain_min: Floats
    queue_min: Floats
    """The usual wait at an area's stand, or 0 where there is none."""
    min_a_cab: Floats
    """What each further cab ahead adds to that."""
    onward_min: Floats
    """About what the best plan from each area costs. It steers the search."""
    pace: float
    toll_min: float
    """What it costs the fleet to take a fare that another advised cab would have had."""
    search_min: float
    """The length of a usual search."""


class Cabs(NamedTuple):
    """A row for each advised or asking cab. An area of -1 is none."""

    here: Ints
    target: Ints
    weight: Floats
    """The chance that the cab is still vacant and following its advice."""
    advised_min: Floats
    """When it was advised, on the clock of `Asks.minute`. With NaN, its weight stays as it is."""
    wait_min: Floats


class Asks(NamedTuple):
    """A row for each query, in the order in which they are served."""

    cab: Ints
    """The row in `Cabs`, or -1 for a cab that is answered as if it were alone."""
    minute: Floats
    """When it asks, in minutes from the first query. Advice fades between whole minutes."""
    at: Positions
    origin: Ints
    access_min: Floats
    """The drive to the origin, for a cab that is off the known roads."""
    radius_m: float
    wanted: Ints
    """Queries x ranks: areas to give the figures of. With no columns, the best are sought."""


class Plans(NamedTuple):
    """Queries x ranks, best first."""

    area: Ints
    cost_min: Floats
    wait_min: Floats
    low_min: Floats
    high_min: Floats
    drive_min: Floats
    corners: Ints
