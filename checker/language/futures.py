"""Futures, with the methods of `concurrent.futures.Future`."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from enum import Enum, auto
from typing import Any, Generic, TypeVar, cast

from poolcheck.language.core import atomic, primitive
from poolcheck.language.intrinsics import note, noted
from poolcheck.language.threads import start_wait, wait_until

T = TypeVar("T")


class Cancelled(CancelledError):
    """The result of a cancelled future was asked for."""


class TimedOut(TimeoutError):
    """A timed wait for a future's result expired."""


class _State(Enum):
    PENDING = auto()
    RUNNING = auto()
    CANCELLED = auto()
    FINISHED = auto()


@primitive
class Future(Generic[T]):
    """A result that one thread sets and others wait for.

    It is pending, then perhaps running, and in the end finished or cancelled.
    """

    _state: _State = _State.PENDING
    _result: T | None = None
    _exception: BaseException | None = None

    def __init__(self) -> None:
        self._callbacks: list[Callable[[Any], object]] = []

    @atomic
    def start(self) -> bool:
        """Claim it for running, after which it cannot be cancelled. False if it is not pending."""
        return self._advance(_State.RUNNING)

    def set_running_or_notify_cancel(self) -> bool:
        """As `start`, but it is a misuse if the future is running or finished."""
        with atomic():
            assert self.cancelled() or self._state is _State.PENDING, "the future was claimed twice"
            return self.start()

    def cancel(self) -> bool:
        """Cancel the future if it is still pending. True if it is now cancelled."""
        with atomic():
            if not self._advance(_State.CANCELLED):
                return self.cancelled()
        self._call_back()
        return True

    def set_result(self, result: T) -> None:
        """Finish the future with this result. An assertion fails if it is already done."""
        with atomic():
            self._expect_unfinished()
            self._state, self._result = _State.FINISHED, result
        self._call_back()

    def set_exception(self, exception: BaseException) -> None:
        """Finish the future with an exception, which `result` raises."""
        with atomic():
            self._expect_unfinished()
            self._state, self._exception = _State.FINISHED, exception
        self._call_back()

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        """Have the thread that finishes or cancels the future call this with it."""
        note(self, "calls back")
        with atomic():
            if not self.done():
                self._callbacks.append(callback)
                return
        self._call(callback)

    @atomic
    def running(self) -> bool:
        """Whether the future has been claimed, and is not yet finished."""
        return self._state is _State.RUNNING

    @atomic
    def cancelled(self) -> bool:
        """Whether the future has been cancelled."""
        return self._state is _State.CANCELLED

    @atomic
    def done(self) -> bool:
        """Whether the future is finished or cancelled."""
        return self._state in (_State.CANCELLED, _State.FINISHED)

    def result(self, timeout: float | None = None, *, timed: bool = False) -> T:
        """Wait for the result.

        Raises Cancelled if there will be none, or TimedOut if a timed wait expires.
        """
        timed = start_wait(timeout, timed)
        with atomic():
            self._await_end(timed)
            if self._exception is not None:
                raise self._exception
            return cast(T, self._result)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        """As `result`, but gives the exception, or None if there is a result."""
        timed = start_wait(timeout)
        with atomic():
            self._await_end(timed)
            return self._exception

    def _await_end(self, timed: bool) -> None:
        if not wait_until(self.done(), timed=timed, interruptible=True):
            raise TimedOut
        if self.cancelled():
            raise Cancelled

    def _call_back(self) -> None:
        if noted(self, "calls back"):
            for callback in self._callbacks:
                self._call(callback)

    def _call(self, callback: Callable[[Any], object]) -> None:
        callback(self)

    def _expect_unfinished(self) -> None:
        assert not self.done(), "the future was already done"

    def _advance(self, state: _State) -> bool:
        if self._state is not _State.PENDING:
            return False
        self._state = state
        return True
