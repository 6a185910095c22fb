"""A progress line on standard error. It appears after a second, and only on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY_SECONDS, _INTERVAL_SECONDS = 1.0, 0.25


@contextmanager
def progress_line(counted: str, left: str) -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    began = time.monotonic()
    due = began + _DELAY_SECONDS

    def show(found: int, waiting: int) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _INTERVAL_SECONDS
            queued = f", {waiting:,} {left}" if waiting else ""
            sys.stderr.write(
                f"\r\x1b[K{found:,} {counted}{queued}, {now - began:.0f} s (Ctrl-C stops)"
            )
            sys.stderr.flush()

    try:
        yield show
    finally:
        clear_progress_line()


def clear_progress_line() -> None:
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()
