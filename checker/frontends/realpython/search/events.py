"""The steps that executions have shown, each identified by its causes.

Two schedules that differ only in the order of independent steps have the same events. So one
execution tells what happens in all of those, and in every state along them. The search walks such
states here, without running the program, and needs an execution only where it leaves them.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from poolcheck.frontends.realpython.protocol import (
    FINISHED,
    MAIN,
    NO_GATE,
    PROCEEDS,
    Kind,
    Label,
    Operation,
    Outcome,
    ThreadId,
)
from poolcheck.ir.goals import NO_DEADLOCK


class Diverged(Exception):
    """The same causes have led to different steps."""


class Event:
    """A thread's step after a given history. Its first event stands for its being started."""

    __slots__ = (
        "causes", "exits", "following", "is_last", "next", "next_races", "past", "position", "runs",
        "stalls", "starts", "thread", "time",
    )  # fmt: skip

    def __init__(
        self, thread: int, position: int, causes: tuple[Event, ...], head: Event | None = None
    ) -> None:
        """`head` is the thread's event before this one."""
        self.thread, self.position = thread, position
        self.past: dict[int, int] = _merged_pasts(head, causes)
        """A vector clock: for each other thread, the position of its last event before this."""
        self.next_races = False
        """Whether some run has a step that conflicts with the next one, and could come first."""
        self.causes = causes
        """The events of other threads that it directly depends on."""
        self.following: dict[tuple[int, tuple[Event, ...]], Event] = {}
        """The thread's next events, by their way and their causes."""
        self.runs = 0
        """A bit for each execution that has it."""
        self.next: Operation | None = None
        """What the thread does next. Its places are those of one run, so look them up there."""
        self.starts: tuple[Event, ...] = ()
        self.time = 0.0
        self.is_last = False
        """The execution ended within it, so nothing comes after it."""
        self.exits = False
        self.stalls: tuple[tuple[Label, int], ...] = ()
        """The label and way of each reading of the clock before which its thread was held up."""


def _merged_pasts(head: Event | None, causes: tuple[Event, ...]) -> dict[int, int]:
    if head and not causes:
        return head.past
    past = dict(head.past) if head else {}
    for cause in causes:
        for thread, position in (*cause.past.items(), (cause.thread, cause.position)):
            if past.get(thread, -1) < position:
                past[thread] = position
    return past


State: TypeAlias = tuple[Event | None, ...]
"""The latest event of each thread, by the thread's number."""


class _Access(NamedTuple):
    thread: int
    position: int
    event: Event
    writes: bool
    is_open: bool
    head: Event | None
    """The thread's event before. None if the step only opened or closed the gate on its way."""


class Prospect(NamedTuple):
    """What a thread can do in some state."""

    operation: Operation
    is_ready: bool
    since: float
    """From when it has been able to proceed."""


