"""Follows each value that a thread reads through its registers, to the branches that it decides."""

from collections import defaultdict
from typing import TypeAlias

from poolcheck.engines.interpreter.machine import ExecutedOp, Move
from poolcheck.engines.interpreter.state import Location
from poolcheck.engines.tracing.effects import Effects
from poolcheck.ir import ops
from poolcheck.ir.types import Ref

Read: TypeAlias = tuple[Effects, Location]


def location_of(event: ExecutedOp) -> Location:
    op, owner = event.op, event.values[0]
    assert isinstance(op, (ops.Load, ops.Store)) and isinstance(owner, Ref)
    index = event.values[-1] if op.index else 0
    assert isinstance(index, int)
    return owner, op.field, index


def loaded(events: list[ExecutedOp]) -> list[Location]:
    """The locations that these instructions read."""
    return [location_of(it) for it in events if isinstance(it.op, ops.Load)]


class Dependence:
    def __init__(self) -> None:
        self._registers: dict[str, dict[int, set[Read]]] = defaultdict(dict)
        """By thread and register, the reads that its value comes from."""
        self._used: set[Read] = set()
        self.last_tested: set[Location] = set()

    def follow(self, move: Move, effects: Effects) -> None:
        """Fill in `tests`, of this step and of the thread's earlier ones."""
        registers = self._registers[effects.thread]
        # A primitive's result comes from its own branches, and is tested by the caller's next one.
        pending: set[Read] = set()

        def sources(*operands: ops.Operand) -> set[Read]:
            given = (it.number for it in operands if isinstance(it, ops.Var))
            return {read for number in given for read in registers.get(number, ())}

        branches = defaultdict(list)
        for after, branch in move.branches:
            branches[after].append(branch)
        for place, event in enumerate([*move.events, None]):
            for branch in branches[place]:
                self._used |= (reads := sources(branch.condition))
                if branch.test:
                    self._note_test(reads or pending, branch.test, effects)
                pending = set() if branch.test else pending | reads
            if event is None:
                return
            reads = sources(*ops.operands(event.op))
            if isinstance(event.op, ops.Store):
                self._used |= reads
            elif isinstance(event.op, ops.Load) and location_of(event) in effects.reads:
                reads = {(effects, location_of(event))}
            if register := ops.destination(event.op):
                registers[register.number] = reads

    def forget_unused(self, effects: Effects) -> None:
        """A step that reads a whole tuple, of which only a part is used, relies on that alone."""
        used = {it: value for it, value in effects.reads.items() if (effects, it) in self._used}
        effects.reads = used or effects.reads

    def _note_test(self, reads: set[Read], test: str, testing: Effects) -> None:
        for effects, location in reads:
            effects.tests[location], effects.last_uses[location] = test, testing
        self.last_tested = {location for _, location in reads} or self.last_tested
