"""The locks of java.util.concurrent.locks. Fair or not, any waiting thread may be the next."""

from typing import Any

from poolcheck.language.core import Interrupted, atomic, choose, locking, primitive
from poolcheck.language.intrinsics import set_operation
from poolcheck.language.jdk.declarations import java, stands_for
from poolcheck.language.jdk.numbers import Long
from poolcheck.language.jdk.objects import JavaObject
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.waiting import (
    begin_wait,
    expect_held,
    give_up,
    is_held,
    may_use_permit,
    nanoseconds,
    take,
)
from poolcheck.language.locks import ReadWriteLock
from poolcheck.language.threads import Thread, current_thread, keeps_time

_PACKAGE = "java.util.concurrent.locks"
_NO_TIME, _OVERDUE = Long(0), Long(-1)


@stands_for(f"{_PACKAGE}.ReentrantLock")
class ReentrantLock(JavaObject):
    def enter_monitor(self) -> None:
        jvm.refuse("`synchronized` on a ReentrantLock, which is not the same as locking it")

    @java("<init>")
    def initialize(self, *fair: bool) -> None:
        pass

    @java("lock()")
    def lock(self) -> None:
        may_use_permit()
        take(self)

    @java("unlock()")
    def unlock(self) -> None:
        give_up(self)

    @java("tryLock()")
    def try_lock(self) -> bool:
        return self.try_acquire()

    @java("lockInterruptibly()", "tryLock(long,TimeUnit)")
    def await_lock(self, *timeout: Any) -> bool:
        wait = begin_wait(nanoseconds(*timeout)) if timeout else begin_wait()
        with atomic():
            return wait.until(self._is_free()) and self.try_acquire()

    @java("isLocked()")
    def is_locked(self) -> bool:
        return self.locked()

    @java("isHeldByCurrentThread()")
    def is_held(self) -> Any:
        return jvm.is_observing() or jvm.at_once(is_held, self)

    @java("getHoldCount()")
    @atomic
    @locking
    def hold_count(self) -> int:
        return self._reentries + 1 if is_held(self) else 0

    @java("newCondition()")
    def new_condition(self) -> Any:
        return Condition(self)

    @java("hasWaiters(Condition)")
    @atomic
    def has_waiters(self, condition: Any) -> bool:
        return self.waiters(condition) > 0

    @java("getWaitQueueLength(Condition)")
    @atomic
    def waiters(self, condition: Any) -> int:
        if condition._lock is not self:
            jvm.throw("java.lang.IllegalArgumentException")
        expect_held(self)
        return int(set_operation("size", condition._waiting))


@primitive
class Condition(JavaObject):
    implements = (f"{_PACKAGE}.Condition",)

    def __init__(self, lock: ReentrantLock) -> None:
        self._lock = lock

    def enter_monitor(self) -> None:
        jvm.refuse("`synchronized` on a Condition")

    def _wait_on(self, lock: Any, nanos: int | None, interruptible: bool = True) -> Any:
        if interruptible and not jvm.at_once(is_held, lock) and Thread.interrupted():
            raise Interrupted
        try:
            return super()._wait_on(lock, nanos, interruptible)
        finally:
            may_use_permit()

    @java("await()", "await(long,TimeUnit)")
    def wait(self, *timeout: Any) -> Any:
        return self._wait_on(self._lock, nanoseconds(*timeout) if timeout else None)[0]

    @java("awaitUninterruptibly()")
    def wait_regardless(self) -> None:
        self._wait_on(self._lock, None, False)

    @java("awaitNanos(long)")
    def wait_and_count(self, nanos: int) -> Any:
        is_in_time, left = self._wait_on(self._lock, nanos)
        if keeps_time():
            return left if left > 0 else choose(_NO_TIME, _OVERDUE)
        return choose(left, _NO_TIME, _OVERDUE) if is_in_time else choose(_NO_TIME, _OVERDUE)

    @java("signal()")
    def signal(self) -> None:
        self._notify(self._lock, False)

    @java("signalAll()")
    def signal_all(self) -> None:
        self._notify(self._lock, True)


@stands_for(f"{_PACKAGE}.ReentrantReadWriteLock")
class ReentrantReadWriteLock(JavaObject):
    @java("<init>")
    def initialize(self, *fair: bool) -> None:
        both = self._both = ReadWriteLock()
        self._read_lock, self._write_lock = ReadLock(both.read), WriteLock(both.write)

    @java("readLock()")
    def read_lock(self) -> Any:
        return self._read_lock

    @java("writeLock()")
    def write_lock(self) -> Any:
        return self._write_lock

    @java("isWriteLocked()")
    @atomic
    def is_write_locked(self) -> bool:
        return self._both._writer is not None

    @java("isWriteLockedByCurrentThread()")
    @atomic
    def is_writing(self) -> bool:
        return self._both._writer is current_thread()

    @java("getReadLockCount()")
    @atomic
    def readers(self) -> int:
        return len(self._both._readers)


@primitive
class ReadLock(JavaObject):
    extends = f"{_PACKAGE}.ReentrantReadWriteLock$ReadLock"

    def __init__(self, side: Any) -> None:
        self._side = side

    @java("lock()")
    def lock(self) -> None:
        jvm.needs_threads()
        may_use_permit()
        self._side.acquire()

    @java("tryLock()")
    def try_lock(self) -> Any:
        jvm.needs_threads()
        return self._side.acquire(False)

    @java("unlock()")
    def unlock(self) -> None:
        self._side.release()


@primitive
class WriteLock(ReadLock):
    extends = f"{_PACKAGE}.ReentrantReadWriteLock$WriteLock"
