"""Two threads submit a task each, while a third shuts the pool down and cancels what is queued."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

pool = ThreadPoolExecutor(max_workers=2)
futures: list[Future[None]] = []


def task() -> None:
    pass


def submit() -> None:
    try:
        futures.append(pool.submit(task))
    except RuntimeError:
        pass  # The pool was shut down first.


def close() -> None:
    pool.shutdown(cancel_futures=True)


threads = [threading.Thread(target=each) for each in (submit, submit, close)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert all(future.done() for future in futures)
