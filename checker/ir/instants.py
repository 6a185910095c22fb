"""How points in time are numbers.

A clock always gives the same reading. When time passes, every stored instant is moved into the past
instead, so that states which differ only in the time of day are one state. A number is an instant
if it is near the reading of one of its type's clocks, and otherwise a duration or some other
quantity.

The IR's instructions take all instants as the monotonic clock would give them, in microseconds.
"""

from typing import NamedTuple

SECOND = 10**6
NOW = 2**50 // SECOND * SECOND
EARLIEST, LATEST = NOW // 2, NOW * 3 // 2
"""Instants lie between these."""
FORGOTTEN = 2**40 // SECOND * SECOND
"""Marks a stretch of time whose exact length is no longer known, by being added to it."""
LONGEST = FORGOTTEN // 4
"""The longest duration that a model may have."""
INFINITY = 2**58


class Dial(NamedTuple):
    """How one clock writes instants. So many `units` are so many `microseconds`."""

    now: int
    units: int = 1
    microseconds: int = 1

    @property
    def earliest(self) -> int:
        return self.now - self.length(NOW - EARLIEST)

    @property
    def latest(self) -> int:
        return self.now + self.length(LATEST - NOW)

    def length(self, microseconds: int) -> int:
        return microseconds * self.units // self.microseconds

    def instant(self, value: object) -> int | None:
        """None unless the value is an instant of this clock."""
        if not isinstance(value, int) or not self.earliest <= value <= self.latest:
            return None
        return EARLIEST + (value - self.earliest) * self.microseconds // self.units


MONOTONIC, WALL = Dial(NOW), Dial(4 * 10**9 * SECOND)
MILLISECONDS, NANOSECONDS = Dial(2**56, 1, 1000), Dial(2**61, 1000, 1)
