"""How points in time are numbers.

The clock always reads NOW. When time passes, every stored instant is moved into the past instead,
so that states which differ only in the time of day are one state. A number of a `timed` type is an
instant if it is near NOW, and otherwise a duration or some other quantity.
"""

SECOND = 10**6
NOW = 2**50 // SECOND * SECOND
EARLIEST, LATEST = NOW // 2, NOW * 3 // 2
"""Instants lie between these."""
FORGOTTEN = 2**40
"""Marks a stretch of time whose exact length is no longer known, by being added to it."""
LONGEST = FORGOTTEN // 4
"""The longest duration that a model may have."""
INFINITY = 2**58


def is_instant(value: object) -> bool:
    return isinstance(value, int) and EARLIEST <= value <= LATEST


def instant_in_words(value: int, elapsed: int) -> str:
    """As seconds since the run began. Empty for an ordinary quantity."""
    if abs(value) > INFINITY // 2:
        return "inf" if value > 0 else "-inf"
    if not is_instant(value):
        return ""
    if value < NOW - FORGOTTEN // 2:
        return "long ago"
    return f"t={(value - NOW + elapsed) / SECOND:.12g}"
