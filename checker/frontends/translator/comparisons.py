"""Truth, equality and membership, as Python defines them."""

import dataclasses
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from functools import partial
from types import FunctionType

from poolcheck.frontends.translator.attributes import call_method, is_none, load_attribute
from poolcheck.frontends.translator.boxes import both_opened, boxed, may_be_boxed, opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.facts import MISSING, class_member
from poolcheck.frontends.translator.flags import has_flags, may_be_flags
from poolcheck.frontends.translator.floats import compare_floats, is_float
from poolcheck.frontends.translator.heap import Box
from poolcheck.frontends.translator.numbers import is_number
from poolcheck.frontends.translator.scalars import (
    compute,
    each_kind,
    identical,
    if_none,
    negate,
)
from poolcheck.frontends.translator.text import equal_texts, is_true, known
from poolcheck.frontends.translator.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    BoundMethod,
    Mismatch,
    Pack,
    Refusal,
    Static,
    UnknownText,
    Value,
    boolean,
    describe,
    is_text,
    is_tuple,
    leaves,
    number,
    operand_of,
    shape,
)
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import BOOL, BOOLEAN, Kind
from poolcheck.language.core import marked


def branch_on(b: Builder, value: Value, yes: Label, no: Label) -> None:
    """Jump to `yes` or `no` by the value's truth.

    The jump carries the value, which `and` and `or` need as their result.
    """
    if isinstance(value, Pack) and value.tag in ("tuple", "keywords"):
        b.goto(yes if value.items else no, value)
    elif is_text(value):
        b.goto(yes if is_true(b, value) else no, value)
    elif isinstance(value, Pack) and value.tag == "view":
        with suppress(DeadEnd):
            has_items = truth(b, value.items[0])
            b.either(has_items, lambda: b.goto(yes, value), lambda: b.goto(no, value))
    elif not isinstance(value, (Var, Const)):
        if value is UNKNOWN or (isinstance(value, Pack) and value.tag in ("random", "range")):
            raise Refusal(f"{describe(value)} is not a condition", "Compare it with a number.")
        b.goto(yes, value)
    elif may_be_boxed(b, value):
        with suppress(DeadEnd):
            condition = operand_of(opened(b, value, lambda content: truth(b, content)), "tested")
            b.either(
                condition,
                lambda: b.goto(yes, b.narrow(value, value.type.required())),
                lambda: b.goto(no, value),
            )
    else:
        with suppress(DeadEnd):
            if_none(
                b,
                value,
                lambda: b.goto(no),
                lambda operand: _branch_on_present(b, operand, yes, no),
            )


def _branch_on_present(b: Builder, value: Operand, yes: Label, no: Label) -> None:
    def decide(condition: Operand, operand: Operand) -> None:
        flag = operand.type.scalar is BOOLEAN
        b.either(
            condition,
            lambda: b.goto(yes, TRUE if flag else operand),
            lambda: b.goto(no, FALSE if flag else operand),
        )

    def of_object(operand: Operand, kind: Kind) -> None:
        cls = b.heap.classes[kind]
        hooks = [name for name in ("__bool__", "__len__") if class_member(cls, name) is not MISSING]
        decide(truth(b, call_method(b, operand, hooks[0])) if hooks else TRUE, operand)

    scalar = value.type.scalar
    if scalar is BOOLEAN:
        decide(value, value)
    elif scalar in b.heap.enums:
        condition: Operand = TRUE
        for code, member in b.heap.enums[scalar].items():
            if not member:
                differs = negate(b, identical(b, value, number(code)))
                condition = compute(b, "and", BOOL, condition, differs)
        decide(condition, value)
    elif scalar:
        decide(negate(b, identical(b, value, number(0))), value)
    else:
        each_kind(b, value, of_object)


def as_boolean(b: Builder, test: Callable[[Label, Label], None]) -> Operand:
    yes, no, done = Label(), Label(), Label()
    with suppress(DeadEnd):
        test(yes, no)
    b.arm(forget_values(yes), lambda: TRUE, done)
    b.arm(forget_values(no), lambda: FALSE, done)
    result = b.arrive(done)
    assert isinstance(result, (Var, Const))
    return result


def forget_values(label: Label) -> Label:
    """Discard the values that were sent to the label, so that their types need not agree."""
    label.arrivals = [(block, variables, TRUE) for block, variables, _ in label.arrivals]
    return label


def truth(b: Builder, value: Value) -> Operand:
    if isinstance(value, (Var, Const)) and value.type == BOOL:
        return value
    return as_boolean(b, partial(branch_on, b, value))


def any_of(b: Builder, tests: Iterable[Callable[[], Operand]]) -> Operand:
    def search(yes: Label, no: Label) -> None:
        for test in tests:
            onward = Label()
            b.branch(test(), yes, onward)
            b.arrive(onward)
        b.goto(no)

    return as_boolean(b, search)


