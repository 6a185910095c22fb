"""Ends an execution: sends what happened to the search, and leaves the process at once."""

import os
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NoReturn

from poolcheck.frontends.realpython.protocol import UNCONTROLLED, send
from poolcheck.frontends.realpython.rewriting.compiling import is_users
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, Ending, program_frames


class Departure:
    """What other parts of the runtime have to do, or to say, when an execution ends."""

    def __init__(self) -> None:
        self.channel = -1
        self.clean_ups: list[Callable[[], object]] = []
        self.unexamined_errors: dict[int, tuple[Any, BaseException]] = {}
        """Futures and the like, by address, that hold an exception which nobody has looked at."""
        self.recorder: Callable[[], Any] = lambda: None
        """Makes an observer, for a failure before the snapshot."""


DEPARTURE = Departure()


def end(ending: Ending) -> NoReturn:
    """No `finally` or finalizer of the program runs after this."""
    execution = EXECUTION
    execution.active = False
    observer = execution.observer if execution.shared else DEPARTURE.recorder()
    outcome = (
        ending.kind,
        ending.detail,
        execution.steps,
        {thread.id: thread.operations for thread in execution.threads},
        execution.first_open,
        [*execution.news],
        execution.waits,
        execution.idle_expiries,
        execution.deaths,
        execution.threads[0].clock,
        bool(DEPARTURE.unexamined_errors),
        {topic: sorted(texts) for topic, texts in execution.notes.items()},
        observer and observer.recording(ending),
    )
    leave(("outcome", outcome))


def leave(message: object = None) -> NoReturn:
    EXECUTION.active = False
    try:
        for clean_up in DEPARTURE.clean_ups:
            clean_up()
        if message:
            send(DEPARTURE.channel, message)
    finally:
        os._exit(0)


def violate(name: str, detail: str, calls: Sequence[tuple[FrameType, int]] = ()) -> None:
    """It returns only if the property is skipped."""
    if name not in EXECUTION.skipped:
        end(Ending(name, detail, calls))


def give_up(reason: str, frame: FrameType | None = None, *, located: bool = False) -> NoReturn:
    """The program's current line is added to the reason, unless that is already `located`."""
    end(Ending(UNCONTROLLED, reason if located else f"{reason}{where(frame)}"))


def doubt_unless_alone(what: str) -> None:
    """For a change that other threads could notice with no hook. It rules out a pass."""
    me = EXECUTION.me
    if not all(it is me or it.has_ended_before(me) for it in EXECUTION.threads):
        EXECUTION.note("doubts", f"{what} while other threads run{where()}")


def where(frame: FrameType | None = None) -> str:
    """The words "at file:line", preferably in the user's own code."""
    frames = list(program_frames(frame))
    own = [each for each in frames if is_users(each.f_code.co_filename)]
    if found := next(iter(own or frames), None):
        return f" at {os.path.basename(found.f_code.co_filename)}:{found.f_lineno}"
    return ""
