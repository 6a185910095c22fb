"""Turns the program's errors into violations."""

import sys
from collections.abc import Callable
from functools import wraps
from types import FrameType, TracebackType
from typing import Any

from poolcheck.frontends.realpython.runtime.execution import EXECUTION, address, module_of
from poolcheck.frontends.realpython.runtime.outcome import DEPARTURE, violate
from poolcheck.ir.goals import ASSERTIONS, NO_UNCAUGHT


def failed(*message: object) -> AssertionError:
    """An `assert` of the user's fails. That counts even if a future or an `except` catches it."""
    error = AssertionError(*message)
    frame = sys._getframe(1)
    if not _is_expected(frame):
        violate(ASSERTIONS, describe(error), [(frame, frame.f_lineno)])
    return error


def _is_expected(frame: FrameType | None) -> bool:
    """Whether a test has said that it expects this, as with `pytest.raises(AssertionError)`."""
    while frame:
        code = frame.f_code  # A rewritten call has its method's name as a constant.
        names = [*code.co_names, *(it for it in code.co_consts if type(it) is str)]
        if "AssertionError" in code.co_names and any("aises" in name for name in names):
            return True
        frame = frame.f_back
    return False


def uncaught(error: BaseException, circumstance: str = "") -> None:
    """It returns only if the property is skipped."""
    name = ASSERTIONS if isinstance(error, AssertionError) else NO_UNCAUGHT
    violate(name, describe(error) + circumstance, raised_at(error.__traceback__))


def describe(error: BaseException) -> str:
    was_active, EXECUTION.active = EXECUTION.active, False
    try:
        message = str(error)
    except Exception:
        message = ""
    finally:
        EXECUTION.active = was_active
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def raised_at(traceback: TracebackType | None) -> list[tuple[FrameType, int]]:
    found = []
    while traceback:
        if not module_of(traceback.tb_frame).startswith("poolcheck."):
            found.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return found


def holds_error(holder: object, error: BaseException) -> None:
    """A future or the like has caught this. One that was never raised is only a value."""
    if isinstance(error, BaseException) and error.__traceback__ is not None:
        DEPARTURE.unexamined_errors[address(holder)] = holder, error


def examining(method: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a method through which the program learns of such an exception."""

    @wraps(method)
    def examine(self: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return method(self, *arguments, **keywords)
        finally:
            DEPARTURE.unexamined_errors.pop(address(self), None)
            del self  # The exception's traceback holds this frame, which would make a cycle.

    return examine


def report_unexamined_errors() -> None:
    for holder, error in DEPARTURE.unexamined_errors.values():
        uncaught(error, f", which stays in a {type(holder).__name__} that nobody examines")


def unraisable(arguments: Any) -> None:
    """Python only prints an exception in a finalizer, a weak reference's callback or atexit."""
    if EXECUTION.shared and EXECUTION.active and arguments.exc_value is not None:
        uncaught(arguments.exc_value, ", in a finalizer or an exit handler")