class Run:
    """One execution, as events. Any state that consists of its events can be looked up in it."""

    def __init__(self, number: int, outcome: Outcome) -> None:
        self.number, self.first_open = number, outcome.first_open
        self._is_deadlock = outcome.ending == NO_DEADLOCK
        self.events: dict[int, list[Event]] = {}
        self.order: dict[int, list[int]] = {}
        """For each of those events, its place among all the steps."""
        self.ways: dict[int, list[int]] = {}
        self.operations: dict[int, list[Operation]] = {}
        self.accesses: dict[int, list[_Access]] = defaultdict(list)
        self.access_order: dict[int, list[int]] = defaultdict(list)

    def prospect(self, state: State, head: Event) -> Prospect | None:
        operations = self.operations[head.thread]
        if head.position == len(operations):
            return None
        operation = operations[head.position]
        if operation.gate == NO_GATE:
            return Prospect(operation, operation.kind not in _SLEEPS, operation.time)
        for access in self._accesses_in(state, operation.gate):
            if access.writes:
                return Prospect(operation, access.is_open, max(operation.time, access.event.time))
        return Prospect(operation, self.first_open[operation.gate], operation.time)

    def only_polls_from(self, state: State) -> bool:
        """Whether nothing follows this state but polling in vain, for ever."""
        return self._is_deadlock and all(
            head.position + 1 == len(self.events[head.thread])
            or _are_futile(self.operations[head.thread][head.position :])
            for head in state
            if head
        )

    def state_like(self, other: State) -> State | None:
        """The state in which each thread has taken as many steps, and is about to do the same."""
        heads: list[Event | None] = []
        for head in other:
            own = self.events.get(head.thread, [])[head.position :][:1] if head else []
            if head and (not own or _signature(own[0].next) != _signature(head.next)):
                return None
            heads += own or [None]
        return tuple(heads)

    def own_next(self, state: State, head: Event, way: int) -> Event | None:
        """The step that this run took next in that thread, if it is also the next in the state."""
        events, position = self.events[head.thread], head.position + 1
        if position == len(events) or self.ways[head.thread][position] != way:
            return None
        event = events[position]
        return event if all(_contains(state, cause) for cause in event.causes) else None

    def causes(self, state: State, head: Event, way: int) -> tuple[Event, ...]:
        """Of the thread's next step, if it is taken from this state."""
        reads, writes = _places_of(self.operations[head.thread][head.position], way)
        found: dict[int, Event] = {}
        for places, is_write in ((reads, False), (writes, True)):
            for place in places:
                for access in self._accesses_in(state, place):
                    if access.writes or is_write:
                        _keep_latest(found, access.event)
                    if access.writes:
                        break
        found.pop(head.thread, None)
        return tuple(found[thread] for thread in sorted(found))

    def _accesses_in(self, state: State, place: int) -> Iterator[_Access]:
        """The latest first."""
        accesses = self.accesses.get(place, ())
        end = len(accesses)
        if end > _SHORT:
            horizon = max(self.order[it.thread][it.position] for it in state if it)
            end = bisect_right(self.access_order[place], horizon)
        size = len(state)
        for index in range(end - 1, -1, -1):
            access = accesses[index]
            head = state[access.thread] if access.thread < size else None
            if head and head.position >= access.position:
                yield access


_SLEEPS = (Kind.SLEEP, Kind.IDLE)
_SHORT = 12


def _are_futile(operations: list[Operation]) -> bool:
    waits = (it for it in operations if it.kind >= Kind.WAIT)
    return operations[-1].futile and all(it.futile for it in waits)


def _contains(state: State, event: Event) -> bool:
    head = state[event.thread] if event.thread < len(state) else None
    return head is not None and head.position >= event.position


def _keep_latest(by_thread: dict[int, Event], event: Event) -> None:
    known = by_thread.get(event.thread)
    if known is None or known.position < event.position:
        by_thread[event.thread] = event


