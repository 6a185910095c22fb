"""Finds the writes that give the same result in either order, such as two increments.

Both kinds look at the variable for no other purpose, so no thread can tell which came first.
"""

from collections import Counter
from typing import NamedTuple

from poolcheck.ir import ops
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import Datum, Field


class Update(NamedTuple):
    """Adds a constant to a number or any member to a set, or else stores a constant."""

    adds: bool
    constant: Datum

    def commutes_with(self, other: "Update | None") -> bool:
        return other is not None and (self == other or (self.adds and other.adds))


def updates_of(routine: Routine) -> dict[int, Update]:
    """By the `id` of each Store that is an update, and of the Load that belongs to it."""
    readers = (op for it in routine.blocks for op in (*it.instructions, it.end))
    uses = Counter(it.number for op in readers for it in ops.operands(op) if type(it) is ops.Var)
    found: dict[int, Update] = {}
    for block in routine.blocks:
        code = block.instructions
        for place, op in enumerate(code):
            if not isinstance(op, ops.Store) or op.index is not None:
                continue
            if isinstance(op.value, ops.Const):
                found[id(op)] = Update(False, op.value.value)
            elif place >= 2 and (added := _added(code[place - 2], code[place - 1], op, uses)):
                found[id(op)] = found[id(code[place - 2])] = added
    return found


def _added(
    load: ops.Instruction, change: ops.Instruction, store: ops.Store, uses: Counter[int]
) -> Update | None:
    if not (isinstance(load, ops.Load) and isinstance(change, ops.Compute)):
        return None
    if load.field is not store.field or load.owner != store.owner or change.dest != store.value:
        return None
    if uses[load.dest.number] != 1 or uses[change.dest.number] != 1 or len(change.operands) != 2:
        return None
    old, amount = change.operands
    if not isinstance(old, ops.Var) or old.number != load.dest.number:
        return None
    sign = {"add": 1, "sub": -1}.get(change.operator)
    if sign and isinstance(amount, ops.Const) and isinstance(amount.value, int):
        return Update(True, sign * amount.value)
    return Update(True, None) if change.operator == "with" else None


def tallies(program: Program) -> set[Field]:
    """The fields that start at 0 and can only be counted up."""
    found = {it for it in program.stored if it.type.unbounded and not (it.array or it.is_size)}
    found -= {it for it in found if any(value != 0 for value in it.initial.values())}
    for routine in program.threads.values():
        updates = updates_of(routine)
        for op in routine.instructions():
            if isinstance(op, ops.Store) and op.field in found:
                adds, constant = updates.get(id(op), (False, None))
                counts_up = adds and isinstance(constant, int) and constant > 0
                if not (counts_up or (op.constructing and not adds and constant == 0)):
                    found.remove(op.field)
    return found
