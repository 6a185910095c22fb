"""Locks."""

from typing import Any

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
from poolcheck.language.intrinsics import note, noted
from poolcheck.language.threads import Thread, current_thread, start_wait, wait_until


@primitive
class Lock:
    """A re-entrant lock, usually used as `with lock:`.

    It is unfair: any waiting thread may be the next to get it.
    """

    _owner: Thread | None = None
    _reentries: int = 0

    def acquire(self, blocking: bool = True, timeout: float | None = -1) -> bool:
        """Take the lock, waiting while another thread holds it. True if it was taken.

        An interrupt does not end the wait.
        """
        if timeout is not None and timeout != -1 and (timeout < 0 or not blocking):
            raise ValueError("the timeout is negative, or given for a call that does not block")
        if not blocking:
            return self.try_acquire()
        if timeout is None or timeout < 0:
            self._take()
            return True
        timed = start_wait(timeout)
        with atomic():
            return wait_until(self._is_free(), timed=timed) and self.try_acquire()

    @atomic
    def try_acquire(self) -> bool:
        """Take the lock unless another thread holds it, without waiting. True if it was taken."""
        if not self._is_free():
            return False
        self._take()
        return True

    @atomic
    @locking
    def release(self) -> None:
        """Undo one `acquire`. It is a failed assertion if this thread does not hold the lock."""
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
        """Whether that thread holds the lock."""
        return self._owner is thread

    def __enter__(self) -> None:
        self._take()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _is_free(self) -> bool:
        return self._owner is None or self._owner is current_thread()

    @atomic
    @locking
    def _take(self) -> None:
        if self._owner is current_thread():
            self._reentries += 1
        else:
            guard(self._owner is None)
            self._owner = current_thread()
        hold(self, "take")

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
class Mutex(Lock):
    """A lock that is not re-entrant, like `threading.Lock` and Go's `sync.Mutex`.

    A thread that takes it twice waits for ever. Any thread may release it.
    """

    def release(self) -> None:
        """Let go of it. It is a failed assertion if no thread holds it."""
        note(self, "released by hand")
        self.__exit__()

    def __exit__(self, *exception: object) -> None:
        with atomic():
            # The reductions distrust a lock that this branch writes, so leave it out if it can be.
            if noted(self, "released by hand") and self._owner not in (None, current_thread()):
                self._owner = None
            else:
                super().release()

    @atomic
    @locking
    def _take(self) -> None:
        guard(self._owner is None)
        self._owner = current_thread()
        hold(self, "take")

    def _is_free(self) -> bool:
        return self._owner is None


@primitive
class ReadWriteLock:
    """Use it as `with lock.read:` or `with lock.write:`.

    A waiting writer may or may not keep new readers out: both are tried. If it is `reentrant`, as
    in Java, a thread that holds it can read again, and its writer can write again. Otherwise, as
    in Go, that can deadlock.
    """

    def __init__(self, *, reentrant: bool = True) -> None:
        self._reentrant = reentrant
        self._writer: Thread | None = None
        self._writes = 0
        self._readers: list[Thread] = []
        self._waiting_writers = 0
        self.read, self.write = _ReadLock(self), _WriteLock(self)


@primitive
class _Side:
    def __init__(self, both: ReadWriteLock) -> None:
        self._both = both

    def __enter__(self: Any) -> None:
        self.acquire()

    def __exit__(self: Any, *exception: object) -> None:
        self.release()


@primitive
class _ReadLock(_Side):
    def acquire(self, blocking: bool = True, timeout: float | None = None) -> bool:
        timed, both = start_wait(timeout, not blocking), self._both
        with atomic():
            me = current_thread()
            is_again = both._reentrant and (both._writer is me or me in both._readers)
            may_enter = is_again or both._writer is None
            if may_enter and not is_again and both._waiting_writers > 0:
                if may_enter := maybe():
                    spuriously()
            if not wait_until(may_enter, timed=timed):
                return False
            both._readers.append(me)
            return True

    @atomic
    def release(self) -> None:
        assert current_thread() in self._both._readers, "released a lock that it does not hold"
        self._both._readers.remove(current_thread())


@primitive
class _WriteLock(_Side):
    def acquire(self, blocking: bool = True, timeout: float | None = None) -> bool:
        both = self._both
        with atomic():
            if self._try_to_take():
                return True
            if not blocking:
                return False
            both._waiting_writers += 1
            remark("has to wait")
        timed = start_wait(timeout)
        with atomic():
            both._waiting_writers -= 1
            return wait_until(self._try_to_take(), timed=timed)

    @atomic
    def release(self) -> None:
        both = self._both
        assert both._writer is current_thread(), "released a lock that it does not hold"
        both._writes -= 1
        if both._writes == 0:
            both._writer = None

    def _try_to_take(self) -> bool:
        both = self._both
        is_again = both._reentrant and both._writer is current_thread()
        if not is_again and (both._writer is not None or both._readers):
            return False
        both._writer = current_thread()
        both._writes += 1
        return True
