"""Resolves a call's target: an intrinsic, a built-in, a constructor or a function to inline."""

import ast
import inspect
import typing
from collections.abc import Callable, Sequence
from enum import Enum, IntFlag
from functools import lru_cache
from types import FunctionType
from typing import Any

from poolcheck.frontends.translator.attributes import with_attribute
from poolcheck.frontends.translator.boxes import may_be_boxed, opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.builtins import (
    FUNCTIONS,
    NO_EFFECT,
    ORDER_FREE,
    OVER_SYNTAX,
)
from poolcheck.frontends.translator.construction import construct, make_record
from poolcheck.frontends.translator.exceptions import make_exception
from poolcheck.frontends.translator.heap import has_own_constructor, is_record
from poolcheck.frontends.translator.inlining import inline
from poolcheck.frontends.translator.intrinsics import INTRINSICS
from poolcheck.frontends.translator.scalars import each_kind, if_none
from poolcheck.frontends.translator.source import in_standard_library
from poolcheck.frontends.translator.spreading import with_arguments
from poolcheck.frontends.translator.stand_ins import full_name, stand_in
from poolcheck.frontends.translator.time_intrinsics import TIME_INTRINSICS
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    BoundMethod,
    BuiltInMethod,
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    number,
)
from poolcheck.ir.ops import NULL, Const, StepKind, Var
from poolcheck.language import core, threads

_REPAIRS = {
    "random": (
        "Use random.choice, random.randint, choose(a, b, ...) or maybe(): each option is tried."
    ),
    "time": "Use time.monotonic() and time.sleep().",
    "datetime": "Use time.monotonic().",
}
_LISTED = "docs/language.md lists what a model can call."


def evaluate_call(b: Builder, node: ast.Call) -> Value:
    if isinstance(node.func, ast.Attribute):
        owner = b.evaluate(node.func.value)
        b.locate(node.func)
        if owner is not UNKNOWN:
            return with_attribute(
                b, owner, node.func.attr, lambda method: _call_with_syntax(b, method, node)
            )
        return _call_with_syntax(b, UNKNOWN, node)
    return _call_with_syntax(b, b.evaluate(node.func), node)


def _call_with_syntax(b: Builder, callee: Value, node: ast.Call) -> Value:
    known = callee.value if isinstance(callee, Static) and callable(callee.value) else None
    if known in OVER_SYNTAX:
        return OVER_SYNTAX[known](b, node)
    if known is typing.cast and len(node.args) == 2:
        return b.evaluate(node.args[1])
    if known is threads.wait_until:
        return _wait_until(b, callee, node)
    if callee is UNKNOWN or _has_no_effect(callee):
        for each in (*node.args, *(keyword.value for keyword in node.keywords)):
            b.evaluate(each.value if isinstance(each, ast.Starred) else each)
        return UNKNOWN if callee is UNKNOWN else NULL

    def enter(arguments: list[Value], keywords: dict[str, Value]) -> Value:
        b.locate(node)
        with b.setting(site=node):
            return call(b, callee, arguments, keywords)

    if b.observer and known in ORDER_FREE and all(it.arg != "key" for it in node.keywords):
        with b.setting(order_is_free=True):
            return with_arguments(b, node, enter)
    return with_arguments(b, node, enter)


def _wait_until(b: Builder, callee: Value, node: ast.Call) -> Value:
    """Its condition is part of its step, but a timeout begins before that."""
    b.locate(node)
    started = [b.evaluate(it.value) for it in node.keywords if it.arg == "timeout"]
    with b.setting(site=node):
        timed = {"timed": b.call(Static(threads.start_wait), *started)} if started else {}

    def enter(arguments: list[Value], keywords: dict[str, Value]) -> Value:
        with b.setting(site=node):
            return call(b, callee, arguments, keywords | timed)

    rest = ast.Call(node.func, node.args, [it for it in node.keywords if it.arg != "timeout"])
    with b.one_step(StepKind.WAIT, "wait"):
        return with_arguments(b, rest, enter)


def _has_no_effect(callee: Value) -> bool:
    if not isinstance(callee, (Static, BoundMethod)):
        return False
    name = full_name(callee.value if isinstance(callee, Static) else callee.function)
    return name in NO_EFFECT or (name.startswith("logging.") and name != "logging.getLogger")


