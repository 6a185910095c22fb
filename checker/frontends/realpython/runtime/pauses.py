"""Decides for how long a thread may be held up just before it reads the clock.

No pause and the longest pause are always tried, which covers both sides of one deadline. A program
that compares a reading with several deadlines can do something else between them. So the
comparisons that follow a reading are watched, and a pause between each two deadlines is added.
"""

from _datetime import datetime, timedelta  # type: ignore[import-not-found]
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from types import FrameType
from typing import Any

from poolcheck.frontends.realpython.protocol import FIXED_PAUSES, SLACK, Kind, Label
from poolcheck.frontends.realpython.rewriting.compiling import is_users
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, ProgramThread, label_of
from poolcheck.frontends.realpython.runtime.scheduler import choose

_VARIED = 3
"""How many of a thread's readings at one line can have pauses of several lengths."""
_MOST_PAUSES, _MOST_COMPARISONS = FIXED_PAUSES + 8, 16
_NONE, _LONGEST = 0, 1
_NANOSECOND, _NOT_A_COUNT = 1e-9, 10**5


@dataclass
class _Reading:
    label: Label
    way: int
    tried: list[float]
    """The pauses that the search tries there."""
    deadlines: set[float] = field(default_factory=set)
    """The pauses at which a comparison would have come out differently."""
    comparisons: int = 0


READINGS: dict[ProgramThread, _Reading] = {}
"""Each thread's last reading, while its comparisons are watched."""
_at_each_line: Counter[tuple[ProgramThread, Label]] = Counter()


def choose_pause(caller: FrameType) -> float:
    """Libraries and loops read the clock so often that they get fewer pauses."""
    me, label = EXECUTION.me, label_of(caller)
    EXECUTION.note("clock", "is read")
    _at_each_line[me, label] += 1
    pauses = EXECUTION.knowledge.pauses_before(label, EXECUTION.stall)
    is_early = _at_each_line[me, label] <= _VARIED
    if not is_early or not (is_users(caller.f_code.co_filename) or len(pauses) > FIXED_PAUSES):
        pauses = pauses[: _LONGEST + 1]
    way = choose(label, len(pauses), Kind.CLOCK)
    READINGS.pop(me, None)
    if is_early and way in (_NONE, _LONGEST):
        READINGS[me] = _Reading(label, way, pauses)
    return pauses[way]


def note_comparison(left: object, right: object) -> None:
    if not (reading := READINGS.get(EXECUTION.me)) or not (gap := _seconds_between(left, right)):
        return
    reading.comparisons += 1
    if reading.comparisons > _MOST_COMPARISONS:
        del READINGS[EXECUTION.me]
    elif gap < (longest := reading.tried[_LONGEST]):
        reading.deadlines.add(gap if reading.way == _NONE else longest - gap)
        _add_pauses(reading)


def _seconds_between(left: Any, right: Any) -> float:
    """0 unless they could be times."""
    types = {type(left), type(right)}
    if types == {int}:
        return abs(left - right) * _NANOSECOND if _NOT_A_COUNT < abs(left - right) < 2**63 else 0
    try:
        if types <= {int, float}:
            return float(abs(left - right))
        if types in ({datetime}, {timedelta}):
            return float(abs(left - right).total_seconds())
    except (OverflowError, TypeError):  # The comparison itself has the last word.
        pass
    return 0


def _add_pauses(reading: _Reading) -> None:
    for earlier, later in pairwise(sorted(reading.deadlines)):
        is_new = not any(earlier + SLACK < pause < later - SLACK for pause in reading.tried)
        if is_new and later - earlier > 4 * SLACK and len(reading.tried) < _MOST_PAUSES:
            EXECUTION.learn("pauses", f"{reading.label} {(earlier + later) / 2:.6f}")
