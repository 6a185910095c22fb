"""Finds the places in a thread's code at which an invariant is sure to be true.

Many invariants excuse a state while some operation is under way: "unless a call is in flight", or
"unless the lock is held". A thread knows such things from its own place in the code:

- a lock that it holds has an owner;
- a counter to which it has added is positive, if no thread takes away more than it has added.

If the invariant's code cannot fail given those facts, whatever the rest of the state is, then the
place *excuses* the invariant. No thread stands at such a place in a state that violates it.
`movers` explains what that saves.
"""

from collections.abc import Mapping
from typing import TypeAlias

from poolcheck.analysis.footprints import Footprints, only_object
from poolcheck.analysis.partial_values import AtLeast, Unknown, Value, open_successors, result_of
from poolcheck.analysis.updates import updates_of
from poolcheck.ir import ops
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import Field, FieldRole, Ref

_Variable: TypeAlias = tuple[Ref | None, Field]


class Excuses:
    def __init__(self, program: Program, footprints: Footprints, invariant: Routine) -> None:
        self._footprints, self._invariant = footprints, invariant
        loads = [op for op in invariant.instructions() if isinstance(op, ops.Load)]
        variables = {(only_object(op.owner), op.field): None for op in loads if op.field.mutable}
        self._owners = [it for it in variables if it[1].role is FieldRole.LOCK_OWNER]
        shares = {it: shares_of(program, footprints, it) for it in variables}
        self._shares = {counter: share for counter, share in shares.items() if share}
        self._decided: dict[frozenset[tuple[_Variable, Value]], bool] = {}

    def at(self, step: ops.Step) -> bool:
        """Whether the invariant is true while a thread is about to take this step."""
        held = self._footprints.trusted_locks(step)
        facts: dict[_Variable, Value] = {
            **{owner: Unknown.NOT_NONE for owner in self._owners if owner[0] in held},
            **{it: AtLeast(share[step.target]) for it, share in self._shares.items()},
        }
        if (key := frozenset(facts.items())) not in self._decided:
            self._decided[key] = not _may_fail(self._invariant, facts)
        return self._decided[key]


def shares_of(
    program: Program, footprints: Footprints, counter: _Variable
) -> dict[ops.Block, int] | None:
    """For each block, the least that a thread has added to the counter by the time it gets there.

    None unless the counter is the sum of such shares, and none of them is ever negative.
    """
    owner, field = counter
    writes = [access for access in footprints.by_field[field] if access.write]
    if not owner or not writes or not all(it.update and it.update.adds for it in writes):
        return None
    first = field.initial.get((owner.slot, 0))
    if field.array or not isinstance(first, int) or first < 0:
        return None
    shares: dict[ops.Block, int] = {}
    for routine in program.threads.values():
        updates, pending = updates_of(routine), [(routine.entry, 0)]
        while pending:
            block, share = pending.pop()
            if block in shares and shares[block] <= share:
                continue
            shares[block] = share
            for op in block.instructions:
                if isinstance(op, ops.Store) and op.field is field:
                    if (target := only_object(op.owner)) is None:
                        return None
                    amount = updates[id(op)].constant
                    assert isinstance(amount, int)
                    share += amount if target == owner else 0
            if share < 0:
                return None
            pending += [(successor, share) for successor in block.successors()]
    return shares


def _may_fail(invariant: Routine, facts: Mapping[_Variable, Value]) -> bool:
    """By constant propagation along the branches that the facts leave open."""

    def load(op: ops.Load) -> Value:
        return facts.get((only_object(op.owner), op.field), Unknown.ANYTHING)

    before: dict[ops.Block, dict[int, Value]] = {invariant.entry: {}}
    pending = [invariant.entry]
    while pending:
        block = pending.pop()
        known = dict(before[block])
        for op in block.instructions:
            if isinstance(op, ops.Hit):
                return True
            if dest := ops.destination(op):
                known[dest.number] = result_of(op, known, load)
        if isinstance(block.end, ops.Fault):
            return True
        for successor in open_successors(block, known):
            earlier = before.get(successor)
            joined = known if earlier is None else _join(earlier, known)
            if joined != earlier:
                before[successor] = joined
                pending.append(successor)
    return False


def _join(first: dict[int, Value], second: dict[int, Value]) -> dict[int, Value]:
    """A register that one path has not assigned is not read before it is assigned again."""
    differing = (number for number, value in first.items() if second.get(number, value) != value)
    return first | second | dict.fromkeys(differing, Unknown.ANYTHING)
