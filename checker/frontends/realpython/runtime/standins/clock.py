"""The virtual clock, in place of the clocks and the sleep of `time` and `datetime`."""

import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from poolcheck.frontends.realpython.protocol import Kind, Label
from poolcheck.frontends.realpython.runtime import waiting
from poolcheck.frontends.realpython.runtime.calls import SPECIAL
from poolcheck.frontends.realpython.runtime.execution import (
    EXECUTION,
    ProgramThread,
    program_frames,
)
from poolcheck.frontends.realpython.runtime.library import LIBRARIES
from poolcheck.frontends.realpython.runtime.pauses import choose_pause
from poolcheck.frontends.realpython.runtime.standins.locks import seconds_of

_READING_TAKES = 1e-6
_UPTIME = 100_000.0
"""What the monotonic clocks read at the start. Programs take 0 to mean long ago."""


class Clock:
    def __init__(self) -> None:
        self._readings: dict[ProgramThread, int] = {}

    def readings(self, thread: ProgramThread) -> int:
        """How often the thread has read the clock, other than for a timeout or a log."""
        return self._readings.get(thread, 0)

    def read(self, caller: FrameType) -> float:
        """The seconds since the start. The thread may be held up just before it gets them."""
        execution = EXECUTION
        me = execution.me
        counts_down = LIBRARIES.keeps_time(caller)
        if execution.active and not counts_down:
            me.effects += 1
            self._readings[me] = self._readings.get(me, 0) + 1
            can_stall = execution.shared and execution.stall and not me.starter
            if can_stall and (pause := choose_pause(caller)):
                me.clock += pause
                if execution.observer:
                    execution.observer.primitive(
                        f"is held up for {round(pause, 3):,g} s", None, None
                    )
        me.clock += _READING_TAKES
        # Another thread's early timeout must not use up a guard, as in the main thread's loops.
        is_guard = counts_down or me is execution.threads[0]
        return me.clock + (me.skew if is_guard else me.seen_skew)


CLOCK = Clock()


class _Function:
    """Like a built-in function, it is not bound to an instance when a class has it as a member."""

    def __init__(self, real: Callable[..., Any], function: Callable[..., Any]) -> None:
        self._function = function
        self.__name__ = self.__qualname__ = real.__name__
        self.__module__, self.__doc__ = real.__module__, real.__doc__

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> str:
        return self.__name__


def stand_in(module: Any, name: str, function: Callable[..., Any]) -> None:
    if hasattr(module, name):
        setattr(module, name, _Function(getattr(module, name), function))


def _now(start: float) -> float:
    return start + CLOCK.read(next(program_frames(sys._getframe())))


def sleep(seconds: Any, kind: int = Kind.SLEEP) -> None:
    if (seconds := seconds_of(seconds)) < 0:
        raise ValueError("sleep length must be non-negative")
    waiting.sleep(float(seconds), kind)
    if EXECUTION.observer:
        EXECUTION.observer.primitive(f"sleeps for {seconds:g} s", None, None)


def sleep_until_idle(seconds: Any) -> None:
    sleep(seconds, Kind.IDLE)


def _datetime_now(site: Label, function: Any, /, tz: Any = None) -> Any:
    now = _now(EXECUTION.epoch)
    if function.__name__ == "utcnow":
        utc = sys.modules["datetime"].UTC
        return function.__self__.fromtimestamp(now, utc).replace(tzinfo=None)
    return function.__self__.fromtimestamp(now, *[tz] * (tz is not None))


def _of_now(real: Callable[..., Any]) -> Callable[..., Any]:
    """For `localtime` and its kin, which take the current time unless they are given one."""
    return lambda seconds=None: real(_now(EXECUTION.epoch) if seconds is None else seconds)


def install() -> None:
    starts = {"time": EXECUTION.epoch, "monotonic": _UPTIME, "perf_counter": _UPTIME}
    for name, start in starts.items():
        stand_in(time, name, lambda start=start: _now(start))
        stand_in(time, f"{name}_ns", lambda start=start: int(_now(start) * 1e9))

    def by_id(clock: int) -> float:
        return _now(EXECUTION.epoch if clock == time.CLOCK_REALTIME else _UPTIME)

    stand_in(time, "clock_gettime", by_id)
    stand_in(time, "clock_gettime_ns", lambda clock: int(by_id(clock) * 1e9))
    for name in ("process_time", "thread_time"):
        stand_in(time, name, lambda: _now(0.0))
        stand_in(time, f"{name}_ns", lambda: int(_now(0.0) * 1e9))
    for name in ("localtime", "gmtime", "ctime"):
        stand_in(time, name, _of_now(getattr(time, name)))
    strftime, asctime = time.strftime, time.asctime
    stand_in(time, "strftime", lambda text, *when: strftime(text, *when or [time.localtime()]))
    stand_in(time, "asctime", lambda *when: asctime(*when or [time.localtime()]))
    stand_in(time, "sleep", sleep)
    for name in ("datetime.now", "datetime.utcnow", "date.today", "datetime.today"):
        SPECIAL[name] = _datetime_now