def _places_of(operation: Operation, way: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """What it reads and writes. A timeout that runs out only looks at its gate."""
    if operation.kind == Kind.WAIT and way != PROCEEDS:
        others = tuple(place for place in operation.writes if place != operation.gate)
        return (*operation.reads, operation.gate), others
    return operation.reads, operation.writes


def after(state: State, event: Event) -> State:
    heads = [*state]
    heads[event.thread] = event
    for first in event.starts:
        heads += [None] * (first.thread + 1 - len(heads))
        heads[first.thread] = first
    return tuple(heads)


class History:
    """All the executions that were made with the same knowledge."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.thread_ids: list[ThreadId] = [MAIN]
        self._numbers = {MAIN: 0}
        self.root = Event(0, 0, ())
        self.newly_racing: list[Event] = []
        """Events whose `next_races` has been set since the walk last looked."""

    def witness(self, state: State) -> Run | None:
        """A run that has all the state's events, if there is one."""
        common = -1
        for head in state:
            if head:
                common &= head.runs
        return self.runs[common.bit_length() - 1] if common else None

    def add(self, outcome: Outcome) -> Run:
        """Raises Diverged if it contradicts an earlier execution."""
        run = Run(len(self.runs), outcome)
        self.runs.append(run)
        bit, is_open = 1 << run.number, dict(outcome.first_open)
        self._begin_thread(run, self.root, outcome, -1)
        event = head = self.root
        for order, step in enumerate(outcome.steps):
            thread = self._numbers[step.thread]
            head, operations = run.events[thread][-1], run.operations[thread]
            operation = operations[head.position]
            reads, writes = _places_of(operation, step.way)
            causes = _latest_conflicts(run, thread, reads, writes)
            self._find_races(run, head, operation)
            event = head.following.get((step.way, causes)) or _new_event(
                head, step.way, causes, operation
            )
            following = operations[event.position] if event.position < len(operations) else None
            started = [self._number(it) for it in step.started]
            if not event.runs:
                event.next = following
                event.starts = tuple(Event(child, 0, (event,)) for child in started)
                times = [operation.time, *(cause.time for cause in causes)]
                event.time = following.time if following else max(times)
            elif _signature(event.next) != _signature(following) or started != [
                first.thread for first in event.starts
            ]:
                raise Diverged
            event.runs |= bit
            run.events[thread].append(event)
            run.order[thread].append(order)
            run.ways[thread].append(step.way)
            is_open.update(step.gates)
            written = {*writes, *(gate for gate, _ in step.gates)}
            for place in written.union(reads):
                access = _Access(
                    thread,
                    event.position,
                    event,
                    place in written,
                    is_open.get(place, True),
                    head if place in reads or place in writes else None,
                )
                run.accesses[place].append(access)
                run.access_order[place].append(order)
            for first in event.starts:
                self._begin_thread(run, first, outcome, order)
        event.is_last |= outcome.ending not in (FINISHED, NO_DEADLOCK) and not _ran_out(outcome)
        if event.is_last:
            self._mark(head)
        for thread, events in run.events.items():
            for left in run.operations[thread][events[-1].position :]:
                self._find_races(run, events[-1], left)
        return run

    def _find_races(self, run: Run, head: Event, operation: Operation) -> None:
        """Between the operation that follows `head` and the run's steps so far."""
        if operation.kind == Kind.EXIT:  # It stops the clock for all threads.
            self._mark(head)
        for places, is_write in ((operation.reads, False), (operation.writes, True)):
            for place in places:
                for access in reversed(run.accesses.get(place, ())):
                    is_earlier = access.position <= head.past.get(access.thread, -1)
                    if is_earlier or access.thread == head.thread:
                        if access.writes:
                            break
                    elif access.head and (is_write or access.writes):
                        self._mark(head)
                        self._mark(access.head)

    def _mark(self, head: Event) -> None:
        if not head.next_races:
            head.next_races = True
            self.newly_racing.append(head)

    def _begin_thread(self, run: Run, first: Event, outcome: Outcome, order: int) -> None:
        thread = first.thread
        first.runs |= 1 << run.number
        run.events[thread], run.order[thread], run.ways[thread] = [first], [order], [0]
        run.operations[thread] = operations = outcome.operations[self.thread_ids[thread]]
        if operations:
            first.next, first.time = operations[0], operations[0].time

    def _number(self, thread: ThreadId) -> int:
        if thread not in self._numbers:
            self._numbers[thread] = len(self.thread_ids)
            self.thread_ids.append(thread)
        return self._numbers[thread]


def _ran_out(outcome: Outcome) -> bool:
    """Whether it failed only once the program had ended, as of an error that nobody examined."""
    main = outcome.operations[MAIN]
    steps = sum(step.thread == MAIN for step in outcome.steps)
    return main[-1].kind == Kind.EXIT and steps == len(main) and outcome.has_unexamined_error


def _new_event(head: Event, way: int, causes: tuple[Event, ...], operation: Operation) -> Event:
    event = head.following[way, causes] = Event(head.thread, head.position + 1, causes, head)
    is_held_up = operation.kind == Kind.CLOCK and way != PROCEEDS
    event.stalls = head.stalls + ((operation.label, way),) * is_held_up
    event.exits = operation.kind == Kind.EXIT
    return event


def _latest_conflicts(
    run: Run, thread: int, reads: tuple[int, ...], writes: tuple[int, ...]
) -> tuple[Event, ...]:
    """`Run.causes`, for the state in which all that the run has so far has happened."""
    found: dict[int, Event] = {}
    for places, is_write in ((reads, False), (writes, True)):
        for place in places:
            for access in reversed(run.accesses.get(place, ())):
                if access.writes or is_write:
                    _keep_latest(found, access.event)
                if access.writes:
                    break
    found.pop(thread, None)
    return tuple(found[other] for other in sorted(found))


def _signature(operation: Operation | None) -> object:
    return operation and (operation.label, operation.kind, operation.choices)
