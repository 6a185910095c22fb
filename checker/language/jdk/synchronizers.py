"""AbstractQueuedSynchronizer, Semaphore and CountDownLatch."""

from typing import Any

from poolcheck.language.core import Interrupted, atomic, guard, maybe, spuriously
from poolcheck.language.intrinsics import note, noted, set_operation
from poolcheck.language.jdk.declarations import java, stands_for
from poolcheck.language.jdk.numbers import Int
from poolcheck.language.jdk.objects import JavaObject
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.waiting import (
    NOBODY,
    begin_wait,
    may_use_permit,
    nanoseconds,
    start_timer,
)
from poolcheck.language.threads import Thread, current_thread, end_wait, wait_until

_ILLEGAL_ARGUMENT = "java.lang.IllegalArgumentException"


@stands_for("java.util.concurrent.locks.AbstractQueuedSynchronizer")
class Synchronizer(JavaObject):
    """Threads wait in line, and a release wakes only the first."""

    _state: int = Int(0)
    _exclusive_owner: Any = None
    _is_first_asleep = False

    @java("<init>()")
    def initialize(self) -> None:
        self._line: list[Thread] = []
        self._sharers = NOBODY

    @java("hasQueuedThreads()")
    @atomic
    def has_queued_threads(self) -> bool:
        return self.queue_length() > 0

    @java("getQueueLength()")
    @atomic
    def queue_length(self) -> int:
        note(self, "line is read")
        return len(self._line)

    @java("hasQueuedPredecessors()")
    @atomic
    def has_predecessors(self) -> bool:
        return self.has_queued_threads() and self._line[0] is not current_thread()

    @java("getState()")
    @atomic
    def get_state(self) -> int:
        return self._state

    @java("setState(int)")
    @atomic
    def set_state(self, state: int) -> None:
        self._state = state

    @java("compareAndSetState(int,int)")
    @atomic
    def compare_and_set_state(self, expected: int, state: int) -> bool:
        if self._state != expected:
            return False
        self._state = state
        return True

    @java("getExclusiveOwnerThread()")
    def get_owner(self) -> Any:
        note(self, "owner is read")
        return self._exclusive_owner

    @java("setExclusiveOwnerThread(Thread)")
    def set_owner(self, thread: object) -> None:
        if noted(self, "owner is read"):
            self._exclusive_owner = thread

    @java("acquire(int)")
    def take(self, amount: int) -> None:
        if jvm.is_plain_mutex(self) and not noted(self, "line is read"):
            may_use_permit()
            with atomic():
                guard(self._attempt(amount, False))
        else:
            self._acquire(amount, False, False, None)

    @java("acquireInterruptibly(int)", "tryAcquireNanos(int,long)")
    def take_interruptibly(self, amount: int, nanos: int | None = None) -> bool:
        return self._acquire(amount, False, True, nanos)

    @java("acquireShared(int)")
    def share(self, amount: int) -> None:
        self._acquire(amount, True, False, None)

    @java("acquireSharedInterruptibly(int)", "tryAcquireSharedNanos(int,long)")
    def share_interruptibly(self, amount: int, nanos: int | None = None) -> bool:
        return self._acquire(amount, True, True, nanos)

    @java("release(int)")
    def give_back(self, amount: int) -> bool:
        return self._wake_if(jvm.invoke(self, "tryRelease(int)", amount))

    @java("releaseShared(int)")
    def give_back_share(self, amount: int) -> bool:
        return self._wake_if(jvm.invoke(self, "tryReleaseShared(int)", amount))

    def _attempt(self, amount: int, is_shared: bool) -> Any:
        if is_shared:
            return jvm.invoke(self, "tryAcquireShared(int)", amount) >= 0
        return jvm.invoke(self, "tryAcquire(int)", amount) != 0

    def _wake_if(self, is_released: bool) -> bool:
        if is_released and noted(self, "parks"):
            self._is_first_asleep = False
        return is_released

    def _acquire(
        self, amount: int, is_shared: bool, interruptible: bool, nanos: int | None
    ) -> bool:
        if interruptible and Thread.interrupted():
            raise Interrupted
        if self._attempt(amount, is_shared):
            return True
        jvm.needs_threads()
        note(self, "parks")
        may_use_permit()
        me, timed, has_it = current_thread(), start_timer(nanos), False
        with atomic():
            self._line.append(me)
            if is_shared:
                self._sharers = set_operation("with", self._sharers, me)
        try:
            while not has_it:
                with atomic():
                    if self._line[0] is me and self._is_first_asleep and maybe():
                        spuriously()
                    elif self._line[0] is not me or self._is_first_asleep:
                        return wait_until(False, timed=timed, interruptible=interruptible)
                    # From here on, a release makes it try once more.
                    self._is_first_asleep = True
                has_it = self._attempt(amount, is_shared)
            return True
        finally:
            with atomic():
                self._leave_line(has_it, is_shared)
                end_wait(timed)

    def _leave_line(self, has_it: bool, is_shared: bool) -> None:
        """The first wakes the next if it gives up, or if both want a share."""
        me = current_thread()
        was_first = self._line[0] is me
        self._line.remove(me)
        self._sharers = set_operation("without", self._sharers, me)
        if was_first:
            self._is_first_asleep = (
                has_it
                and len(self._line) > 0
                and not (is_shared and set_operation("has", self._sharers, self._line[0]))
            )


