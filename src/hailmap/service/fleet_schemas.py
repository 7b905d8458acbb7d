"""What the fleet's routes take and give."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, RootModel, SkipValidation

from hailmap.advice.answers import Point
from hailmap.service.schemas import Described
from hailmap.settings import Datum

StatusWord = Literal["vacant", "occupied", "booked", "off"]


class Fix(Described):
    """Where one cab was, and what it was doing. Give `occupied` or `status`."""

    driver: str | int
    """The ID that the cab also sends with its queries."""
    lat: float
    """The cab's latitude."""
    lon: float
    """The cab's longitude."""
    time: str | float
    """Unix seconds, or ISO 8601, which is local without an offset."""
    occupied: bool | None = None
    """Whether the cab has a fare."""
    status: StatusWord | None = None
    """What the cab is doing."""


class Fixes(Described, extra="forbid"):
    """A batch of fixes, in any order."""

    # `Fix` only describes them: one bad fix must not fail the batch, and a model for each is slow.
    fixes: list[Annotated[Fix, SkipValidation]]
    """Other fields of a fix are ignored."""
    datum: Datum = "wgs84"
    """The datum of the positions."""


class Outcomes(RootModel[dict[str, int]]):
    """How many fixes were `kept`, and how many were not, by cause."""


class TraccarPosition(Described):
    """The fields of Traccar's position that are used."""

    latitude: Annotated[float | None, SkipValidation] = None
    """WGS-84 degrees."""
    longitude: Annotated[float | None, SkipValidation] = None
    """WGS-84 degrees."""
    fix_time: Annotated[str | None, SkipValidation] = Field(None, alias="fixTime")
    """ISO 8601."""
    valid: bool = True
    """False if the tracker had no GPS signal. The position then counts as impossible."""
    attributes: dict[str, Any] = Field(default_factory=dict)
    """One of them holds the status. `--traccar-status` names it."""


class TraccarDevice(Described):
    """The field of Traccar's device that is used."""

    unique_id: str = Field(alias="uniqueId", coerce_numbers_to_str=True)
    """The device's identifier, which is taken as the driver's ID."""


class TraccarMessage(Described):
    """What Traccar posts for each position when `forward.type` is `json`."""

    position: TraccarPosition
    """Where the tracker was."""
    device: TraccarDevice
    """Which tracker it is."""

    def as_fix(self, status_attribute: str) -> dict[str, Any]:
        """The same with the fields of `Fix`."""
        position = self.position
        status = position.attributes.get(status_attribute)
        is_word = str(status).lower() in get_args(StatusWord)
        return {
            "driver": self.device.unique_id,
            "lat": position.latitude if position.valid else None,
            "lon": position.longitude,
            "time": position.fix_time,
            "status" if is_word else "occupied": status,
        }


class Cab(Described):
    """One cab as it was last heard of."""

    driver: str
    """Its ID."""
    lat: float
    """Its latitude, in WGS-84."""
    lon: float
    """Its longitude, in WGS-84."""
    time: int
    """When it was there, in Unix seconds."""
    status: StatusWord
    """What it was doing."""
    target: Point | None
    """Where it was advised to go, in WGS-84, while that advice holds."""


class Place(Described):
    """An area, at its busiest point."""

    area: str
    """The area's ID."""
    name: str | None
    """Its name, if it has one."""
    lat: float
    """The point's latitude, in WGS-84."""
    lon: float
    """The point's longitude, in WGS-84."""


class Stand(Place):
    """A place where cabs queue."""

    cabs: int
    """The vacant cabs that were last heard of on its grounds."""
    wait_min: float
    """The expected wait of a cab that joins now."""


class Shortage(Place):
    """A place with a larger share of the passengers than of the searching cabs."""

    cabs_short: int
    """How many more cabs would even that out. Those heading there count as there."""
    pickups_an_hour: float
    """The street hails that are expected around it."""


class Fleet(Described):
    """The fleet's state."""

    time: float | None
    """The fleet's clock in Unix seconds: a median of recent times. Null before the first."""
    feed_age_s: float | None
    """The seconds since a new fix last arrived, by the server's clock. Null before the first."""
    cabs: list[Cab]
    """The cabs with an ID that are not silent."""
    stands: list[Stand]
    """The model's stands. Empty before the first fix or query."""
    short: list[Shortage]
    """Where cabs are short, worst first. Empty for a model without waits."""
