"""Finds the run that is most like a trace, and does not show what the trace shows.

The nearest run is the one that follows the trace for longest, so the step at which the two part is
the last chance to avoid the failure. From there it switches threads only when it must. It is run
to an end state on the reference interpreter, since a failure that is only put off is not avoided.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from poolcheck.engines.interpreter.machine import Machine, Move
from poolcheck.engines.interpreter.state import Location, State
from poolcheck.engines.tracing.effects import Effects
from poolcheck.engines.tracing.names import Names
from poolcheck.engines.tracing.passing import PassingReplay
from poolcheck.errors import ModelError
from poolcheck.ir.goals import ASSERTIONS, NO_DEADLOCK, NO_UNCAUGHT, PROGRESS
from poolcheck.ir.program import Program
from poolcheck.ir.types import Ref
from poolcheck.results.trace import Trace, Turn

FEW_STATES, MAX_STATES = 200, 1_500
"""The first is spent on every trace, and the second only for a report, if the first finds none."""
_INSTRUCTIONS_PER_STATE = 150
"""States that take far more than is usual, as with a clock, count for more."""
MAX_SECONDS = 5.0
"""A fallback for models with very slow steps.

Normally the count of states ends the search first, which gives the same answer on every machine.
"""

_PATIENCE = (3, 40, MAX_STATES)
"""How many failing runs to try from one point of the trace before giving that point up.

