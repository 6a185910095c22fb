"""Runs instructions on values that are only partly known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from poolcheck.ir import operators, ops
from poolcheck.ir.types import BOOL, Datum


@dataclass(frozen=True)
class AtLeast:
    least: int


@dataclass(frozen=True)
class Original:
    """Whatever this register held at the start."""

    register: int


class Unknown(Enum):
    NOT_NONE = auto()
    ANYTHING = auto()


Value: TypeAlias = Datum | AtLeast | Original | Unknown
Registers: TypeAlias = Mapping[int, Value]


def value_of(operand: ops.Operand, known: Registers) -> Value:
    if isinstance(operand, ops.Const):
        return operand.value
    return known.get(operand.number, Original(operand.number))


def result_of(op: ops.Instruction, known: Registers, load: Callable[[ops.Load], Value]) -> Value:
    result: Value = None
    if isinstance(op, ops.Copy):
        return value_of(op.source, known)
    if isinstance(op, ops.Load):
        return load(op)
    if isinstance(op, ops.Compute) and op.operator not in operators.UNARY:
        result = _computed(op, *(value_of(operand, known) for operand in op.operands))
    return Unknown.ANYTHING if result is None else result


def open_successors(block: ops.Block, known: Registers) -> tuple[ops.Block, ...]:
    """Those that the values at the block's end do not rule out."""
    if isinstance(end := block.end, ops.Branch):
        if (is_zero := _equal(value_of(end.condition, known), 0)) is not None:
            return (end.no if is_zero else end.yes,)
    return block.successors()


def _computed(op: ops.Compute, left: Value, right: Value) -> Value:
    """None if nothing is known of the result."""
    if op.operator == "eq":
        return _equal(left, right)
    if op.operator in ("and", "or") and op.dest.type == BOOL:
        decisive = int(op.operator == "or")
        if decisive in (left, right):
            return decisive
        return right if left == 1 - decisive else left if right == 1 - decisive else None
    first, second = _least(left), _least(right)
    if first is None or second is None:
        return None
    if op.operator == "lt":
        if isinstance(left, int) and left < second:
            return 1
        return 0 if isinstance(right, int) and right <= first else None
    return AtLeast(first + second) if op.operator == "add" else None


def _least(value: Value) -> int | None:
    return value.least if isinstance(value, AtLeast) else value if isinstance(value, int) else None


def _equal(left: Value, right: Value) -> int | None:
    if any(it is Unknown.ANYTHING or isinstance(it, Original) for it in (left, right)):
        return None
    for vague, other in ((left, right), (right, left)):
        if isinstance(vague, (AtLeast, Unknown)):
            is_below = isinstance(vague, AtLeast) and isinstance(other, int) and other < vague.least
            return 0 if is_below or other is None else None
    return int(left == right)
