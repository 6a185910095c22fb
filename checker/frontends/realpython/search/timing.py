"""Says which timeouts can run out in a state, and which waits are only guards against a hang.

1. When no thread can move, the earliest deadline comes. That is free.
2. Threads that could move may be held up for less than `stall` seconds, so that a short timeout
   comes first. That counts as a preemption.
3. A longer timeout may also end early, since in production the next call can come at any time.
   That counts as one too. If the wait never runs out under rules 1 and 2, and is never left
   waiting at exit, it is a guard. A failure after it ends early then counts only if the run hung.
   A guard of the caller's own, in the main thread or in a test's file, does not end early.
   A long sleep does only if it is periodic; any other stands for work that takes time.
"""

import os
from collections.abc import Iterator, Mapping

from poolcheck.frontends.realpython.protocol import (
    EXPIRES,
    EXPIRES_EARLY,
    FINISHED,
    SLACK,
    Kind,
    Knowledge,
    Label,
    Operation,
    Outcome,
)
from poolcheck.frontends.realpython.search.events import Prospect, State
from poolcheck.ir.goals import NO_DEADLOCK

_MARGIN = 20 * SLACK
"""A timeout of exactly `stall` is out of reach, even if reading the clock has used some of it."""
_TIMED = (Kind.WAIT, Kind.SLEEP, Kind.IDLE)

Prospects = Mapping[int, Prospect]
"""By thread."""


def deadline_of(operation: Operation) -> float:
    return operation.time + operation.timeout


def taken_operations(outcome: Outcome) -> Iterator[tuple[int, str, int, Operation]]:
    """Each step's number, thread, way and operation."""
    taken = dict.fromkeys(outcome.operations, 0)
    for number, step in enumerate(outcome.steps):
        yield number, step.thread, step.way, outcome.operations[step.thread][taken[step.thread]]
        taken[step.thread] += 1


class Timing:
    def __init__(self, stall: float, knowledge: Knowledge, test_file: str = "") -> None:
        self._knowledge = knowledge
        self.stall, self._test_file = stall, os.path.basename(test_file)
        self._in_the_test: set[Label] = set()
        self.by_design: set[Label] = set()
        """The waits that are no guards, and the sleeps that are periodic."""
        self.waits: dict[Label, str] = {}
        """Where each wait with a timeout is."""
        self._passed_over: set[Label] = set()
        """Those that `early` has refused, for want of being known to be by design."""

    def waiting(self, state: State, prospects: Prospects) -> dict[int, Operation]:
        """The threads that only a timeout can release. At the program's exit the clock stops."""
        if state[0] and state[0].exits:
            return {}
        return {
            thread: it.operation
            for thread, it in prospects.items()
            if not it.is_ready and it.operation.kind in _TIMED
        }

    def due(self, state: State, prospects: Prospects) -> list[int]:
        """Rule 1, for a state in which no thread is ready."""
        deadlines = {it: deadline_of(op) for it, op in self.waiting(state, prospects).items()}
        earliest = min(deadlines.values(), default=0.0)
        return [thread for thread, deadline in deadlines.items() if deadline <= earliest + SLACK]

    def horizon(self, state: State, prospects: Prospects, thread: int) -> float:
        """Rule 2: the time until which all other threads can be held up for this one."""
        moments = (
            it.since if it.is_ready else deadline_of(it.operation)
            for other, it in prospects.items()
            if other != thread and (it.is_ready or it.operation.kind in _TIMED)
        )
        allowance = self._allowance(state) - _MARGIN
        return min(moments, default=float("inf")) + max(allowance, SLACK)

    def may_stall(self, state: State, reading: Label, way: int) -> bool:
        """Whether a thread can be held up in this way before it reads the clock."""
        return self._pause(reading, way) < self._allowance(state)

    def _allowance(self, state: State) -> float:
        """What pauses before readings of the clock have left of the stall."""
        stalls = (stall for head in state if head for stall in head.stalls)
        return self.stall - sum(self._pause(*stall) for stall in stalls)

    def _pause(self, reading: Label, way: int) -> float:
        return self._knowledge.pauses_before(reading, self.stall)[way]

    def early(self, state: State, prospects: Prospects) -> Iterator[tuple[int, int]]:
        """Rules 2 and 3: each thread whose timeout can come out of turn, and in which way."""
        for thread, operation in self.waiting(state, prospects).items():
            if operation.kind == Kind.IDLE:
                continue
            if deadline_of(operation) < self.horizon(state, prospects, thread):
                yield thread, EXPIRES
            elif operation.timeout < self.stall - _MARGIN:
                continue
            elif operation.label in self.by_design or self._is_tried(thread, operation):
                yield thread, EXPIRES_EARLY
            else:
                self._passed_over.add(operation.label)

    def _is_tried(self, thread: int, guard: Operation) -> bool:
        return bool(thread) and guard.kind == Kind.WAIT and guard.label not in self._in_the_test

    def learn_from(self, outcome: Outcome) -> bool:
        """True if the search has passed over a timeout that it now has to try."""
        steps = list(taken_operations(outcome))
        self._in_the_test.update(
            it for it, where in outcome.waits.items() if where.rpartition(":")[0] == self._test_file
        )
        for _, _, _, operation in steps:
            if operation.kind == Kind.WAIT:
                self.waits[operation.label] = outcome.waits[operation.label]
        if any(way == EXPIRES_EARLY and op.kind in _TIMED for _, _, way, op in steps):
            return False
        found = {op.label for _, _, way, op in steps if op.kind == Kind.WAIT and way == EXPIRES}
        found |= set(map(int, outcome.notes.get("periodic", ()))) - self._in_the_test
        for thread, operations in outcome.operations.items():
            is_left = len(operations) > sum(step.thread == thread for step in outcome.steps)
            if outcome.ending == FINISHED and is_left and operations[-1].kind in _TIMED:
                found.add(operations[-1].label)
        self.by_design |= found
        if must_try := not self._passed_over.isdisjoint(found):
            self._passed_over -= found
        return must_try

    def counts(self, outcome: Outcome) -> bool:
        """Rule 3, for an execution that has failed."""
        guards = [
            number
            for number, _, way, it in taken_operations(outcome)
            if it.kind in _TIMED and way == EXPIRES_EARLY and it.label not in self.by_design
        ]
        if not guards:
            return True
        # A guard's own error, kept in a future, would be the first failure.
        hung = outcome.ending == NO_DEADLOCK or any(
            number > guards[-1] and label not in self.by_design
            for number, label, _ in outcome.idle_expiries
        )
        return hung and not outcome.has_unexamined_error

    @property
    def guards(self) -> list[str]:
        return sorted({where for label, where in self.waits.items() if label not in self.by_design})
