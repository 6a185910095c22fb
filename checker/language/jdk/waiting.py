"""Blocking, timeouts and wait sets, with Java's rules for interrupts."""

from typing import Any, NamedTuple

from poolcheck.ir import instants, tags
from poolcheck.language.core import Interrupted, atomic, locking, maybe, remark, spuriously
from poolcheck.language.intrinsics import any_member, noted, set_operation
from poolcheck.language.jdk.runtime import Unanswered, jvm
from poolcheck.language.locks import Lock
from poolcheck.language.threads import (
    ON_THE_CLOCK,
    Thread,
    current_thread,
    end_wait,
    start_wait,
    wait_until,
)

FOR_EVER = instants.LONGEST * 1000
"""A timeout of more nanoseconds than this, which is three days, never ends."""
NOBODY: frozenset[Thread] = frozenset()


def nanoseconds(timeout: int, unit: object) -> Any:
    return jvm.invoke(unit, "toNanos(long)", timeout)


def of_milliseconds(timeout: int) -> Any:
    if timeout < 0:
        jvm.throw("java.lang.IllegalArgumentException")
    return nanoseconds(timeout, jvm.static("java.util.concurrent.TimeUnit", "MILLISECONDS"))


def start_timer(nanos: int | None) -> Any:
    """As `start_wait`."""
    if nanos is None or nanos > FOR_EVER:
        return False
    return start_wait(jvm.seconds(nanos))


def _is_interrupted() -> bool:
    return current_thread()._interrupted


class Wait(NamedTuple):
    timed: Any
    came_interrupted: bool

    def until(self, condition: bool) -> bool:
        """Call it in an atomic block. False if the wait timed out."""
        if not condition:
            jvm.needs_threads()
        if self.came_interrupted:
            end_wait(self.timed)
            current_thread()._interrupted = False
            raise Interrupted
        return wait_until(condition, timed=self.timed, interruptible=True)


class LateWait(NamedTuple):
    """For a call that ignores an earlier interrupt, unless it has to wait."""

    wait: Wait

    def until(self, condition: bool) -> bool:
        if self.wait.came_interrupted and condition:
            return True
        return self.wait.until(condition)


def may_use_permit() -> None:
    """What blocks in java.util.concurrent parks, and so can use up an `unpark` from the user."""
    if noted(jvm.scenario(), "unparks") and not jvm.is_observing():
        with atomic():
            if current_thread()._permit and maybe():
                current_thread()._permit = False
                remark("parks inside the call, which uses up an unpark", notable=True)


def begin_wait(nanos: int | None = None, *, parks: bool = True) -> Wait:
    """An interrupt that came before the call always ends it. One that comes later need not."""
    if parks:
        may_use_permit()
    came_interrupted = jvm.at_once(_is_interrupted)
    return Wait(start_timer(nanos), came_interrupted)


def take(lock: Lock) -> None:
    if not jvm.is_observing():
        lock._take()
    elif lock._owner is not None:
        raise Unanswered


def give_up(lock: Lock) -> None:
    if not jvm.is_observing():
        with atomic():
            expect_held(lock)
            lock.release()


@locking
def is_held(lock: Lock) -> bool:
    return lock._owner is current_thread()


def expect_held(lock: Lock) -> None:
    if not is_held(lock):
        jvm.throw("java.lang.IllegalMonitorStateException")


class WaitSet:
    _waiting: frozenset[Thread] = frozenset()

    def _wait_on(
        self, lock: Lock, nanos: int | None, interruptible: bool = True
    ) -> tuple[bool, Any]:
        """Gives whether it ended before its timeout, and the nanoseconds that were left."""
        jvm.needs_threads()
        timed = start_timer(nanos)
        with atomic():
            expect_held(lock)
            if interruptible and Thread.interrupted():
                end_wait(timed)
                raise Interrupted
            reentries = lock._suspend()
            self._waiting = set_operation("with", self._waiting, current_thread())
            remark("releases the lock and sleeps")
        try:
            with atomic():
                left = (
                    jvm.nanoseconds(current_thread()._patience) if timed == ON_THE_CLOCK else nanos
                )
                return self._wake(timed, interruptible), left
        finally:
            lock._resume(reentries)

    @atomic
    def _wake(self, timed: bool, interruptible: bool) -> bool:
        if not set_operation("has", self._waiting, current_thread()):
            remark("was notified")
            end_wait(timed)
            return True
        self._waiting = set_operation("without", self._waiting, current_thread())
        if maybe():
            spuriously()
            remark("wakes spuriously", notable=True, tag=tags.SPURIOUS_WAKE_UP)
            end_wait(timed)
            return True
        return wait_until(False, timed=timed, interruptible=interruptible)

    @atomic
    def _notify(self, lock: Lock, everyone: bool) -> None:
        expect_held(lock)
        if not set_operation("size", self._waiting):
            remark("nobody is waiting")
        elif everyone:
            self._waiting = NOBODY
        else:
            woken = any_member(self._waiting)
            self._waiting = set_operation("without", self._waiting, woken)
            remark("wakes {}", woken)