The search makes a round with each limit in turn.
"""

_ACCIDENTS = {ASSERTIONS, NO_UNCAUGHT, NO_DEADLOCK}


class _Spent(Exception):
    pass


class Passing(NamedTuple):
    trace: Trace
    run: list[Effects]


def nearest_passing(
    program: Program,
    outcome: Callable[[State], str],
    trace: Trace,
    examined: list[Location],
    states: int,
) -> Passing | None:
    """None if no such run was found within the limits, which does not prove that there is none."""
    # A run that avoids the failure only by crashing or deadlocking explains little. So first look
    # for one that avoids those too.
    for also_avoided in (_ACCIDENTS, set()):
        search = _Search(program, trace, also_avoided, states)
        if found := search.run(outcome, examined):
            return found
        if not search.met_accident:
            break
    return None


class _Search:
    def __init__(self, program: Program, trace: Trace, also_avoided: set[str], states: int) -> None:
        self.met_accident = False
        self._machine = Machine(program)
        self._trace = trace
        own = [goal for goal in program.goals if goal.name == trace.property]
        liveness = trace.loop_turn is not None or any(goal.moment == "mark" for goal in own)
        self._awaited = [goal for goal in own if goal.moment == "mark" and goal.name != PROGRESS]
        self._avoided = also_avoided if liveness else also_avoided | {trace.property}
        self._goals = [goal for goal in program.goals if goal.name in self._avoided]
        self._doomed: set[Hashable] = set()
        self._states_left, self._most_effort = states, states * _INSTRUCTIONS_PER_STATE
        self._deadline = time.monotonic() + MAX_SECONDS
        self._points = list(self._follow(program))

    def _follow(self, program: Program) -> Iterator[tuple[State, Names, Move]]:
        """The trace's states before its failure, each with the move that the trace makes there."""
        state, names = State.initial(program), Names(program)
        for turn in self._trace.schedule:
            if self._fails_in(state, "state"):
                return
            thread = next(it for it in state.threads if names.of(it) == turn[0])
            moves = self._machine.moves(state, thread)
            move = next(it for it in moves if _turn(it, names.copy()) == turn)
            yield state, names.copy(), move
            if self._fails(move):
                return
            names.note_creations(move)
            state = move.state.collected()

    def run(self, outcome: Callable[[State], str], examined: list[Location]) -> Passing | None:
        count, best, found = len(self._points), -1, None
        # First go back from the failure by 1, 2, 4, ... steps. That finds some passing run quickly,
        # even if the failure became unavoidable long before it showed.
        strides = [max(0, count - 2**n) for n in range(count.bit_length() + 1) if count]
        rounds = [(strides, _PATIENCE[0]), *((range(count)[::-1], it) for it in _PATIENCE)]
        settled: set[int] = set()
        # This search can reach a fault in the model that the check itself never reached. The trace
        # must still be shown, so keep the best run found so far.
        with suppress(_Spent, ModelError):
            for places, patience in rounds:
                for place in places:
                    if place <= best or place in settled:
                        continue
                    if moves := self._depart(place, patience):
                        settled.add(place)
                        replay = PassingReplay(self._machine.program, outcome)
                        schedule = self._schedule(place, moves)
                        run = Passing(replay.beside(self._trace, examined, schedule), replay.run)
                        if _visibly_differ(self._trace, run.trace):
                            best, found = place, run
        return found

    def _schedule(self, place: int, moves: list[Move]) -> list[Turn]:
        names = self._points[place][1].copy()
        return self._trace.schedule[:place] + [_turn(move, names) for move in moves]

    def _depart(self, place: int, patience: int) -> list[Move] | None:
        """Search depth first for a passing run that leaves the trace at this step.

        Give up after more than `patience` failing runs.
        """
        start, names, taken = self._points[place]
        ahead = [thread for thread, _ in self._trace.schedule[place:]]
        rank = {
            thread: ahead.index(names.of(thread))
            for thread in start.threads
            if names.of(thread) in ahead
        }
        last = self._points[place - 1][2].thread if place else None
        others = (
            move
            for move in self._moves(start, last, rank)
            if (move.thread, move.choices) != (taken.thread, taken.choices)
        )
        path: list[Move] = []
        pending: list[Iterator[Move]] = [others]
        seen: set[Hashable] = set()
        while pending:
            move = next(pending[-1], None)
            if move is None:
                pending.pop()
                del path[-1:]
                continue
            state = move.state.collected()
            key = state.key()
            if key in seen or key in self._doomed:
                continue
            self._spend()
            failed = self._fails(move)
            if not failed:
                seen.add(key)
                failed = self._fails_in(state, "state")
            if not failed and self._machine.is_end(state):
                if self._ends_well(state):
                    return [*path, move]
                failed = True
            if not failed:
                path.append(move)
                pending.append(self._moves(state, move.thread, rank))
            elif (patience := patience - 1) < 0:
                return None
        self._doomed |= seen
        return None

    def _moves(self, state: State, last: Ref | None, rank: dict[Ref, int]) -> Iterator[Move]:
        """The possible moves: first those of the thread that moved last, to avoid a preemption,
        then those of the other threads in the order in which the trace runs them.
        """
        unranked = len(self._trace.schedule)
        for thread in sorted(
            state.threads,
            key=lambda thread: (thread != last, rank.get(thread, unranked), thread.order),
        ):
            yield from (it for it in self._machine.moves(state, thread) if not it.spurious)

    def _fails(self, move: Move) -> bool:
        hits = move.hits & self._avoided
        self.met_accident |= bool(hits - {self._trace.property})
        return bool(hits)

    def _fails_in(self, state: State, moment: str) -> bool:
        goals = (goal for goal in self._goals if goal.moment == moment)
        return any(self._fails(self._machine.evaluate(goal, state)) for goal in goals)

    def _ends_well(self, state: State) -> bool:
        arrived = (self._machine.evaluate(it, state).hits for it in self._awaited)
        return all(arrived) and not self._fails_in(state, "end")

    def _spend(self) -> None:
        self._states_left -= 1
        is_spent = self._states_left < 0 or self._machine.effort > self._most_effort
        if is_spent or time.monotonic() > self._deadline:
            raise _Spent


def _visibly_differ(one: Trace, other: Trace) -> bool:
    """Whether the steps that are shown differ. If they do not, a comparison explains nothing."""
    pairs = zip(one.steps, other.steps, strict=False)
    return any((a.thread, a.line, a.action) != (b.thread, b.line, b.action) for a, b in pairs)


def _turn(move: Move, names: Names) -> Turn:
    """The move as a schedule entry. As a side effect, this names the objects that it creates."""
    assert move.thread is not None
    thread = names.of(move.thread)
    names.note_creations(move)
    return thread, names.choices(move)
