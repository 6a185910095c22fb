"""Conditions on a lock, with Java's rules and with Python's."""

from collections.abc import Callable
from typing import TypeVar

from poolcheck.ir import tags
from poolcheck.language.core import atomic, guard, maybe, primitive, remark, spuriously
from poolcheck.language.locks import Lock
from poolcheck.language.threads import Thread, current_thread, end_wait, start_wait, wait_until

T = TypeVar("T")


@primitive
class _Monitor:
    _lock: Lock

    def __enter__(self) -> None:
        self._lock.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._lock.__exit__()

    def acquire(self, blocking: bool = True, timeout: float | None = -1) -> bool:
        """Take the condition's lock."""
        return self._lock.acquire(blocking, timeout)

    def release(self) -> None:
        """Release the condition's lock."""
        self._lock.release()

    def wait(self, timeout: float | None = None, *, timed: bool = False) -> bool:
        """Release the lock, sleep, and take it again. False if a timed wait expired."""
        return self._wait(start_wait(timeout, timed), True)

    def wait_for(
        self, predicate: Callable[[], T], timeout: float | None = None, *, timed: bool = False
    ) -> T:
        """Wait until the predicate is true or the wait expires, and return its last result."""
        if result := predicate():
            return result
        timed = start_wait(timeout, timed)
        try:
            while True:
                has_time_left = self._wait(timed, False)
                if (result := predicate()) or not has_time_left:
                    return result
        finally:
            end_wait(timed)

    def _wait(self, timed: bool, is_last_round: bool) -> bool:
        raise NotImplementedError


@primitive
class Condition(_Monitor):
    """A condition variable on a lock, with Java's rules.

    A waiter that has timed out cannot use up a notify. Notifying does not need the lock, as in C++
    and POSIX. With `spurious=True`, a waiter can also wake without a notify.
    """

    def __init__(self, lock: Lock | None = None, *, spurious: bool = False) -> None:
        self._lock = Lock() if lock is None else lock
        self._spurious = spurious
        self._waiting: set[Thread] = set()

    def _wait(self, timed: bool, is_last_round: bool) -> bool:
        with atomic():
            reentries = self._lock._suspend()
            # A thread that is already interrupted must raise. Keep it out of the wait set, so that
            # no notify can pick it.
            interrupted = current_thread()._interrupted
            if not interrupted:
                self._waiting.add(current_thread())
            remark("releases the lock and sleeps")
        try:
            return self._wake(timed, is_last_round, interrupted)
        finally:
            self._lock._resume(reentries)

    @atomic
    def notify(self) -> None:
        """Wake any one waiting thread."""
        if self._waiting:
            remark("wakes {}", self._waiting.pop())
        else:
            remark("nobody is waiting")

    @atomic
    def notify_all(self) -> None:
        """Wake all waiting threads."""
        if not self._waiting:
            remark("nobody is waiting")
        self._waiting.clear()

    @atomic
    def _wake(self, timed: bool, is_last_round: bool, came_interrupted: bool) -> bool:
        if not came_interrupted and current_thread() not in self._waiting:
            remark("was notified")
            end_wait(is_last_round and timed)
            return True
        self._waiting.discard(current_thread())
        if self._spurious and maybe():
            guard(not came_interrupted)
            spuriously()
            remark("wakes spuriously", notable=True, tag=tags.SPURIOUS_WAKE_UP)
            end_wait(is_last_round and timed)
            return True
        return wait_until(False, timed=timed, interruptible=True)


@primitive
class PythonCondition(_Monitor):
    """As `threading.Condition`: waiters are woken in order, and notifying needs the lock.

    A waiter that has timed out keeps its place until it has the lock again. A notify that comes
    in between is spent on it, and wakes nobody.
    """

    def __init__(self, lock: Lock | None = None) -> None:
        self._lock = Lock() if lock is None else lock
        self._waiting: list[Thread] = []

    def _wait(self, timed: bool, is_last_round: bool) -> bool:
        with atomic():
            reentries = self._lock._suspend()
            interrupted = current_thread()._interrupted
            if not interrupted:
                self._waiting.append(current_thread())
            remark("releases the lock and sleeps")
        try:
            with atomic():
                if not interrupted and current_thread() not in self._waiting:
                    remark("was notified")
                    end_wait(is_last_round and timed)
                    return True
                return wait_until(False, timed=timed, interruptible=True)
        finally:
            with atomic():
                self._lock._resume(reentries)
                if current_thread() in self._waiting:
                    self._waiting.remove(current_thread())

    @atomic
    def notify(self, n: int = 1) -> None:
        """Wake the `n` threads that have waited longest."""
        assert self._lock.held_by(current_thread()), "notified without holding the condition's lock"
        if not self._waiting:
            remark("nobody is waiting")
        while self._waiting and n > 0:
            remark("notifies {}", self._waiting.pop(0))
            n -= 1

    @atomic
    def notify_all(self) -> None:
        """Wake all waiting threads. The caller must hold the lock."""
        self.notify(len(self._waiting))
