"""Arithmetic and ordering on ints and floats."""

from poolcheck.frontends.translator.boxes import may_be_boxed, opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.floats import compare_floats, float_arithmetic, is_float
from poolcheck.frontends.translator.scalars import compute, identical, if_none
from poolcheck.frontends.translator.values import (
    Mismatch,
    Value,
    describe,
    number,
    operand_of,
)
from poolcheck.ir.ops import Const, Operand, Var
from poolcheck.ir.types import BOOL, INT, NONE


def is_number(value: Value) -> bool:
    """None counts, since it may be a number in another scenario."""
    return isinstance(value, (Var, Const)) and (value.type.numeric or value.type == NONE)


def numeric(b: Builder, value: Value) -> Operand:
    """The value as a number, raising TypeError in the model where it is None."""
    if may_be_boxed(b, value):
        return operand_of(opened(b, value, lambda content: numeric(b, content)), "a number")
    if not isinstance(value, (Var, Const)) or not is_number(value):
        raise Mismatch(
            f"type error: {describe(value)} is not a number",
            "Arithmetic works on ints, floats, bools and members of an IntEnum.",
        )
    result = if_none(
        b, value, lambda: b.throw(TypeError, "None is no number"), lambda present: present
    )
    assert isinstance(result, (Var, Const))
    return result


def integer(b: Builder, value: Value) -> Operand:
    if may_be_boxed(b, value):
        return operand_of(opened(b, value, lambda content: integer(b, content)), "a number")
    if is_float(whole := numeric(b, value)):
        raise Mismatch("type error: a float is used as an int", "Convert it with int().")
    return whole


def less(b: Builder, first: Value, second: Value) -> Operand:
    left, right = numeric(b, first), numeric(b, second)
    if is_float(left) or is_float(right):
        return compare_floats(b, "lt", left, right)
    return compute(b, "lt", BOOL, left, right)


def arithmetic(b: Builder, operator: str, first: Value, second: Value) -> Operand:
    """`operator` is one of the IR's, or "div"."""
    left, right = numeric(b, first), numeric(b, second)
    if operator in ("floordiv", "mod", "div"):
        b.when(identical(b, right, number(0)), lambda: b.throw(ZeroDivisionError))
    if operator == "div" or is_float(left) or is_float(right):
        return float_arithmetic(b, operator, left, right)
    if operator in ("shl", "shr"):
        b.when(less(b, right, number(0)), lambda: b.throw(ValueError, "negative shift count"))
    logical = operator in ("and", "or", "xor") and left.type == right.type == BOOL
    return compute(b, operator, BOOL if logical else INT, left, right)
