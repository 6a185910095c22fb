"""`<` and its kin, and the choice among all comparison operators."""

import ast
import dataclasses
import operator as python
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType

from poolcheck.frontends.translator.attributes import is_none, load_attribute
from poolcheck.frontends.translator.boxes import both_opened, may_be_boxed
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.comparisons import contains, equal, matches, same, truth
from poolcheck.frontends.translator.facts import class_member
from poolcheck.frontends.translator.numbers import is_number, less
from poolcheck.frontends.translator.scalars import each_kind, if_none, negate
from poolcheck.frontends.translator.text import known
from poolcheck.frontends.translator.values import (
    FALSE,
    TRUE,
    BoundMethod,
    Mismatch,
    Pack,
    Static,
    Value,
    boolean,
    describe,
    is_text,
    is_tuple,
    number,
)
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import Const, Operand, Var
from poolcheck.ir.types import Kind
from poolcheck.language.core import maybe

Order = type[ast.cmpop]

_METHODS: dict[Order, str] = {
    ast.Lt: "__lt__",
    ast.LtE: "__le__",
    ast.Gt: "__gt__",
    ast.GtE: "__ge__",
}
_REFLECTED: dict[Order, Order] = {
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.LtE: ast.GtE,
    ast.GtE: ast.LtE,
}


def compare(
    b: Builder, operator: ast.cmpop, left: Value, right: Value, yes: Label, no: Label
) -> None:
    is_plain = is_number(left) and is_number(right)
    if isinstance(operator, (ast.NotEq, ast.IsNot, ast.NotIn)):
        yes, no = no, yes
    if isinstance(operator, (ast.Is, ast.IsNot)):
        if is_none(right) and isinstance(left, (Var, Const)):
            with suppress(DeadEnd):
                if_none(b, left, lambda: b.goto(yes), lambda _: b.goto(no))
            return
        condition = same(b, left, right)
    elif isinstance(operator, (ast.Eq, ast.NotEq)):
        condition = equal(b, left, right)
    elif isinstance(operator, (ast.In, ast.NotIn)):
        condition = contains(b, right, left)
    elif is_plain and isinstance(operator, (ast.GtE, ast.LtE)):
        yes, no = no, yes
        condition = ordered(b, ast.Lt if isinstance(operator, ast.GtE) else ast.Gt, left, right)
    else:
        condition = ordered(b, type(operator), left, right)
    b.branch(condition, yes, no)


def ordered(
    b: Builder, order: Order, left: Value, right: Value, *, in_tuple: bool = False
) -> Operand:
    if may_be_boxed(b, left) or may_be_boxed(b, right):
        return truth(b, both_opened(b, left, right, partial(ordered, b, order, in_tuple=in_tuple)))
    if is_number(left) and is_number(right):
        is_less = less(b, left, right) if order in (ast.Lt, ast.GtE) else less(b, right, left)
        return is_less if order in (ast.Lt, ast.Gt) else negate(b, is_less)
    if any(isinstance(each, Pack) and each.tag == "random" for each in (left, right)):
        return _by_chance(b, order, left, right)
    if is_text(left) and is_text(right):
        return boolean(getattr(python, _METHODS[order])(known(b, left), known(b, right)))
    if is_tuple(left) and is_tuple(right):
        return _of_tuples(b, order, left.items, right.items)

    def unordered() -> Operand:
        cause = f"{describe(left)} and {describe(right)} have no order"
        if not (in_tuple or b.frame.hidden):
            raise Mismatch(f"type error: {cause}", "Order numbers or tuples, or define __lt__.")
        b.throw(TypeError, cause)
        raise DeadEnd

    return _ask(b, order, left, right, lambda: _ask(b, _REFLECTED[order], right, left, unordered))


def _by_chance(b: Builder, order: Order, left: Value, right: Value) -> Operand:
    """`random.random()` against a number."""
    is_first = isinstance(left, Pack)
    chance = right if is_first else left
    is_above = b.either(
        less(b, number(0), chance),
        lambda: b.either(less(b, chance, number(1)), lambda: b.call(Static(maybe)), lambda: FALSE),
        lambda: TRUE,
    )
    return (
        truth(b, is_above)
        if (order in (ast.Gt, ast.GtE)) == is_first
        else negate(b, truth(b, is_above))
    )


def _of_tuples(b: Builder, order: Order, left: Sequence[Value], right: Sequence[Value]) -> Operand:
    if not left or not right:
        return boolean(getattr(python, _METHODS[order])(len(left), len(right)))
    with b.setting(doubtful=True):
        is_tied = _is_tied(b, left[0], right[0])
    return truth(
        b,
        b.either(
            is_tied,
            lambda: _of_tuples(b, order, left[1:], right[1:]),
            lambda: ordered(b, order, left[0], right[0], in_tuple=True),
        ),
    )


def _is_tied(b: Builder, left: Value, right: Value) -> Operand:
    """Two functions of one shape are taken to differ, so that ordering them raises TypeError."""
    are_made = all(
        isinstance(it, Pack) and it.tag in ("closure", "partial") for it in (left, right)
    )
    return FALSE if are_made else matches(b, left, right)


def _ask(
    b: Builder, order: Order, left: Value, right: Value, otherwise: Callable[[], Operand]
) -> Operand:
    """The result of the left operand's method, or of `otherwise` if it has none."""

    def of_object(instance: Operand, kind: Kind) -> Operand:
        cls = b.heap.classes[kind]
        method = class_member(cls, _METHODS[order])
        if not isinstance(method, FunctionType):
            return otherwise()
        if not method.__code__.co_filename.startswith("<"):
            return truth(b, b.call(BoundMethod(method, instance), right))
        names = [each.name for each in dataclasses.fields(cls) if each.compare]
        mine, theirs = ([load_attribute(b, it, name) for name in names] for it in (instance, right))
        return _of_tuples(b, order, mine, theirs)

    if not isinstance(left, (Var, Const)) or not left.type.kinds:
        return otherwise()
    return truth(b, if_none(b, left, otherwise, lambda it: each_kind(b, it, of_object)))
