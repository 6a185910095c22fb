"""The virtual clock of a model that gives durations or reads the time.

It is a daemon thread, whose steps let time pass. `ir.instants` says how instants are stored, and
the manual's page on time has the rules.
"""

from enum import IntEnum
from math import inf
from typing import Any

from poolcheck.ir import instants, tags
from poolcheck.language.core import (
    Interrupted,
    atomic,
    guard,
    maybe,
    only_in_threads,
    primitive,
    remark,
    spuriously,
)
from poolcheck.language.intrinsics import (
    any_member,
    beyond,
    each_member,
    idleness,
    note,
    noted,
    set_operation,
)
from poolcheck.language.threads import (
    Thread,
    current_thread,
    keeps_time,
    the_clock,
    timeout_bound,
)

NOW, EARLIEST, LATEST, FORGOTTEN = (
    each / instants.SECOND
    for each in (instants.NOW, instants.EARLIEST, instants.LATEST, instants.FORGOTTEN)
)
WALL_NOW = instants.WALL.now / instants.SECOND
MOST_HOLD_UPS = 100
"""Each hold-up uses at least this part of the stall, or tiny ones would go on almost for ever."""
MOST_BETWEEN_DEADLINES = 2
"""How many hold-ups in a run may end at a moment that is no deadline."""
MOST_RESCUES = 3
_MINUTE = 60.0
_ONLY_DAEMONS = 1


class _Length(IntEnum):
    SHORT = 0
    BEYOND_THE_STALL = 1
    OVER_A_MINUTE = 2


# Intrinsics. Those that are about "this wait" mean the line of the model that began it.


def next_instant(after: float, /, *, in_fields: bool = False) -> float:
    """See `ir.ops.NextInstant`."""
    only_in_threads("next_instant")


def shift(low: float, high: float, amount: float, /) -> None:
    """See `ir.ops.Shift`."""


def spans() -> tuple[float, ...]:
    """0, and the constants that the model adds to times or compares with them."""
    only_in_threads("spans")


def horizon() -> float:
    """A stretch of time that is longer than any that the model can be expected to measure."""
    only_in_threads("horizon")


def is_by_design(is_sleep: bool, /) -> bool:
    """Whether this wait is known to run out in some run, or this sleep is in a `while` loop."""
    only_in_threads("is_by_design")


def record_wait(has_run_out: bool, /) -> None:
    """Record, as coverage, that this wait was longer than the stall, and how it ended."""


def record_rescues(count: int, /) -> None:
    """Record, as coverage, that a run has finished with so many rescues by a long timeout."""


def judge_rescues(count: int, /) -> None:
    """Violate `no-missed-wake-up` if some run is known to finish with fewer."""


@primitive
@atomic
def monotonic() -> float:
    """What `time.monotonic` and `time.perf_counter` mean in a model."""
    return NOW + int(the_clock().read())


@primitive
@atomic
def time() -> float:
    """What `time.time` means in a model."""
    return WALL_NOW + int(the_clock().read())


@primitive
def sleep(seconds: float, /) -> None:
    """What `time.sleep` means in a model. An interrupt ends it, as in Java."""
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    if is_clocked := keeps_time():
        the_clock().start_wait(seconds, True)
    with atomic():
        thread = current_thread()
        if is_clocked:
            guard(thread._patience <= 0 or thread._interrupted)
            the_clock().end_wait(False)
        if Thread.interrupted():
            raise Interrupted
        remark("wakes")


@primitive
class TimeoutBound:
    """Counts the timeouts that end while another thread could move."""

    def __init__(self, most: int) -> None:
        self._left = most

    def admit_timeout(self) -> None:
        if self._left > 0:
            self._left -= 1
        else:
            guard(idleness())

    def admit_hold_up(self) -> None:
        guard(self._left > 0)
        self._left -= 1


