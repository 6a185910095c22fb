"""Atomics, semaphores, latches and events."""

import builtins
from typing import Generic, TypeVar

from poolcheck.language.core import atomic, primitive, remark
from poolcheck.language.threads import Thread, current_thread, start_wait, wait_until

T = TypeVar("T")


@primitive
class Atomic(Generic[T]):
    """A variable whose operations each take one step, like Java's AtomicInteger.

    It holds a number, an Enum member, an object, or a tuple of those, which can model a packed
    word.
    """

    def __init__(self, value: T) -> None:
        self._value = value

    @atomic
    def get(self) -> T:
        """The current value."""
        return self._value

    @atomic
    def set(self, value: T) -> None:
        """Replace the value."""
        self._value = value

    @atomic
    def swap(self, value: T) -> T:
        """Replace the value, and return the old one."""
        old, self._value = self._value, value
        return old

    @atomic
    def compare_and_set(self, expected: T, value: T) -> bool:
        """Replace the value if it equals `expected`, and return whether it did.

        It compares with ==, which for an object without __eq__ is identity.
        """
        if self._value != expected:
            return False
        self._value = value
        return True

    @atomic
    def add(self: "Atomic[int]", amount: int) -> int:
        """Add the amount, and return the new value."""
        self._value += amount
        return self._value


@primitive
class Semaphore:
    """A counting semaphore. It is unfair: any waiting thread may get the next permit."""

    def __init__(self, permits: int = 0) -> None:
        self._permits = permits

    def acquire(
        self, blocking: bool = True, timeout: float | None = None, *, timed: bool = False
    ) -> bool:
        """Take a permit, waiting for one. False if it may not wait, or a timed wait expired."""
        if not blocking:
            if timeout is not None:
                raise ValueError("a timeout is given for a call that does not block")
            return self.try_acquire()
        timed = start_wait(timeout, timed)
        with atomic():
            return wait_until(self._permits > 0, timed=timed, interruptible=True) and self._take()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _take(self) -> bool:
        self._permits -= 1
        return True

    @atomic
    def try_acquire(self) -> bool:
        """Take a permit if there is one, without waiting. True if one was taken."""
        return self._permits > 0 and self._take()

    @atomic
    def release(self, permits: int = 1) -> None:
        """Add permits. Any thread may do so."""
        assert permits > 0, "released no permit, or fewer"
        self._permits += permits

    @atomic
    def available(self) -> int:
        """The number of permits that are free now."""
        return self._permits


@primitive
class Latch:
    """A count that threads can wait to reach zero, like Java's CountDownLatch."""

    def __init__(self, count: int) -> None:
        assert count >= 0, "a latch's count cannot be negative"
        self._count = count

    @atomic
    def count_down(self) -> None:
        """Lower the count by one, unless it is zero."""
        self._count = max(0, self._count - 1)

    @atomic
    def count(self) -> int:
        """How many calls of `count_down` are still missing."""
        return self._count

    def wait(self, timeout: float | None = None, *, timed: bool = False) -> bool:
        """Wait until the count is zero. False if a timed wait expired."""
        timed = start_wait(timeout, timed)
        return wait_until(self._count == 0, timed=timed, interruptible=True)


@primitive
class Event:
    """A flag that threads can wait for, like `threading.Event`.

    `set` wakes every thread that is waiting, even if `clear` follows at once.
    """

    def __init__(self) -> None:
        self._is_set = False
        self._waiting: builtins.set[Thread] = set()

    @atomic
    def set(self) -> None:
        """Set the flag, and wake all waiting threads."""
        self._is_set = True
        self._waiting.clear()

    @atomic
    def clear(self) -> None:
        """Reset the flag, so that later calls of `wait` block."""
        self._is_set = False

    @atomic
    def is_set(self) -> bool:
        """Whether the flag is set."""
        return self._is_set

    def wait(self, timeout: float | None = None, *, timed: bool = False) -> bool:
        """Wait until the flag is set. False if a timed wait expired."""
        with atomic():
            if self._is_set:
                return wait_until(True, interruptible=True)
            self._waiting.add(current_thread())
            remark("sleeps")
        timed = start_wait(timeout, timed)
        with atomic():
            woken = current_thread() not in self._waiting
            self._waiting.discard(current_thread())
            return wait_until(woken, timed=timed, interruptible=True)
