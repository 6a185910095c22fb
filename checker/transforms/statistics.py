"""Drops the numeric fields on which nothing depends, such as a count of completed tasks.

A value is needed if it reaches a branch, an index, a goal, or a field that is itself needed. A
branch whose arms do nothing that is needed and meet again, as in `if n > most: most = n`, is no use
of its condition.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace

from poolcheck.ir import ops
from poolcheck.ir.effects import Effect, effect_of
from poolcheck.ir.program import Routine
from poolcheck.ir.types import Field

_ELIDED = ops.TupleOf((), "…")


def drop_statistics(routines: Sequence[Routine], candidates: Collection[Field]) -> set[Field]:
    """Change the routines in place, and give the candidates that were dropped."""
    uses = _Uses(routines, candidates)
    dropped = {each for each in candidates if each not in uses.needed}
    derived = uses.derived_from(dropped)
    for routine, blocks in uses.blocks.items():

        def is_derived(op: ops.Instruction | ops.Terminator, routine: Routine = routine) -> bool:
            return not derived.isdisjoint(_reads(routine, op))

        for block in blocks:
            kept = []
            for op in block.instructions:
                if not is_derived(op) and _target(routine, op) not in dropped:
                    kept.append(op)
                elif isinstance(op, ops.CallNote):
                    kept.append(replace(op, arguments=(ops.Argument(_ELIDED),)))
            block.instructions = kept
        forks = [
            (it, it.end) for it in blocks if isinstance(it.end, ops.Branch) and is_derived(it.end)
        ]
        # Keep the longer arm, so that its lines count as covered.
        arms = [
            max(end.yes, end.no, key=lambda it: len(uses.idle_path(routine, it)))
            for _, end in forks
        ]
        for (block, _), arm in zip(forks, arms, strict=True):
            block.end = ops.Jump(arm)
    return dropped


def _reads(routine: Routine, op: ops.Instruction | ops.Terminator) -> Iterator[Hashable]:
    yield from ((routine, it.number) for it in ops.operands(op) if type(it) is ops.Var)
    if isinstance(op, ops.Load):
        yield op.field


def _target(routine: Routine, op: ops.Instruction) -> Hashable:
    if isinstance(op, ops.Store):
        return op.field
    return (routine, dest.number) if (dest := ops.destination(op)) else None


class _Uses:
    """Registers, as (routine, number), and fields, with the flow of values between them."""

    def __init__(self, routines: Sequence[Routine], candidates: Collection[Field]) -> None:
        self.blocks = {routine: routine.walk() for routine in routines}
        self.needed: set[Hashable] = set()
        self._candidates = set(candidates)
        self._sources: dict[Hashable, list[Hashable]] = defaultdict(list)
        roots: list[Hashable] = []
        forks = []
        for routine, blocks in self.blocks.items():
            for block in blocks:
                for op in block.instructions:
                    if self._only_computes(op):
                        self._sources[_target(routine, op)] += _reads(routine, op)
                    elif effect_of(op) is not Effect.ANNOTATES:
                        roots += _reads(routine, op)
                if isinstance(block.end, ops.Branch):
                    forks.append((routine, block.end))
        self._need(roots)
        while deciding := [it for it in forks if self._decides(*it)]:
            self._need([each for routine, end in deciding for each in _reads(routine, end)])

    def derived_from(self, fields: set[Field]) -> set[Hashable]:
        targets = defaultdict(list)
        for target, sources in self._sources.items():
            for source in sources:
                targets[source].append(target)
        return _reachable([*fields], targets, set())

    def idle_path(self, routine: Routine, block: ops.Block) -> list[Hashable]:
        """The blocks from this one to the first that does something needed, other than to copy.

        Each comes with the copies that are made before it, which is how paths merge variables.
        """
        path: list[Hashable] = []
        copies: list[Hashable] = []
        while True:
            path.append((block, *copies))
            needed = [op for op in block.instructions if self._matters(routine, op)]
            copies += [(op.dest, op.source) for op in needed if isinstance(op, ops.Copy)]
            end = block.end
            is_free = isinstance(end, ops.Branch) and not self._is_needed(routine, end)
            goes_on = is_free or isinstance(end, (ops.Jump, ops.Step))
            if not goes_on or not all(isinstance(op, ops.Copy) for op in needed):
                return path
            block = block.successors()[0]

    def _need(self, more: list[Hashable]) -> None:
        _reachable(more, self._sources, self.needed)

    def _only_computes(self, op: ops.Instruction) -> bool:
        if isinstance(op, ops.Store):
            return op.field in self._candidates
        return isinstance(op, ops.Load) or effect_of(op) is Effect.NONE

    def _matters(self, routine: Routine, op: ops.Instruction) -> bool:
        if self._only_computes(op):
            return _target(routine, op) in self.needed
        return effect_of(op) is not Effect.ANNOTATES

    def _is_needed(self, routine: Routine, end: ops.Branch) -> bool:
        return self.needed.issuperset(_reads(routine, end))

    def _decides(self, routine: Routine, end: ops.Branch) -> bool:
        """Whether the branch has just turned out to need its condition."""
        if self._is_needed(routine, end):
            return False
        return set(self.idle_path(routine, end.yes)).isdisjoint(self.idle_path(routine, end.no))


def _reachable(
    pending: list[Hashable], edges: dict[Hashable, list[Hashable]], found: set[Hashable]
) -> set[Hashable]:
    for each in pending:
        if each not in found:
            found.add(each)
            pending += edges.get(each, ())
    return found