@primitive
class Clock(Thread):
    daemon = True

    _waiting: frozenset[Thread] = frozenset()
    _beat: int = 0
    """Always 0. It is written when time passes, and so makes that race with reading the time."""
    _between_deadlines: int = 0
    _rescues: int = 0
    has_paused: bool = False
    """Threads have been held up for longer than the stall."""

    def __init__(self, stall: float | None, tick: float) -> None:
        self.name, self._tick = "clock", tick
        self._stall = self._stall_left = inf if stall is None else float(stall)
        self._least_cost = self._stall / MOST_HOLD_UPS

    def read(self) -> int:
        """Add this to the fixed reading of a clock."""
        note(self, "read")
        return self._beat

    def start_wait(self, seconds: float, is_sleep: bool) -> None:
        with atomic():
            thread, is_long = current_thread(), seconds > self._stall
            thread._patience = max(0.0, seconds)
            thread._may_hurry = is_long and is_by_design(is_sleep)
            if is_long and not is_sleep:
                is_very_long = seconds > _MINUTE
                thread._wait_length = (
                    _Length.OVER_A_MINUTE if is_very_long else _Length.BEYOND_THE_STALL
                )
                record_wait(False)
            self._waiting = set_operation("with", self._waiting, thread)
            remark("begins to sleep" if is_sleep else "begins to wait")

    @atomic
    def end_wait(self, must_run_out: bool) -> None:
        thread = current_thread()
        if must_run_out:
            guard(thread._patience <= 0)
            if thread._wait_length:
                record_wait(True)
        thread._patience, thread._wait_length, thread._may_hurry = 0.0, _Length.SHORT, False
        self._waiting = set_operation("without", self._waiting, thread)

    def run(self) -> None:
        while True:
            with atomic():
                if not maybe():
                    self._jump()
                    continue
                spuriously()
                if timeout_bound() is not None:
                    timeout_bound().admit_hold_up()
                if noted(self, "read") and maybe():
                    self._hold_up(self._until_a_change())
                    continue
                guard(set_operation("size", self._waiting))
                thread = any_member(self._waiting)
                guard(0 < thread._patience < inf)
                if maybe():
                    self._pause_for(thread)
                else:
                    self._hold_up(thread._patience)

    def _jump(self) -> None:
        """When no thread can move, go to the earliest deadline."""
        guard(idle := idleness())
        earliest, rescued = inf, inf
        for thread in each_member(self._waiting):
            if thread._patience > 0:
                earliest = min(earliest, thread._patience)
                if thread._wait_length == _Length.OVER_A_MINUTE:
                    rescued = min(rescued, thread._patience)
        if idle == _ONLY_DAEMONS:
            record_rescues(self._rescues)
        guard(earliest < inf)
        if noted(self, "watched"):
            earliest = min(earliest, self._next_change(-self._tick) or self._tick)
        remark("lets {} s pass, as no thread can move", earliest)
        if idle != _ONLY_DAEMONS and rescued == earliest:
            self._rescues = min(self._rescues + 1, MOST_RESCUES)
            judge_rescues(self._rescues)
        self._pass(earliest)

    def _hold_up(self, seconds: float) -> None:
        guard(0 < seconds <= self._stall_left)
        # While all threads wait, only a property could tell this from a jump.
        guard(noted(self, "watched") or not idleness())
        if self._stall < inf:
            self._stall_left = max(0.0, self._stall_left - max(seconds, self._least_cost))
        remark("holds the threads up for {} s", seconds, notable=True, tag=tags.HELD_UP)
        self._pass(seconds)

    def _until_a_change(self) -> float:
        """The time to a moment at which a comparison of times may change, or to just after it."""
        guard(self._between_deadlines < MOST_BETWEEN_DEADLINES)
        self._between_deadlines += 1
        most, seconds = min(self._stall_left, horizon()), 0.0
        if maybe():
            return most - most % self._tick
        while maybe():
            seconds = self._next_change(seconds)
            guard(seconds <= most)
        return seconds + self._tick if maybe() else seconds

    def _next_change(self, after: float) -> float:
        """In seconds from now."""
        seconds = inf
        for span in spans():
            seconds = min(seconds, next_instant(NOW + after - span) - NOW + span)
        return seconds + -seconds % self._tick

    def _pause_for(self, thread: Thread) -> None:
        """End a long wait that is part of the design, since the next call can come at any time.

        Other waits are not shortened by it. Nor are the deadlines that only a local variable holds:
        they guard a call that is under way.
        """
        guard(thread._may_hurry)
        seconds, thread._patience = thread._patience, 0.0
        remark(
            "holds the others up for {} s, until the timeout of {}",
            seconds,
            thread,
            notable=True,
            tag=tags.HELD_UP,
        )
        deadline = NOW
        while noted(self, "read") and (deadline := next_instant(deadline)) < NOW + seconds:
            if next_instant(deadline - 1e-6, in_fields=True) != deadline:
                shift(deadline, deadline, seconds)
        if noted(self, "excuses"):
            self.has_paused = True
        self._age(seconds)

    def _pass(self, seconds: float) -> None:
        for thread in each_member(self._waiting):
            if thread._patience < inf:
                thread._patience = max(0.0, thread._patience - seconds)
        self._age(seconds)

    def _age(self, seconds: float) -> None:
        """Move instants into the past. Forget how long each gap beyond the horizon is."""
        if not noted(self, "read"):
            return
        self._beat = 0
        shift(EARLIEST, LATEST, -seconds)
        older = next_instant(EARLIEST)
        while older < NOW:
            newer = min(next_instant(older), NOW)
            if newer - older > horizon():
                shift(EARLIEST, older, newer - older - horizon() - FORGOTTEN)
            older = newer

    def check_comparison(self, first: Any, second: Any) -> None:
        """Give up if the answer depends on a stretch of time that has been forgotten."""
        gap = abs(first - second)
        is_eroded = FORGOTTEN / 2 < gap < EARLIEST and not 0 < gap % FORGOTTEN < FORGOTTEN / 2
        if is_eroded or all(FORGOTTEN / 2 < abs(each) < EARLIEST for each in (first, second)):
            beyond("times are compared that lie too far back for the clock to tell")
