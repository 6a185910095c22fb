"""When a search has to stop: time, memory, and an interrupt from the keyboard."""

import math
import os
import re
import resource
import time
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path

import psutil

from poolcheck.errors import INTERRUPTED, UsageError

RESERVE = 48 << 20
"""Kept back from the states, for optimizing the model's code and for writing traces."""

_LOOK_EVERY = 0.25
_LAST_RESORT = 512 << 20
_UNITS = {"": 0, "K": 10, "M": 20, "G": 30, "T": 40}


class LimitReached(Exception):
    """The search ends early; the message says why."""


def parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", text.strip().upper())
    if not found:
        raise UsageError(f"`{text}` is not an amount of memory\n  Write it as 500M or 2G.")
    return int(float(found[1]) * 2 ** _UNITS[found[2]])


def format_size(size: int) -> str:
    return f"{size / 2**30:.1f}G" if size >= 2**30 else f"{size / 2**20:.0f}M"


def _container_allowances(proc: Path, groups: Path) -> Iterator[int]:
    """What each control group above this process, of either version, can still take."""
    lines = []
    with suppress(OSError):
        lines = (proc / "cgroup").read_text().splitlines()
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers == "":
            root, names = groups, ("memory.max", "memory.current", "inactive_file")
        elif "memory" in controllers.split(","):
            root = groups / "memory"
            names = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
        else:
            continue
        for group in (Path(path), *Path(path).parents):
            with suppress(OSError, ValueError):
                folder = root / group.relative_to("/")
                limit, used = (int((folder / name).read_text()) for name in names[:2])
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield limit - used + int(statistics.get(names[2], 0))


def available_memory(proc: Path = Path("/proc/self"), groups: Path = Path("/sys/fs/cgroup")) -> int:
    """How much more this process can take without swapping or being killed."""
    return max(0, min([psutil.virtual_memory().available, *_container_allowances(proc, groups)]))


def _mappable_memory() -> float:
    """Under `ulimit -v`. Arenas are mapped whole, and a trace search maps a second one."""
    most, _ = resource.getrlimit(resource.RLIMIT_AS)
    return (
        math.inf
        if most == resource.RLIM_INFINITY
        else (most - psutil.Process().memory_info().vms) / 3
    )


def resident_memory() -> int:
    return psutil.Process().memory_info().rss


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Limits:
    def __init__(self, max_memory: int | None = None, timeout: float | None = None) -> None:
        safe = resident_memory() + int(min(available_memory() * 0.8, _mappable_memory()))
        self.max_memory = min(max_memory, safe) if max_memory is not None else safe
        self.timeout = timeout
        self._deadline = time.monotonic() + timeout if timeout is not None else None
        self.cancelled = False
        self._next_look = time.monotonic() + _LOOK_EVERY

    def spare_memory(self) -> int:
        return self.max_memory - resident_memory() - RESERVE

    def out_of_memory(self) -> LimitReached:
        return LimitReached(f"the memory limit of {format_size(self.max_memory)} was reached")

    @property
    def expired(self) -> bool:
        return self._deadline is not None and time.monotonic() > self._deadline

    def enforce(self) -> None:
        if self.cancelled:
            raise LimitReached(INTERRUPTED)
        if self.expired:
            raise LimitReached(f"the time limit of {self.timeout:g} s was reached")
        if time.monotonic() > self._next_look:
            # Other processes may have taken memory that was free when the search began.
            self._next_look = time.monotonic() + _LOOK_EVERY
            if resident_memory() > self.max_memory:
                raise self.out_of_memory()
            if available_memory() < min(_LAST_RESORT, self.max_memory // 16):
                raise LimitReached("the machine was about to run out of memory")

    def lifted(self) -> "Limits":
        """For short work that has to be finished whatever has run out."""
        other = copy(self)
        other.cancelled, other._deadline, other._next_look = False, None, math.inf
        return other

    def grace(self, seconds: float) -> None:
        """Allow at least this much longer, to write up what has been found."""
        if self.cancelled:
            self._deadline, self.timeout, self.cancelled = 0.0, seconds, False
        if self._deadline is not None:
            self._deadline = max(self._deadline, time.monotonic() + seconds)
