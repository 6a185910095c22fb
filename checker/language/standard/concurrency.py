"""The classes of `threading` and `queue`, where they differ from poolcheck's own."""

import threading
from typing import Any

from poolcheck.language import queues, synchronizers, threads
from poolcheck.language.core import atomic, primitive
from poolcheck.language.threads import current_thread, wait_until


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
class Semaphore(synchronizers.Semaphore):
    def __init__(self, value: int = 1) -> None:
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
    def __init__(self, parties: int) -> None:
        self.parties = parties
        self._waiting: set[threads.Thread] = set()

    def wait(self) -> int:
        with atomic():
            place = len(self._waiting)
            self._waiting.add(current_thread())
            if place + 1 == self.parties:
                self._waiting.clear()
        wait_until(current_thread() not in self._waiting)
        return place


@primitive
class Queue(queues.BlockingQueue[Any]):
    def __init__(self, maxsize: int = 0) -> None:
        super().__init__(maxsize=maxsize)
        self.maxsize = maxsize

    def __bool__(self) -> bool:
        return True


@primitive
class LifoQueue(Queue):
    def _remove_next(self) -> Any:
        return self._items.pop()


@primitive
class PriorityQueue(Queue, queues.PriorityQueue[Any]):
    pass
