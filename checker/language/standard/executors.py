"""What `concurrent.futures` means in a model.

The executor does what is documented, and has none of the real one's races: `poolcheck run` checks
those.
"""

from concurrent import futures as real
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from poolcheck.language import futures
from poolcheck.language.core import atomic, primitive
from poolcheck.language.queues import BlockingQueue
from poolcheck.language.threads import Thread, spawn, start_wait, wait_until


@primitive
class Future(futures.Future[Any]):
    real = real.Future
    _is_claimed = False

    @atomic
    def set_running_or_notify_cancel(self) -> bool:
        if self._is_claimed or (self.done() and not self.cancelled()):
            raise RuntimeError("the future is in an unexpected state")
        self._is_claimed = True
        return self.start()

    def _expect_unfinished(self) -> None:
        if self.done():
            raise real.InvalidStateError

    def _call(self, callback: Any) -> None:
        with suppress(Exception):  # Python only logs it.
            callback(self)


class Waited(NamedTuple):
    done: set[Future]
    not_done: set[Future]


@primitive
def wait(fs: Any, timeout: float | None = None, return_when: str = real.ALL_COMPLETED) -> Waited:
    pending = list(fs)
    timed = start_wait(timeout)
    with atomic():
        done = {each for each in pending if _is_settled(each)}
        is_over = all(each in done for each in pending)
        if return_when == real.FIRST_COMPLETED:
            is_over = is_over or bool(done)
        elif return_when == real.FIRST_EXCEPTION:
            is_over = is_over or any(each in done and each._exception for each in pending)
        wait_until(is_over, timed=timed)
        return Waited(done, {each for each in pending if each not in done})


@primitive
def as_completed(fs: Any) -> Any:
    pending = set(fs)
    while pending:
        with atomic():
            wait_until(_is_settled(future := pending.pop()))
        yield future


@primitive
def _is_settled(future: Future) -> bool:
    """As in Python, a cancelled future counts only once a worker has seen that it is."""
    return future.done() and (future._is_claimed or not future.cancelled())


@primitive
class ThreadPoolExecutor:
    def __init__(self, max_workers: int | None = None, thread_name_prefix: str = "") -> None:
        self._most = 32 if max_workers is None else max_workers
        self._items: BlockingQueue[Any] = BlockingQueue()
        self._workers: list[Thread] = []
        self._is_shut_down = False

    @atomic
    def submit(self, function: Any, /, *arguments: object, **keywords: object) -> Future:
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")
        self._items.offer((future := Future(), partial(function, *arguments, **keywords)))
        if len(self._workers) < self._most:
            self._workers.append(spawn(self._work, name="executor", daemon=True))
        return future

    def map(self, function: Any, items: Any) -> Any:
        submitted = [self.submit(function, item) for item in items]
        return _results(submitted)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with atomic():
            self._is_shut_down = True
        while cancel_futures and (item := self._items.poll()) is not None:
            item[0].cancel()
        for worker in self._workers if wait else ():
            worker.join()

    def __enter__(self) -> "ThreadPoolExecutor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()

    def _work(self) -> None:
        while True:
            with atomic():
                wait_until(self._is_shut_down or not self._items.is_empty())
                if (item := self._items.poll()) is None:
                    return
            future, call = item
            if future.set_running_or_notify_cancel():
                try:
                    result = call()
                except BaseException as error:
                    future.set_exception(error)
                else:
                    future.set_result(result)


@primitive
def _results(submitted: list[Future]) -> Any:
    for future in submitted:
        yield future.result()
