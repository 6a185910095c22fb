"""The class of a value, and `isinstance`."""

import typing
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FunctionType, NoneType, UnionType

from poolcheck.frontends.translator.boxes import opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.scalars import each_kind, if_none
from poolcheck.frontends.translator.stand_ins import BUILT_IN, stand_in
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    BoundMethod,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    is_text,
    is_tuple,
)
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import BOOL, FLOAT

_OF_TAGS: dict[str, type] = {
    "tuple": tuple,
    "keywords": dict,
    "closure": FunctionType,
    "partial": partial,
    "text": str,
    "range": range,
}


def with_class(b: Builder, value: Value, use: Callable[[type], Value | None]) -> Value:
    """Pass `use` the value's class, on a separate path for each that it can have."""

    def of_present(operand: Operand) -> Value | None:
        scalar = operand.type.scalar
        if scalar is None:
            return each_kind(b, operand, lambda _, kind: use(b.heap.classes[kind]))
        if scalar in b.heap.enums:
            return use(type(next(iter(b.heap.enums[scalar].values()))))
        if not scalar.numeric:
            return use(object)
        return use(b.heap.flags.get(scalar) or {BOOL: bool, FLOAT: float}.get(operand.type, int))

    def of_content(content: Value) -> Value | None:
        if isinstance(content, (Var, Const)):
            return if_none(b, content, lambda: use(NoneType), of_present)
        if content is UNKNOWN:
            raise Refusal
        if isinstance(content, Pack):
            is_record = isinstance(content.record, type)
            return use(content.record if is_record else _OF_TAGS.get(content.tag, object))
        if isinstance(content, BoundMethod):
            return use(FunctionType)
        return use(str if is_text(content) else type(content.value))

    return opened(b, value, of_content)


def classes_in(classes: Value) -> tuple[type, ...]:
    if is_tuple(classes):
        return tuple(cls for each in classes.items for cls in classes_in(each))
    if classes == NULL:
        return (NoneType,)
    known = classes.value if isinstance(classes, Static) else None
    if isinstance(known, UnionType):
        return typing.get_args(known)
    cls = stand_in(typing.get_origin(known) or known)
    if not isinstance(cls, type):
        raise Refusal(f"{describe(classes)} is not a class", "Give a class, or a tuple of them.")
    return (object,) if known is object else (cls,)


def branch_on_class(b: Builder, value: Value, classes: Value, yes: Label, no: Label) -> None:
    wanted = classes_in(classes)

    def decide(cls: type) -> None:
        if cls is int and any(_tells_ints_apart(b, each) for each in wanted):
            raise Refusal("an int does not remember what it was made from", "Compare it with ==.")
        fits = issubclass(cls, wanted) or issubclass(BUILT_IN.get(cls, cls), wanted)
        b.goto(yes if fits else no)

    with suppress(DeadEnd):
        with_class(b, value, decide)


def _tells_ints_apart(b: Builder, cls: type) -> bool:
    """Whether `isinstance(n, cls)` could be true of some ints and false of others, as for an
    IntEnum.
    """
    members = (member for enum in b.heap.enums.values() for member in enum.values())
    numbers = [cls, *b.heap.flags.values(), *(type(it) for it in members)]
    return not issubclass(int, cls) and any(
        issubclass(each, int) and issubclass(each, cls) for each in numbers
    )