def call(b: Builder, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(callee, BoundMethod):
        return _call_method(b, callee, arguments, keywords)
    if isinstance(callee, Static) and callee is not UNKNOWN:
        if isinstance(callee.value, BuiltInMethod):
            return _call_handler(callee.value.name, callee.value.translate, arguments, keywords)
        if callable(callee.value):
            return (
                NULL
                if _has_no_effect(callee)
                else _call_known(b, callee.value, arguments, keywords)
            )
    if isinstance(callee, Pack) and callee.tag == "closure":
        return inline(b, callee, None, arguments, keywords)
    if isinstance(callee, Pack) and callee.tag == "partial":
        function, first, named = callee.items
        assert isinstance(first, Pack) and isinstance(named, Pack)
        named_first = dict(zip(named.record, named.items, strict=True))
        return call(b, function, [*first.items, *arguments], named_first | keywords)
    if may_be_boxed(b, callee):
        return opened(b, callee, lambda content: call(b, content, arguments, keywords))
    if isinstance(callee, (Var, Const)) and not callee.type.scalar:
        return if_none(
            b,
            callee,
            lambda: b.throw(TypeError, "None is not callable"),
            lambda it: with_attribute(b, it, "__call__", lambda f: call(b, f, arguments, keywords)),
        )
    raise Mismatch(
        f"type error: {describe(callee)} cannot be called", "Drop the parentheses.", TypeError
    )


def _call_method(
    b: Builder, method: BoundMethod, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    function, receiver = method.function, method.receiver
    if _is_context_manager(function):
        return call(b, Static(function), [receiver, *arguments], keywords)
    if in_standard_library(function):
        if isinstance(receiver, Static):
            return call(b, Static(function), arguments, keywords)
        raise _outside_the_language(function)
    if isinstance(receiver, (Var, Const)) and receiver.type.kinds:
        return each_kind(b, receiver, lambda it, _: inline(b, function, it, arguments, keywords))
    return inline(b, function, receiver, arguments, keywords)


def _call_known(
    b: Builder, known: Any, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    target = typing.get_origin(known) or known
    if (
        handler := INTRINSICS.get(target)
        or TIME_INTRINSICS.get(target)
        or FUNCTIONS.get(full_name(target))
    ):
        return _call_handler(target.__name__, handler, [b, *arguments], keywords)
    if inspect.ismethoddescriptor(target) and target.__name__ == "__init__":
        return NULL
    if target is core.atomic:
        raise Refusal("atomic() makes a block one step", "Write `with atomic():` or `@atomic`.")
    if _is_context_manager(target):
        return Pack((call(b, Static(target.__wrapped__), arguments, keywords),), "context")
    if isinstance(target, type) and issubclass(target, BaseException):
        if not has_own_constructor(target):
            return make_exception(b, target, arguments)
    target = stand_in(target)
    if in_standard_library(target) or not isinstance(target, (type, FunctionType)):
        raise _outside_the_language(target)
    if target is not known and target in INTRINSICS:
        return call(b, Static(target), arguments, keywords)
    if isinstance(target, FunctionType):
        if _is_method_of(b, target, arguments):
            return call(b, BoundMethod(target, arguments[0]), arguments[1:], keywords)
        return inline(b, target, None, arguments, keywords)
    if issubclass(target, IntFlag) and arguments == [number(0)] and not keywords:
        return b.heap.lift(target(0))
    if issubclass(target, Enum):
        raise Refusal(f"{target.__name__}(...) cannot be used", "Name the member directly.")
    if is_record(target):
        return make_record(b, target, arguments, keywords)
    return construct(b, target, arguments, keywords)


def _call_handler(
    name: str, handler: Callable[..., Value], arguments: list[Any], keywords: dict[str, Value]
) -> Value:
    try:
        _signature(handler).bind(*arguments, **keywords)
    except TypeError:
        count = sum(not isinstance(each, Builder) for each in arguments)
        given = ", ".join(
            [f"{count} argument{'' if count == 1 else 's'}", *(f"{it}=" for it in keywords)]
        )
        raise Refusal(f"{name}() cannot be called with {given} in a model", _LISTED) from None
    return handler(*arguments, **keywords)


def _is_context_manager(function: object) -> bool:
    """Whether it is what `contextlib.contextmanager` makes."""
    code = getattr(function, "__code__", None)
    return code is not None and code.co_qualname == "contextmanager.<locals>.helper"


def _is_method_of(b: Builder, function: FunctionType, arguments: Sequence[Value]) -> bool:
    """Whether this is `Base.method(self)`, which is the same call as through the object."""
    first = arguments[0] if arguments else None
    if not isinstance(first, (Var, Const)) or not first.type.kinds or first.type.optional:
        return False
    members = (
        vars(it).get(function.__name__) for it in b.heap.classes[first.type.kinds[0]].__mro__
    )
    return any(function in (it, getattr(it, "__wrapped__", None)) for it in members)


def _outside_the_language(target: Any) -> Refusal:
    name = getattr(target, "__qualname__", type(target).__name__)
    module = getattr(target, "__module__", None) or type(getattr(target, "__self__", 0)).__module__
    return Refusal(f"{name}() cannot be called in a running model", _REPAIRS.get(module, _LISTED))


@lru_cache(maxsize=256)
def _signature(handler: Callable[..., Value]) -> inspect.Signature:
    return inspect.signature(handler)
