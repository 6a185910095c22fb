"""The classes of `threading` and `queue`, where they differ from poolcheck's own."""

import queue
import threading
from typing import Any

from poolcheck.language import locks, queues, synchronizers, threads
from poolcheck.language.core import atomic, primitive
from poolcheck.language.threads import current_thread, start_wait, wait_until


@primitive
class Thread(threads.Thread, threading.Thread):  # type: ignore[misc]
    """Comes between `threading.Thread` and a user's subclass of it, and overrides all of it."""

    def __init__(
        self,
        group: None = None,
        target: Any = None,
        name: str | None = None,
        args: Any = (),
        kwargs: Any = None,
        *,
        daemon: bool | None = None,
    ) -> None:
        is_daemon = current_thread().daemon if daemon is None else daemon
        super().__init__(target, args, kwargs=kwargs, name=name, daemon=is_daemon)

    def join(self, timeout: float | None = None) -> None:  # type: ignore[override]
        with atomic():
            if not self._started or self is current_thread():
                raise RuntimeError("cannot join the current thread, or one that has not started")
        super().join(timeout)

    def __repr__(self) -> str:
        return str(self.name)


@primitive
class Timer(Thread):
    def __init__(
        self, interval: float, function: Any, args: Any = None, kwargs: Any = None
    ) -> None:
        super().__init__(None, function, None, () if args is None else args, kwargs)
        self.interval, self.finished = interval, synchronizers.Event()

    def cancel(self) -> None:
        self.finished.set()

    def run(self) -> None:
        self.finished.wait(self.interval)
        if not self.finished.is_set():
            super().run()
        self.finished.set()


@primitive
class Lock(locks.Mutex):
    real = type(threading.Lock())
    """A model can use only what this class has."""

    @atomic
    def release(self) -> None:
        if not self.locked():
            raise RuntimeError("release unlocked lock")
        super().release()


@primitive
class Semaphore(synchronizers.Semaphore):
    real = threading.Semaphore

    def __init__(self, value: int = 1) -> None:
        if value < 0:
            raise ValueError("semaphore initial value must be >= 0")
        super().__init__(value)


@primitive
class BoundedSemaphore(Semaphore):
    def __init__(self, value: int = 1) -> None:
        super().__init__(value)
        self._most = value

    @atomic
    def release(self, permits: int = 1) -> None:
        if self._permits + permits > self._most:
            raise ValueError("the semaphore was released too many times")
        super().release(permits)


@primitive
class Barrier:
    broken = False

    def __init__(self, parties: int) -> None:
        self.parties = parties
        self._waiting: set[threads.Thread] = set()

    def wait(self, timeout: float | None = None) -> int:
        with atomic():
            if self.broken:
                raise threading.BrokenBarrierError
            place = len(self._waiting)
            self._waiting.add(current_thread())
            if place + 1 == self.parties:
                self._waiting.clear()
        timed = start_wait(timeout)
        with atomic():
            wait_until(self.broken or current_thread() not in self._waiting, timed=timed)
            if current_thread() in self._waiting:
                self.broken = True
                raise threading.BrokenBarrierError
        return place


@primitive
class Queue(queues.BlockingQueue[Any]):
    real: type = queue.Queue

    def __init__(self, maxsize: int = 0) -> None:
        super().__init__(maxsize=maxsize)
        self.maxsize = maxsize

    def __bool__(self) -> bool:
        return True


@primitive
class SimpleQueue(Queue):
    real = queue.SimpleQueue


@primitive
class LifoQueue(Queue):
    real = queue.LifoQueue

    def _remove_next(self) -> Any:
        return self._items.pop()


@primitive
class PriorityQueue(Queue, queues.PriorityQueue[Any]):
    real = queue.PriorityQueue
