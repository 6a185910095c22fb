"""Walks a program's schedules in order of their preemptions (Musuvathi and Qadeer, PLDI 2007).

A state is not visited twice with the same thread running, and the first visit has the fewest
preemptions. Unlike sleep sets or persistent sets, that loses nothing under a bound. Each state
that is visited is part of some real execution, in which its races and failures have been seen.

A thread is preempted only before a step that races in some run. Before any other step, the same
preemption can be made one step later, at no greater cost.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from poolcheck.frontends.realpython.protocol import (
    EXPIRES,
    MAX_HELD_STEPS,
    PROCEEDS,
    Kind,
    Move,
    Orders,
)
from poolcheck.frontends.realpython.search.events import Event, History, Prospect, Run, State, after
from poolcheck.frontends.realpython.search.timing import Timing, deadline_of

_NOBODY = -1
_PAUSE_EVERY = 2048


class Node(NamedTuple):
    state: State
    run: Run
    parent: Node | None
    thread: int
    """The one that has just moved."""
    way: int


class Hold(NamedTuple):
    """A polling thread goes round and round, while all others are held up."""

    until: float
    steps: int


class Edge(NamedTuple):
    node: Node
    thread: int
    way: int
    hold: Hold | None = None


class Schedules:
    def __init__(self, history: History, timing: Timing, pause: Callable[[], None]) -> None:
        self._history, self._timing, self._pause = history, timing, pause
        self.preemptions = 0
        """Every schedule with fewer has been covered."""
        self.visited: set[tuple[State, int]] = set()
        self._pending: list[Edge] = [Edge(Node((history.root,), history.runs[0], None, 0, 0), 0, 0)]
        self._unknown: list[Edge] = []
        """Edges that lead out of every execution so far."""
        self._at_this_bound: list[Node] = []
        self._preemptable: list[Node] = []
        """The nodes of the last bound, from which this one's schedules branch off."""
        self._preempted: set[State] = set()
        self._not_preempted: dict[Event, list[tuple[Node, int]]] = defaultdict(list)
        """By an event whose next step is not known to race: each node there, and the bound then."""
        self.is_stale = False
        """Whether a preemption has turned out to be needed at a bound that is already past."""
        self._dice = random.Random(0)

    def next_unknown(self, under_way: set[object]) -> tuple[Edge, object] | None:
        """An edge that needs an execution, and a key that is not among those `under_way`.

        Edges with the same key begin with the same event, so one execution may well cover both.
        """
        self._walk()
        postponed: list[Edge] = []
        try:
            while self._unknown:
                # Neighbours lead to the same executions, so the jobs are given strangers.
                place = self._dice.randrange(len(self._unknown))
                self._unknown[place], self._unknown[-1] = self._unknown[-1], self._unknown[place]
                edge = self._unknown.pop()
                if self._follow(edge):
                    self._walk()
                elif (key := self._key_of(edge)) in under_way:
                    postponed.append(edge)
                    if len(postponed) > 4 * len(under_way):
                        return None
                else:
                    return edge, key
            return None
        finally:
            self._unknown += postponed

    def take(self, edge: Edge) -> bool:
        """After its execution. False if that has not shown the step which was asked for."""
        if self._follow(edge):
            return True
        # An object at a dead one's address can seem to conflict with it, in some runs only. The
        # same steps are then other events, and the walk goes on among those of the new run.
        node, run = edge.node, self._history.runs[-1]
        state = run.state_like(node.state)
        head = state[edge.thread] if state else None
        if not (state and head and (event := run.own_next(state, head, edge.way))):
            return False
        if not event.is_last:
            self._visit(
                Node(after(state, event), run, node, edge.thread, edge.way), event, edge.hold
            )
        return True

    def orders_for(self, edge: Edge) -> Orders:
        ids = self._history.thread_ids
        moves: list[Move] = [(ids[edge.thread], edge.way)]
        node = edge.node
        while node.parent:
            moves.append((ids[node.thread], node.way))
            node = node.parent
        # The first step, from the snapshot on, is taken without being asked for.
        return Orders(moves[-2::-1], (ids[edge.thread], edge.hold.until) if edge.hold else None)

    def raise_bound(self) -> None:
        self.preemptions += 1
        self._preemptable, self._at_this_bound = self._at_this_bound[::-1], []

    @property
    def is_exhausted(self) -> bool:
        """Whether the last bound added no state, so that no higher one would."""
        return not self._at_this_bound

    def _walk(self) -> None:
        pending, count, racing = self._pending, 0, self._history.newly_racing
        while racing:
            for node, bound in self._not_preempted.pop(racing.pop(), ()):
                self.is_stale |= bound < self.preemptions
                self._preemptable.append(node)
        while pending or self._preemptable:
            if not pending:
                pending += self._costly_edges(self._preemptable.pop())
            elif not self._follow(edge := pending.pop()):
                self._unknown.append(edge)
            if (count := count + 1) % _PAUSE_EVERY == 0:
                self._pause()

    def _follow(self, edge: Edge) -> bool:
        node, thread, way, hold = edge
        head = node.state[thread]
        assert head
        run: Run | None = node.run
        if event := node.run.own_next(node.state, head, way):
            state = after(node.state, event)
        elif event := head.following.get((way, node.run.causes(node.state, head, way))):
            run = self._history.witness(state := after(node.state, event))
        if event is None or run is None:
            return False
        if not event.is_last:
            self._visit(Node(state, run, node, thread, way), event, hold)
        return True

    def _key_of(self, edge: Edge) -> object:
        head = edge.node.state[edge.thread]
        assert head
        return head, edge.way, edge.node.run.causes(edge.node.state, head, edge.way)

    def _visit(self, node: Node, head: Event, hold: Hold | None) -> None:
        state = node.state
        own = node.run.prospect(state, head)
        if hold and own and (edge := self._held_further(node, own, hold)):
            self._pending.append(edge)
            return
        running = node.thread if own and own.is_ready else _NOBODY
        if (state, running) in self.visited:
            return
        self.visited.add((state, running))
        self._at_this_bound.append(node)
        if running != _NOBODY:
            self._pending.append(Edge(node, running, PROCEEDS))
            return
        prospects = self._prospects(node)
        if ready := [thread for thread, it in prospects.items() if it.is_ready]:
            self._pending += (Edge(node, thread, PROCEEDS) for thread in reversed(ready))
        elif not node.run.only_polls_from(state):
            self._pending += (Edge(node, it, EXPIRES) for it in self._timing.due(state, prospects))

    def _held_further(self, node: Node, own: Prospect, hold: Hold) -> Edge | None:
        operation, further = own.operation, Hold(hold.until, hold.steps + 1)
        if own.is_ready:
            return Edge(node, node.thread, PROCEEDS, further)
        is_timed = operation.kind in (Kind.WAIT, Kind.SLEEP) and not operation.futile
        if is_timed and hold.steps < MAX_HELD_STEPS and deadline_of(operation) < hold.until:
            return Edge(node, node.thread, EXPIRES, further)
        return None

    def _costly_edges(self, node: Node) -> Iterator[Edge]:
        """The moves from a state that count as a preemption."""
        state, timing = node.state, self._timing
        head = state[node.thread]
        assert head
        own = node.run.prospect(state, head)
        is_running = own is not None and own.is_ready
        if own and is_running and not head.next_races:
            self._not_preempted[head].append((node, self.preemptions))
            prospects = {node.thread: own}
        else:
            prospects = self._prospects(node)
        for thread, (operation, is_ready, _) in prospects.items():
            if is_ready and is_running and thread != node.thread:
                yield Edge(node, thread, PROCEEDS)
            # Switching to a thread and making its choice are two preemptions.
            may_choose = is_ready and (thread == node.thread or not is_running)
            for way in range(1, operation.choices) if may_choose else ():
                if operation.kind != Kind.CLOCK or timing.may_stall(state, operation.label, way):
                    yield Edge(node, thread, way)
        if (head.next_races or not is_running) and state not in self._preempted:
            self._preempted.add(state)
            for thread, way in timing.early(state, prospects):
                yield Edge(node, thread, way)
                if way == EXPIRES:
                    yield Edge(node, thread, way, Hold(timing.horizon(state, prospects, thread), 0))

    def _prospects(self, node: Node) -> dict[int, Prospect]:
        state, prospect = node.state, node.run.prospect
        return {
            it.thread: found for it in state if it and it.next and (found := prospect(state, it))
        }