def _differ_in_type(b: Builder, left: Value, right: Value) -> Operand:
    """Two such values are never equal, so comparing them is a mistake unless either can vary."""
    if UNKNOWN in (left, right):
        raise Refusal
    if b.doubtful or b.frame.hidden or shape(left) or shape(right):
        return FALSE
    raise Mismatch(
        f"type error: {describe(left)} cannot be compared with {describe(right)}",
        "Compare numbers with numbers, members of one Enum, or objects; or any of them with None.",
    )


def _is_unique(b: Builder, value: Value) -> bool:
    """Whether every box that it can be in, or be put in, is the only one with such content."""
    if isinstance(value, Static):
        return value is not UNKNOWN and not isinstance(value.value, UnknownText)
    if not isinstance(value, (Var, Const)) or value.type.scalar:
        return False
    return all(_is_unique(b, it.example) and not leaves(it.example) for it in _boxes(b, value))


def _boxes(b: Builder, value: Operand) -> list[Box]:
    return [b.heap.boxes[kind] for kind in value.type.kinds if kind in b.heap.boxes]


def _by_content(
    b: Builder, left: Value, right: Value, test: Callable[[Value, Value], Operand]
) -> Operand:
    with b.setting(doubtful=True):
        return truth(b, both_opened(b, left, right, test))


def same(b: Builder, left: Value, right: Value) -> Operand:
    if is_none(left) and not is_none(right):
        left, right = right, left
    if is_none(right) and left is not UNKNOWN:
        if not isinstance(left, (Var, Const)):
            return FALSE
        return truth(b, if_none(b, left, lambda: TRUE, lambda _: FALSE))
    if may_be_boxed(b, left) or may_be_boxed(b, right):
        if _is_unique(b, left) or _is_unique(b, right):
            if not any(is_text(each) for each in (left, right)):
                return identical(b, boxed(b, left), boxed(b, right))
        return _by_content(b, left, right, partial(same, b))
    if isinstance(left, (Var, Const)) and isinstance(right, (Var, Const)):
        if left.type.join(right.type) is None:
            return _differ_in_type(b, left, right)
        if b.doubtful and left.type.scalar is not right.type.scalar:
            return FALSE
        if left.type.unbounded or left.type.scalar is not right.type.scalar:
            raise Refusal("`is` does not compare numbers reliably", "Use == or !=.")
        return identical(b, left, right)
    if shape(left) != shape(right):
        return _differ_in_type(b, left, right)
    if isinstance(left, Static) and not is_text(left):
        return TRUE
    if b.frame.hidden:
        return equal(b, left, right)
    repair = (
        "Use == or !=." if is_text(left) or is_tuple(left) else "Compare something that it holds."
    )
    raise Refusal(f"`is` does not compare {describe(left)} reliably", repair)


def _refuse_own_equality(value: Value) -> None:
    """Refuse a constant whose class overrides `==` or `!=`.

    Constants are compared during translation, where the override would not be translated as the
    model's code.
    """
    if isinstance(value, Static) and isinstance(value.value, (int, Enum)):
        for name in ("__eq__", "__ne__"):
            if isinstance(class_member(type(value.value), name), FunctionType):
                raise Refusal(f"{describe(value)} defines {name}", "Use a plain method instead.")


def equal(b: Builder, left: Value, right: Value) -> Operand:
    _refuse_own_equality(left)
    _refuse_own_equality(right)
    if may_be_boxed(b, left) or may_be_boxed(b, right):
        kinds = (kind for it in (left, right) for leaf in leaves(it) for kind in leaf.type.kinds)
        if _is_unique(b, left) and _is_unique(b, right):
            if not any(kind not in b.heap.boxes and _equality(b, kind) for kind in kinds):
                return identical(b, boxed(b, left), boxed(b, right))
        return _by_content(b, left, right, partial(equal, b))
    if not isinstance(left, (Var, Const)) or not isinstance(right, (Var, Const)):
        return _equal_values(b, left, right)
    first, second = left, right
    if is_number(first) and is_number(second) and (is_float(first) or is_float(second)):
        return _equal_floats(b, first, second)
    if first.type.numeric and second.type.numeric:
        return identical(b, first, second)
    if first.type.join(second.type) is None:
        return _differ_in_type(b, first, second)
    kinds = (kind for kind in (*first.type.kinds, *second.type.kinds))
    methods = {method for kind in kinds if (method := _equality(b, kind))}
    if not methods or first.type.is_set:
        return identical(b, first, second)
    own = [it for it in methods if not marked(it, "primitive")]
    if len(own) > 1 and not all(it.__code__.co_filename[0] == "<" for it in own):
        raise Refusal("objects with different __eq__ methods are compared", "Let them share one.")
    return _ask(
        b, first, second, lambda: _ask(b, second, first, lambda: identical(b, first, second))
    )


