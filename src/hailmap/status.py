"""The four statuses of a cab."""

from enum import IntEnum


class Status(IntEnum):
    """What a cab is doing. Only a vacant one can be hailed. Prepared days store the numbers."""

    VACANT = 0
    OCCUPIED = 1
    BOOKED = 2
    OFF = 3
