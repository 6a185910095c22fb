"""Binary operators and subscripts, on whatever has them."""

import ast
import re
from functools import partial
from typing import Any

from poolcheck.frontends.translator.attributes import call_method
from poolcheck.frontends.translator.boxes import both_opened, may_be_boxed, opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.collections import copy_of
from poolcheck.frontends.translator.facts import MISSING, class_member
from poolcheck.frontends.translator.flags import bitwise
from poolcheck.frontends.translator.numbers import arithmetic, integer, less, numeric
from poolcheck.frontends.translator.scalars import negate, select
from poolcheck.frontends.translator.text import is_known, joined, known
from poolcheck.frontends.translator.unsupported import unsupported
from poolcheck.frontends.translator.values import (
    TEXT_OR_EMPTY,
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    is_text,
    is_tuple,
    number,
)
from poolcheck.ir.builder import DeadEnd
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import INT
from poolcheck.language.standard import functions

_NAMES: dict[type[ast.operator], tuple[str, str]] = {
    ast.Add: ("add", "add"),
    ast.Sub: ("sub", "sub"),
    ast.Mult: ("mul", "mul"),
    ast.Div: ("div", "truediv"),
    ast.FloorDiv: ("floordiv", "floordiv"),
    ast.Mod: ("mod", "mod"),
    ast.Pow: ("pow", "pow"),
    ast.BitAnd: ("and", "and"),
    ast.BitOr: ("or", "or"),
    ast.BitXor: ("xor", "xor"),
    ast.LShift: ("shl", "lshift"),
    ast.RShift: ("shr", "rshift"),
}
"""Each operator's name for `numbers.arithmetic`, and in Python's special methods."""


def binary(
    b: Builder, operator: ast.operator, left: Value, right: Value, *, in_place: bool = False
) -> Value:
    if type(operator) not in _NAMES:
        raise unsupported(operator)
    name, special = _NAMES[type(operator)]
    if may_be_boxed(b, left) or (may_be_boxed(b, right) and not _is_object(left)):
        return both_opened(b, left, right, partial(binary, b, operator, in_place=in_place))
    if is_text(left) and name in ("add", "mod", "mul"):
        return _on_text(b, name, left, right)
    if is_tuple(left) and is_tuple(right) and name == "add":
        return Pack((*left.items, *right.items))
    if is_tuple(left) and name in ("add", "mul"):
        with b.setting(site=(operator, b.position)):
            return call_method(b, copy_of(tuple, b, left), f"__{special}__", right)
    if name == "or" and isinstance(left, (Static, Pack)):
        return Pack((left, right))  # A union of classes, for `isinstance`.
    candidates = [(left, f"__i{special}__", right)] * in_place
    for owner, method, other in (
        *candidates,
        (left, f"__{special}__", right),
        (right, f"__r{special}__", left),
    ):
        kinds = owner.type.kinds if isinstance(owner, (Var, Const)) else ()
        if any(class_member(b.heap.classes[kind], method) is not MISSING for kind in kinds):
            with b.setting(site=(operator, b.position)):
                return call_method(b, owner, method, other)
    if name == "pow":
        return _power(b, numeric(b, left), integer(b, right))
    return (
        bitwise(b, name, left, right)
        if name in ("and", "or", "xor")
        else arithmetic(b, name, left, right)
    )


def _is_object(value: Value) -> bool:
    return isinstance(value, (Var, Const)) and bool(value.type.kinds)


def _power(b: Builder, base: Operand, exponent: Operand) -> Value:
    if isinstance(base, Const) and isinstance(exponent, Const) and base.type == INT:
        if (
            isinstance(base.value, int)
            and isinstance(exponent.value, int)
            and abs(exponent.value) < 64
        ):
            return b.heap.lift(base.value**exponent.value)
    with b.setting(quiet=True):
        return b.call(Static(functions.pow), base, exponent)


def _on_text(b: Builder, name: str, text: Value, other: Value) -> Value:
    if name == "add":
        if not is_text(other):
            raise Mismatch(
                f"type error: {describe(other)} is added to text", "Use str().", TypeError
            )
        return joined(b, [text, other])
    given = other.items if is_tuple(other) else (other,)
    pieces = re.split("%[sd]", known(b, text)) if is_known(text) and name == "mod" else []
    if len(pieces) != len(given) + 1 or "%" in "".join(pieces):
        return TEXT_OR_EMPTY
    pairs = zip(pieces, (*given, Static("")), strict=True)
    return joined(b, [each for piece, item in pairs for each in (Static(piece), item)])


def subscript(b: Builder, items: Value, index: Value) -> Value:
    if may_be_boxed(b, items):
        return opened(b, items, lambda content: subscript(b, content, index))
    if isinstance(items, Pack) and items.tag == "keywords" and known(b, index) in items.record:
        return items.items[int(items.record.index(known(b, index)))]
    if isinstance(index, Pack) and index.tag == "slice" and not is_text(items):
        return _slice(b, items, index)
    if not is_tuple(items):
        return call_method(b, items, "__getitem__", index)
    place, count = integer(b, index), len(items.items)
    b.when(less(b, place, number(-count)), lambda: b.throw(IndexError))
    b.when(negate(b, less(b, place, number(count))), lambda: b.throw(IndexError))
    if not count:
        b.throw(IndexError)
        raise DeadEnd
    return select(b, arithmetic(b, "mod", place, number(count)), list(enumerate(items.items)))


def _slice(b: Builder, items: Value, bounds: Pack) -> Value:
    constants: list[Any] = [each.value for each in bounds.items if isinstance(each, Const)]
    if is_tuple(items) and len(constants) == len(bounds.items) and constants[2] != 0:
        return Pack(items.items[slice(*constants)])
    sequence = copy_of(tuple, b, items) if is_tuple(items) else items
    return call_method(b, sequence, "__getslice__", *bounds.items)


def change_item(b: Builder, items: Value, index: Value, *value: Value) -> None:
    """Assign the value to `items[index]`, or with no value delete that."""
    if isinstance(items, Pack):
        raise Mismatch(f"type error: {describe(items)} cannot be changed", "Use a list or a dict.")
    verb = "set" if value else "del"
    if not isinstance(index, Pack) or index.tag != "slice":
        call_method(b, items, f"__{verb}item__", index, *value)
    elif index.items[2] == NULL:
        call_method(b, items, f"__{verb}slice__", *index.items[:2], *value)
    else:
        raise Refusal("a slice with a stride cannot be changed", "Use a loop.")