def _equal_floats(b: Builder, first: Operand, second: Operand) -> Operand:
    def of_number(left: Operand) -> Value:
        return if_none(b, second, lambda: FALSE, lambda right: compare_floats(b, "eq", left, right))

    return truth(b, if_none(b, first, lambda: same(b, second, NULL), of_number))


def _equal_values(b: Builder, left: Value, right: Value) -> Operand:
    """At least one of them is no operand."""
    if is_text(left) and is_text(right):
        return equal_texts(b, left, right)
    if isinstance(left, Static) and isinstance(right, Static) and UNKNOWN not in (left, right):
        return boolean(left.value == right.value)
    if isinstance(right, (Var, Const)):
        left, right = right, left
    if isinstance(left, (Var, Const)) and left.type.kinds:

        def of_object(instance: Operand, kind: Kind) -> Operand:
            method = _equality(b, kind)
            if method is None or method.__code__.co_filename.startswith("<"):
                return _differ_in_type(b, instance, right)
            return truth(b, b.call(BoundMethod(method, instance), right))

        return truth(b, if_none(b, left, lambda: FALSE, lambda it: each_kind(b, it, of_object)))
    if is_tuple(left) and is_tuple(right):
        if len(left.items) != len(right.items):
            return FALSE
        pairs = zip(left.items, right.items, strict=True)
        return negate(b, any_of(b, (partial(_differ, b, *pair) for pair in pairs)))
    if shape(left) != shape(right):
        return _differ_in_type(b, left, right)
    if isinstance(left, BoundMethod) and isinstance(right, BoundMethod):
        return same(b, left.receiver, right.receiver)
    raise Refusal(
        f"this compares {describe(left)} with another, which Python does by identity",
        "Wrap each in an object, and compare those.",
    )


def _equality(b: Builder, kind: Kind) -> FunctionType | None:
    cls = b.heap.classes[kind]
    if isinstance(class_member(cls, "__ne__"), FunctionType):
        raise Refusal(
            f"== and != are not supported on {kind.name}", "Define __eq__ without __ne__."
        )
    method = class_member(cls, "__eq__")
    return method if isinstance(method, FunctionType) else None


def _ask(b: Builder, left: Operand, right: Operand, otherwise: Callable[[], Operand]) -> Operand:
    """The result of the left operand's `__eq__`, or of `otherwise` if it has none."""

    def of_object(operand: Operand, kind: Kind) -> Operand:
        method = _equality(b, kind)
        if method is None:
            return otherwise()
        if method.__code__.co_filename.startswith("<"):
            return _equal_records(b, operand, kind, right)
        return truth(b, b.call(BoundMethod(method, operand), right))

    return truth(b, if_none(b, left, otherwise, lambda operand: each_kind(b, operand, of_object)))


def _equal_records(b: Builder, left: Operand, kind: Kind, right: Operand) -> Operand:
    cls = b.heap.classes[kind]
    names = [each.name for each in dataclasses.fields(cls) if each.compare]

    def of_object(other: Operand, other_kind: Kind) -> Operand:
        if b.heap.classes[other_kind] is not cls:
            return FALSE
        mine = Pack(tuple(load_attribute(b, left, name) for name in names))
        return equal(b, mine, Pack(tuple(load_attribute(b, other, name) for name in names)))

    return truth(
        b, if_none(b, right, lambda: FALSE, lambda operand: each_kind(b, operand, of_object))
    )


def matches(b: Builder, left: Value, right: Value) -> Operand:
    """Equality as `in` and tuples use it: identical objects match without a call of `__eq__`."""
    if not isinstance(left, (Var, Const)) or not isinstance(right, (Var, Const)):
        return equal(b, left, right)
    kinds = (*left.type.kinds, *right.type.kinds)
    is_plain = not any(kind in b.heap.boxes or _equality(b, kind) for kind in kinds)
    if is_plain or left.type.scalar or right.type.scalar:
        return equal(b, left, right)
    return any_of(b, (partial(identical, b, left, right), partial(equal, b, left, right)))


def _differ(b: Builder, left: Value, right: Value) -> Operand:
    return negate(b, matches(b, left, right))


def contains(b: Builder, collection: Value, item: Value) -> Operand:
    if may_be_boxed(b, collection):
        return truth(b, opened(b, collection, lambda content: contains(b, content, item)))
    if is_tuple(collection):
        with b.setting(doubtful=b.doubtful or len(collection.items) > 1):
            return any_of(b, (partial(matches, b, item, each) for each in collection.items))
    if is_text(collection):
        return truth(b, opened(b, item, lambda it: boolean(known(b, it) in known(b, collection))))
    if isinstance(collection, Pack):
        if collection.tag == "view" and shape(collection.items[1]) == shape(Static("_item_at")):
            return contains(b, collection.items[0], item)
        return contains(b, b.call(Static(list), collection), item)
    if isinstance(collection, (Var, Const)) and may_be_flags(collection):
        return has_flags(b, collection, item)
    return truth(b, call_method(b, collection, "__contains__", item))