@stands_for("java.util.concurrent.Semaphore")
class Semaphore(JavaObject):
    @java("<init>")
    def initialize(self, permits: int = 0, *fair: bool) -> None:
        self._permits = permits

    @java("acquire")
    def take(self, permits: int = 1) -> None:
        self._await(permits, None)

    @java("acquireUninterruptibly")
    def take_regardless(self, permits: int = 1) -> None:
        may_use_permit()
        with atomic():
            self._note_queueing(permits)
            guard(self.try_take(permits))

    @java("tryAcquire()", "tryAcquire(int)")
    @atomic
    def try_take(self, permits: int = 1) -> bool:
        if permits < 0:
            jvm.throw(_ILLEGAL_ARGUMENT)
        if self._permits < permits:
            return False
        self._permits = jvm.calculate("sub32", self._permits, permits)
        return True

    @java("tryAcquire(long,TimeUnit)")
    def take_one_within(self, timeout: int, unit: object) -> bool:
        return self._await(1, nanoseconds(timeout, unit))

    @java("tryAcquire(int,long,TimeUnit)")
    def take_within(self, permits: int, timeout: int, unit: object) -> bool:
        return self._await(permits, nanoseconds(timeout, unit))

    @java("release")
    @atomic
    def give_back(self, permits: int = 1) -> None:
        if permits < 0:
            jvm.throw(_ILLEGAL_ARGUMENT)
        if (more := jvm.calculate("add32", self._permits, permits)) < self._permits:
            jvm.throw("java.lang.Error")
        self._permits = more

    @java("availablePermits()")
    @atomic
    def available(self) -> int:
        return self._permits

    @java("drainPermits()")
    @atomic
    def drain(self) -> int:
        permits, self._permits = self._permits, 0
        return permits

    def _await(self, permits: int, nanos: int | None) -> bool:
        if permits < 0:
            jvm.throw(_ILLEGAL_ARGUMENT)
        wait = begin_wait(nanos)
        with atomic():
            self._note_queueing(permits)
            return wait.until(self._permits >= permits) and self.try_take(permits)

    def _note_queueing(self, permits: int) -> None:
        if permits == 1:
            note(self, "waits for one")
        elif 0 < self._permits < permits and noted(self, "waits for one"):
            jvm.inexact("a thread that waits for several permits can hold up one that needs fewer")


@stands_for("java.util.concurrent.CountDownLatch")
class CountDownLatch(JavaObject):
    @java("<init>(int)")
    def initialize(self, count: int = 0) -> None:
        if count < 0:
            jvm.throw(_ILLEGAL_ARGUMENT)
        self._count = count

    @java("countDown()")
    @atomic
    def count_down(self) -> None:
        if self._count > 0:
            self._count -= 1

    @java("getCount()")
    @atomic
    def count(self) -> int:
        return self._count

    @java("await")
    def wait(self, *timeout: Any) -> bool:
        wait = begin_wait(nanoseconds(*timeout)) if timeout else begin_wait()
        with atomic():
            return wait.until(self._count == 0)
