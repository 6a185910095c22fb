"""A re-entrant lock and its conditions, as in java.util.concurrent."""

from poolcheck.language.core import (
    atomic,
    guard,
    hold,
    locking,
    maybe,
    primitive,
    remark,
    spuriously,
)
from poolcheck.language.threads import Thread, current_thread, wait_until


@primitive
class Lock:
    """Re-entrant and unfair: any waiting thread may be the next to get it."""

    _owner: Thread | None = None
    _reentries: int = 0

    @atomic
    @locking
    def acquire(self) -> None:
        if self._owner is current_thread():
            self._reentries += 1
        else:
            guard(self._owner is None)
            self._owner = current_thread()
        hold(self, "take")

    @atomic
    def try_acquire(self) -> bool:
        if self._owner is not None and self._owner is not current_thread():
            return False
        self.acquire()
        return True

    @atomic
    @locking
    def release(self) -> None:
        assert self._owner is current_thread(), "released a lock that this thread does not hold"
        if self._reentries > 0:
            self._reentries -= 1
        else:
            self._owner = None
        hold(self, "drop")

    @atomic
    def locked(self) -> bool:
        """Whether any thread holds the lock."""
        return self._owner is not None

    @atomic
    def held_by(self, thread: Thread) -> bool:
        return self._owner is thread

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    @locking
    def _suspend(self) -> int:
        assert self._owner is current_thread(), "waited without holding the condition's lock"
        reentries = self._reentries
        self._owner = None
        self._reentries = 0
        hold(self, "suspend")
        return reentries

    @atomic
    @locking
    def _resume(self, reentries: int) -> None:
        guard(self._owner is None)
        self._owner = current_thread()
        self._reentries = reentries
        hold(self, "resume")
        remark("has the lock again")


@primitive
class Condition:
    """A wait set on a lock. Notifying does not need the lock, as in C++ and POSIX."""

    def __init__(self, lock: Lock, *, spurious: bool = False) -> None:
        self._lock = lock
        self._spurious = spurious
        self._waiting: set[Thread] = set()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def wait(self, *, timed: bool = False) -> bool:
        """Release the lock, sleep, and take it again. False if a timed wait expired."""
        with atomic():
            reentries = self._lock._suspend()
            self._waiting.add(current_thread())
            remark("releases the lock and sleeps")
        try:
            return self._wake(timed)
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
        if not self._waiting:
            remark("nobody is waiting")
        self._waiting.clear()

    @atomic
    def _wake(self, timed: bool) -> bool:
        if current_thread() not in self._waiting:
            remark("was notified")
            return True
        self._waiting.remove(current_thread())
        if self._spurious and maybe():
            spuriously()
            remark("wakes spuriously", notable=True)
            return True
        return wait_until(False, timed=timed, interruptible=True)
