"""The tasks that a scenario submits."""

from __future__ import annotations

from typing import Protocol

from poolcheck import ExpectedError, Ghost, Interrupted, atomic, finished, maybe, wait_until


class TaskFailed(ExpectedError):
    """A task threw, under `--fault task-throws`."""


class Closable(Protocol):
    def shutdown(self) -> None: ...


class Task:
    """A unit of work that the scenario submits to a pool.

    It counts its fates: how often it was run, rejected, drained by `shutdown_now`, removed or
    discarded. In a correct pool every task ends with exactly one.
    """

    runs: Ghost[int] = 0
    rejections: Ghost[int] = 0
    drains: Ghost[int] = 0
    removals: Ghost[int] = 0
    discards: Ghost[int] = 0
    promised: Ghost[bool] = False
    """Whether the pool accepted it: `execute` returned, without rejecting it, before shutdown."""
    waiting: Ghost[bool] = False

    # How the task behaves. `Pool.setup` sets these from the scenario's options.
    twin: Task | None = None
    closes: Closable | None = None
    awaits: Task | None = None
    sleeps: bool = False
    may_fail: bool = False

    def __init__(self, name: str) -> None:
        self.name = name

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.twin

    def __hash__(self) -> int:
        return 0

    def run(self) -> None:
        if self.closes is not None:
            self.closes.shutdown()
        self.work()
        if self.sleeps or self.awaits is not None:
            self.wait()

    @atomic
    def work(self) -> None:
        self.runs += 1
        if self.may_fail and maybe():
            raise TaskFailed

    def wait(self) -> None:
        self.waiting = True
        try:
            wait_until(self.awaits is not None and finished(self.awaits.work), interruptible=True)
        except Interrupted:
            pass
        self.waiting = False

    def fates(self) -> int:
        return self.runs + self.rejections + self.drains + self.removals + self.discards

    def fate_counts(self) -> dict[str, int]:
        """How often the task met each fate, by the word that `--outcomes` prints for it."""
        return {
            "run": self.runs,
            "rejected": self.rejections,
            "drained": self.drains,
            "removed": self.removals,
            "discarded": self.discards,
        }
