"""Fits a stored schedule to a bundled model that has since gained steps which change nothing."""

from collections import deque
from collections.abc import Hashable, Iterator

from poolcheck.interpreter.machine import Machine
from poolcheck.interpreter.state import State
from poolcheck.ir.program import Program
from poolcheck.trace.names import Names
from poolcheck.trace.record import Turn

_MOST_ADDED = 4


def refitted(program: Program, schedule: list[Turn]) -> Iterator[list[Turn]]:
    """Schedules with all these turns in their order, those with the fewest added first."""
    machine = Machine(program)
    pending = deque([(0, State.initial(program), Names(program), list[Turn]())])
    seen: set[Hashable] = set()
    while pending:
        place, state, names, turns = pending.popleft()
        if (key := (place, state.key())) in seen or len(turns) - place > _MOST_ADDED:
            continue
        seen.add(key)
        if place == len(schedule):
            yield turns
        movers = {name for name, _ in schedule[max(0, place - 1) : place + 1]}
        for thread in [it for it in state.threads if names.of(it) in movers]:
            for move in machine.moves(state, thread):
                later = names.copy()
                later.note_creations(move)
                turn, after = (names.of(thread), later.choices(move)), move.state.collected()
                if [turn] == schedule[place : place + 1]:
                    pending.appendleft((place + 1, after, later, [*turns, turn]))
                if move.state.heap == state.heap:
                    pending.append((place, after, later, [*turns, turn]))
