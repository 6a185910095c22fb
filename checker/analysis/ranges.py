"""Guesses the range of each number, so that states pack tightly at the first attempt.

A guess that is too small costs a restart, never a wrong answer: the search checks every store.
"""

from collections.abc import Hashable
from typing import TypeAlias

from poolcheck.ir import ops
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import MAX_SIZE, Field, Type

Range: TypeAlias = tuple[int, int]


def hull(*ranges: Range | None) -> Range | None:
    """The smallest range that contains all the given ones. None stands for an empty range."""
    known = [each for each in ranges if each]
    return (min(low for low, _ in known), max(high for _, high in known)) if known else None


class Ranges:
    def __init__(self, program: Program) -> None:
        limits = [
            operand.value
            for op in program.instructions
            if isinstance(op, ops.Compute) and op.operator == "lt"
            for operand in op.operands
            if isinstance(operand, ops.Const) and isinstance(operand.value, int)
        ]
        sizes = [field for field in program.fields if field.is_size]
        limits += [it for field in sizes for it in field.initial.values() if isinstance(it, int)]
        self.typical = max([2, *(limit for limit in limits if limit <= 16)])
        """A guess at how high the model's counters go: the largest small constant in a `<` test."""
        self._known: dict[Hashable, Range | None] = {
            field: hull(*((it, it) for it in field.initial.values() if isinstance(it, int)))
            for field in program.fields
        }
        # Give every size the same range, whatever its value. Scenarios that differ only in their
        # sizes then get the same state layout, and can share machine code.
        self._known |= {field: hull(self._known[field], (0, MAX_SIZE)) for field in sizes}
        flows = [
            (routine, op)
            for routine in program.threads.values()
            for op in routine.instructions()
            if (op.field.type if isinstance(op, ops.Store) else _type(op)).unbounded
        ]
        while any([self._flow(routine, op) for routine, op in flows]):  # noqa: C419
            pass

    def of_field(self, field: Field) -> Range:
        return _of_members(field.type) or self._known[field] or (0, 0)

    def of_register(self, routine: Routine, number: int) -> Range:
        declared = _of_members(routine.registers[number])
        return declared or self._known.get((routine, number)) or (0, 0)

    def _of(self, routine: Routine, operand: ops.Operand) -> Range | None:
        if isinstance(operand, ops.Var):
            return _of_members(operand.type) or self._known.get((routine, operand.number))
        return (operand.value, operand.value) if isinstance(operand.value, int) else None

    def _flow(self, routine: Routine, op: ops.Instruction) -> bool:
        """Widen the range of what the instruction writes. True if that range changed."""
        key: Hashable
        if isinstance(op, ops.Store):
            key, extra = op.field, self._of(routine, op.value)
        elif isinstance(op, ops.Load):
            key, extra = (routine, op.dest.number), self._known[op.field]
        else:
            dest = ops.destination(op)
            assert dest is not None
            counted = None if isinstance(op, ops.Copy) else (0, self.typical)
            key = (routine, dest.number)
            given = (each for each in ops.operands(op) if each.type.timed == dest.type.timed)
            is_scaled = len(ops.operands(op)) > 1 and ops.operands(op)[0].type.timed
            extra = hull(counted, *(self._of(routine, each) for each in given if not is_scaled))
        before = self._known.get(key)
        self._known[key] = hull(before, extra)
        return self._known[key] != before


def _type(op: ops.Instruction) -> Type:
    dest = ops.destination(op)
    return dest.type if dest else Type()


def _of_members(of: Type) -> Range | None:
    return (
        (min(of.scalar.members), max(of.scalar.members))
        if of.scalar and of.scalar.members
        else None
    )
