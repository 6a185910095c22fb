"""The operations in which an IntFlag differs from an int."""

from enum import IntFlag

from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.facts import class_member
from poolcheck.frontends.translator.numbers import arithmetic, less, numeric
from poolcheck.frontends.translator.scalars import compute, identical, negate
from poolcheck.frontends.translator.values import Refusal, Value, describe, number
from poolcheck.ir import ops
from poolcheck.ir.ops import Const, Operand
from poolcheck.ir.types import INT, INTEGER_OR_FLAGS, Type

_USE_A_PLAIN_INT = "Convert the flag with int() first."


def may_be_flags(operand: Operand) -> bool:
    return operand.type.scalar is not None and operand.type.scalar.flags


def _fault_if(b: Builder, condition: Operand, cause: str) -> None:
    b.when(condition, lambda: b.end(ops.Fault(b.position, cause, _USE_A_PLAIN_INT)))


def bitwise(b: Builder, operator: str, first: Value, second: Value) -> Operand:
    """`&`, `|` or `^` on any two numbers."""
    left, right = numeric(b, first), numeric(b, second)
    if not (may_be_flags(left) or may_be_flags(right)):
        return arithmetic(b, operator, left, right)
    # The left operand decides the result's class, unless it is exactly an int.
    decisive = right if isinstance(left, Const) and left.type == INT else left
    of = decisive.type if decisive.type.scalar in b.heap.flags else Type(INTEGER_OR_FLAGS)
    result = compute(b, operator, of, left, right)
    _fault_if(b, less(b, result, number(0)), "an IntFlag is combined into a negative number")
    return result


def invert(b: Builder, value: Value) -> Operand:
    """`~` on any number."""
    operand = numeric(b, value)
    if not may_be_flags(operand):
        return arithmetic(b, "sub", number(-1), operand)
    if operand.type.scalar not in b.heap.flags:
        raise Refusal(
            "`~` is used on what may be an IntFlag or another number, which it treats differently",
            f"Keep to one IntFlag class, writing TheFlag(0) for none. Or: {_USE_A_PLAIN_INT}",
        )
    every = int(~b.heap.flags[operand.type.scalar](0))
    if every < 0:
        raise Refusal("`~` makes this IntFlag negative", _USE_A_PLAIN_INT)
    # What becomes of other bits depends on the version of Python.
    unnamed = arithmetic(b, "and", operand, number(~every))
    has_unnamed = negate(b, identical(b, unnamed, number(0)))
    _fault_if(b, has_unnamed, "`~` is used on an IntFlag with a bit that no member has")
    return compute(b, "xor", operand.type, operand, number(every))


def has_flags(b: Builder, flags: Operand, item: Value) -> Operand:
    """`item in flags`: whether every bit of the item is set in the flags."""
    cls = _class_of(b, flags, "`in`", "__contains__")
    if not isinstance(item, (ops.Var, Const)) or item.type.scalar is not flags.type.scalar:
        raise Refusal(
            f"type error: only a {cls.__name__} can be `in` a {cls.__name__}, not {describe(item)}",
            "Name a member of the class, or test bits with `&`.",
        )
    present, wanted = numeric(b, flags), numeric(b, item)
    return identical(b, arithmetic(b, "and", present, wanted), wanted)


def flag_attribute(b: Builder, flags: Operand, name: str) -> Operand | None:
    """An attribute of an IntFlag, or None if it has none of that name in Python either."""
    if name == "value":
        _class_of(b, flags, "`.value`", name)
        return arithmetic(b, "add", flags, number(0))
    if name == "__len__":
        raise Refusal("len() of an IntFlag is not supported", "Test each member with `in`.")
    cls = b.heap.flags.get(flags.type.scalar) if flags.type.scalar else None
    if cls and any(name in vars(base) for base in cls.__mro__):
        raise Refusal(
            f"`{name}` of an IntFlag is not supported", "Use `&`, `|`, `^`, `~`, `in` and `.value`."
        )
    return None


def _class_of(b: Builder, flags: Operand, operation: str, member: str) -> type[IntFlag]:
    """The operand's class. Refuses one that is unknown, or that overrides the member."""
    if flags.type.scalar not in b.heap.flags:
        raise Refusal(
            f"{operation} is used on what may be an IntFlag or another number",
            "Keep to one IntFlag class, writing TheFlag(0) for none.",
        )
    cls = b.heap.flags[flags.type.scalar]
    if class_member(cls, member) is not class_member(IntFlag, member):
        raise Refusal(f"{cls.__name__} defines {member}", "Test bits with `&`, or use int().")
    return cls
