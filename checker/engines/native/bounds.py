"""The bounds on integers, lists and object counts that let a state be packed into few bits.

Each starts as a guess. When a search exceeds one, it is widened and the search starts again.
"""

from collections.abc import Hashable
from typing import Literal, NamedTuple

from poolcheck.analysis.ranges import Range

MAX_SLOTS = 24
MAX_LENGTH = 256
MAX_COUNT = 2**16
"""An integer that counts its way past this many values is assumed to grow without end."""
MAX_BITS = 62


class Bound(NamedTuple):
    """Identifies one bound. `subject` names the bounded thing in messages.

    A "word" is the range of a 32-bit integer. If `limits` is "nothing", the bound is fixed and
    `subject` is the whole message.
    """

    limits: Literal["range", "word", "slots", "length", "nothing"]
    key: Hashable
    subject: str


HUGE_NUMBER = Bound("nothing", "number", "a number grew beyond 2**61")


class Bounds:
    def __init__(self) -> None:
        self._current: dict[Hashable, Range] = {}
        self.revision = 0

    def get(self, bound: Bound, guess: Range) -> Range:
        return self._current.setdefault((bound.limits, bound.key), guess)

    def obstacle(self, bound: Bound, value: int) -> str | None:
        """Why the bound cannot be widened to admit the value, or None if it can."""
        wider = self._wider(bound, value)
        return wider if isinstance(wider, str) else None

    def widen(self, bound: Bound, value: int) -> None:
        wider = self._wider(bound, value)
        assert not isinstance(wider, str)
        self._current[bound.limits, bound.key] = wider
        self.revision += 1

    def _wider(self, bound: Bound, value: int) -> Range | str:
        if bound.limits == "nothing":
            return bound.subject
        low, high = self._current[bound.limits, bound.key]
        if bound.limits == "word" and max(high, value) - min(low, value) > 2 * MAX_COUNT:
            return -(2**31), 2**31 - 1
        if bound.limits in ("range", "word"):
            return _wider_range(bound.subject, low, high, value)
        most = MAX_SLOTS if bound.limits == "slots" else MAX_LENGTH
        if high < most:
            return low, min(most, high + 1 if high < 4 else high * 3 // 2)
        if bound.limits == "slots":
            return f"more than {most} objects of kind `{bound.subject}` exist at once"
        return f"{bound.subject} grew past {most} items"


def _wider_range(subject: str, low: int, high: int, value: int) -> Range | str:
    size = 1 << (high - low).bit_length()
    if size >= MAX_COUNT and low - MAX_COUNT // 2 <= value <= low + size + MAX_COUNT // 2:
        return f"{subject} left its range of {size:,} values, at {value:,}"
    needed = 1 << (max(high, value) - min(low, value) + 1).bit_length()
    wider = max(needed, min(size * size, MAX_COUNT))
    if wider.bit_length() > MAX_BITS:
        return f"{subject} needs more than {MAX_BITS} bits"
    # The new range has `wider - 1` values, which leaves one bit pattern to represent None.
    return (low, low + wider - 2) if value > high else (high - wider + 2, high)
