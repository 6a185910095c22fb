"""Judges a state from which no run can end, such as one whose idle workers poll for ever.

Such runs have no end state, so they would escape every check of one. Instead, a thread that can
never move again is deadlocked, and an end property is violated if it can never again be true.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from poolcheck.interpreter.machine import Machine
from poolcheck.interpreter.state import State
from poolcheck.ir import ops
from poolcheck.ir.position import Position
from poolcheck.ir.program import NO_DEADLOCK
from poolcheck.ir.types import Ref

MAX_STATES = 200_000


@dataclass
class Trap:
    violated: set[str]
    unsettled: set[str]
    """The end properties that keep changing their value."""
    stuck: list[Ref]
    covered: set[Position | str]


class Traps:
    def __init__(self, machine: Machine, pause: Callable[[], None] = lambda: None) -> None:
        self.machine = machine
        self._pause = pause
        self._goals = [goal for goal in machine.program.goals if goal.moment == "end"]
        self._can_end: set[Hashable] = set()

    def judge(self, state: State) -> Trap | None:
        """None if a run from the state can end."""
        first = state.key()
        states, pending = {first: state}, [first]
        sources: dict[Hashable, list[Hashable]] = defaultdict(list)
        moved: set[Ref | None] = set()
        while pending:
            self._pause()
            if len(states) > MAX_STATES:
                return Trap(set(), {goal.name for goal in self._goals}, [], set())
            here = states[key := pending.pop()]
            moves = [it for thread in here.threads for it in self.machine.moves(here, thread)]
            moves = [move for move in moves if not move.spurious]
            if not moves or key in self._can_end:
                self._can_end |= _leading_to(key, sources)
                return None
            for move in moves:
                moved.add(move.thread)
                following = move.state.collected()
                sources[following_key := following.key()].append(key)
                if states.setdefault(following_key, following) is following:
                    pending.append(following_key)
        trap = self._evaluate(list(states.values()))
        trap.stuck = [thread for thread in self.machine.stuck(state) if thread not in moved]
        if trap.stuck and any(goal.name == NO_DEADLOCK for goal in self._goals):
            trap.violated.add(NO_DEADLOCK)
        if len(_leading_to(first, sources)) < len(states):
            trap.unsettled.clear()  # Runs settle further on, and are judged from there.
        return trap

    def _evaluate(self, states: list[State]) -> Trap:
        trap = Trap(set(), set(), [], set())
        for goal in self._goals:
            checks = [self.machine.evaluate(goal, state) for state in states if goal.routine]
            failed = {bool(check.hits) for check in checks}
            if True in failed:
                (trap.unsettled if False in failed else trap.violated).add(goal.name)
            events = (event.op for check in checks for event in check.events)
            trap.covered.update(op.site for op in events if isinstance(op, ops.Cover))
        return trap


def _leading_to(key: Hashable, sources: dict[Hashable, list[Hashable]]) -> set[Hashable]:
    found, pending = {key}, [key]
    while pending:
        fresh = set(sources[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found
