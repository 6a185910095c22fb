"""Lets one variable hold values of different types, such as a tuple or None, or any function.

Such a value is put in a box: an object that never changes, whose kind stands for the value's shape
and whose fields hold its numbers and references. A box of constants exists from the start. Code
that uses a boxed value is translated once for each shape that it can have.
"""

from collections.abc import Callable, Hashable

from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.floats import as_float
from poolcheck.frontends.translator.forms import Form
from poolcheck.frontends.translator.heap import Box
from poolcheck.frontends.translator.scalars import each_group, each_kind, if_none
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    Refusal,
    Value,
    leaves,
    operand_of,
    shape,
    with_leaves,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, narrowed
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import Field, Kind, reference


def in_form(b: Builder, value: Value, form: Form) -> Value:
    if form is Form.PLAIN or value is UNKNOWN:
        return value
    if form is Form.BOXED:
        return boxed(b, value)
    if not isinstance(value, (Var, Const)) or not value.type.numeric:
        return value
    return if_none(b, value, lambda: NULL, lambda number: as_float(b, number))


def as_operand(b: Builder, value: Value) -> Operand:
    return value if isinstance(value, (Var, Const)) else boxed(b, value)


def boxed(b: Builder, value: Value) -> Operand:
    """A reference to the value's box. An object, or None, stands for itself."""
    if value is UNKNOWN:
        raise Refusal
    if isinstance(value, (Var, Const)):
        if not value.type.scalar:
            return value
        if value.type.optional:
            return operand_of(if_none(b, value, lambda: NULL, lambda it: boxed(b, it)), "boxed")
    given = leaves(value)
    if all(isinstance(leaf, Const) for leaf in given):
        return b.heap.constant_box(value)
    fixed = [it if isinstance(it, Const) and not it.type.scalar else None for it in given]
    key = (Box, shape(value), *fixed, *(leaf.type.scalar for leaf in given), b.observer)
    kind = b.heap.box_kind(key, value, fixed)
    b.emit(ops.New(box := b.register(reference(kind)), kind))
    for part, leaf in zip(b.heap.boxes[kind].parts, given, strict=True):
        if isinstance(part, Field):
            b.facts.widen(part, leaf.type)
            b.emit(ops.Store(part, box, leaf, hidden=True, constructing=True))
    return box


def may_be_boxed(b: Builder, value: Value) -> bool:
    if not b.heap.boxes or not isinstance(value, (Var, Const)) or value.type.is_set:
        return False
    return any(kind in b.heap.boxes for kind in value.type.kinds)


def opened(b: Builder, value: Value, use: Callable[[Value], Value | None]) -> Value:
    """Pass the value to `use`, out of its box if it is in one."""
    if not may_be_boxed(b, value):
        return use(value) or NULL
    assert isinstance(value, (Var, Const))
    groups: dict[Hashable, tuple[Kind, ...]] = {}
    for kind in value.type.kinds:
        key = b.heap.boxes[kind].sort if kind in b.heap.boxes else None
        groups[key] = (*groups.get(key, ()), kind)

    def attempt(content: Value) -> Value:
        with b.setting(doubtful=b.doubtful or len(groups) > 1):
            outcome = b.attempt(lambda: use(content))
        if isinstance(outcome, Refusal):
            raise DeadEnd
        return outcome

    def of_group(member: Operand) -> Value:
        if not may_be_boxed(b, member):
            return attempt(member)
        return attempt(each_kind(b, member, lambda box, kind: _content(b, box, kind)))

    return if_none(
        b, value, lambda: attempt(NULL), lambda it: each_group(b, it, [*groups.values()], of_group)
    )


def both_opened(
    b: Builder, left: Value, right: Value, use: Callable[[Value, Value], Value | None]
) -> Value:
    return opened(b, left, lambda first: opened(b, right, lambda second: use(first, second)))


def _content(b: Builder, box: Operand, kind: Kind) -> Value:
    b.facts.rely((kind, Box.FIELD))
    found: list[Operand] = []
    for part in b.heap.boxes[kind].parts:
        if isinstance(part, Field):
            b.emit(ops.Load(leaf := b.register(part.type), part, box, hidden=True))
            found.append(narrowed(leaf, part.type))
        else:
            found.append(part)
    return with_leaves(b.heap.boxes[kind].example, iter(found))
