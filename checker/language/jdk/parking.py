"""LockSupport."""

from typing import Any

from poolcheck.language.core import atomic
from poolcheck.language.intrinsics import note
from poolcheck.language.jdk.declarations import replaces
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.waiting import FOR_EVER
from poolcheck.language.threads import Thread, park

_LOCK_SUPPORT = "java.util.concurrent.locks.LockSupport"


@replaces(_LOCK_SUPPORT, "park")
def park_untimed(*blocker: object) -> None:
    jvm.needs_threads()
    park()


@replaces(_LOCK_SUPPORT, "parkNanos")
def park_timed(*arguments: Any) -> None:
    jvm.needs_threads()
    if arguments[-1] > FOR_EVER:
        park()
    elif arguments[-1] > 0:
        park(jvm.seconds(arguments[-1]))


@replaces(_LOCK_SUPPORT, "unpark(Thread)")
@atomic
def unpark(thread: Thread | None) -> None:
    if not jvm.is_called_by_jdk():
        note(jvm.scenario(), "unparks")
    if thread is not None and thread._started:
        thread.unpark()


@replaces(_LOCK_SUPPORT, "setCurrentBlocker")
def set_blocker(blocker: object) -> None:
    pass
