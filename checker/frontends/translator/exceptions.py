"""`raise`, `try` and `assert`. Each class of exception has its own path to its handler."""

import ast
from contextlib import suppress
from functools import partial

from poolcheck.frontends.translator.boxes import opened
from poolcheck.frontends.translator.builder import Builder, Way, plain_exception
from poolcheck.frontends.translator.claims import judge_claim
from poolcheck.frontends.translator.names import assign_name
from poolcheck.frontends.translator.scalars import each_kind, if_none
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import UNASSIGNED, DeadEnd, Label
from poolcheck.ir.goals import ASSERTIONS
from poolcheck.ir.ops import Const, Var


def _exception_class(value: Value) -> type[BaseException]:
    cls = value.value if isinstance(value, Static) else None
    if not isinstance(cls, type) or not issubclass(cls, BaseException):
        raise Mismatch(
            f"type error: {describe(value)} is not an exception class",
            "Derive a class from Exception, and name it here.",
        )
    return cls


def _message(b: Builder, nodes: list[ast.expr]) -> str:
    values = [b.evaluate(node) for node in nodes]
    texts = [each.value for each in values if isinstance(each, Static)]
    return next((text for text in texts if isinstance(text, str)), "")


def make_exception(b: Builder, cls: type[BaseException], arguments: list[Value]) -> Pack:
    if b.facts.collected("exception arguments"):
        return Pack(tuple(arguments), "exception", cls)
    return plain_exception(cls)


def raise_statement(b: Builder, node: ast.Raise) -> None:
    if node.exc is None:
        if b.handling is None:
            raise Refusal("there is no exception to raise again here", "Name its class.")
        b.leave(*b.handling)
        return
    given = node.exc.args if isinstance(node.exc, ast.Call) else []
    why = next(
        (it.value for it in given if isinstance(it, ast.Constant) and isinstance(it.value, str)), ""
    )
    exception = b.evaluate(node.exc)
    if node.cause:
        b.evaluate(node.cause)
    b.locate(node)
    opened(b, exception, partial(_raise, b, why))


def _raise(b: Builder, why: str, exception: Value) -> None:
    def of_class(cls: type, instance: Value) -> None:
        cls = _exception_class(Static(cls))
        if cls is NotImplementedError:
            cause = f"{b.frame.function.__qualname__} is needed here, but not implemented"
            b.end(ops.Fault(b.position, cause, why or "Override it in your model."))
            return
        if issubclass(cls, AssertionError) and not b.observer:
            b.emit(ops.Hit(ASSERTIONS))
        b.throw(cls, why, instance)

    if isinstance(exception, Static):
        _raise(b, why, b.call(Static(_exception_class(exception))))
    elif isinstance(exception, Pack) and exception.tag == "exception":
        of_class(exception.record, exception)
    elif isinstance(exception, (Var, Const)) and not exception.type.scalar:
        if_none(
            b,
            exception,
            lambda: b.throw(TypeError, "None cannot be raised"),
            lambda it: each_kind(b, it, lambda one, kind: of_class(b.heap.classes[kind], one)),
        )
    else:
        _exception_class(exception)


def assert_statement(b: Builder, node: ast.Assert) -> None:
    passed, failed = Label(), Label()
    with b.setting(asserting=True):
        judge_claim(b, lambda label: b.test(node.test, passed, label), passed, failed)
    with suppress(DeadEnd):
        b.arrive(failed)
        why = _message(b, [node.msg]) if node.msg else ast.unparse(node.test)
        if not b.observer:
            b.emit(ops.Hit(ASSERTIONS))
        if b.frame.hidden and not b.observer and not b.facts.unwinds:
            repair = "Run `poolcheck check` on this scenario to see how it comes about."
            cause = f"a primitive is misused: {why}"
            b.end(ops.Fault(b.position, cause, repair, needs_unwinding=True))
        else:
            b.throw(AssertionError, why)
    b.arrive(passed)


def try_statement(b: Builder, node: ast.Try) -> None:
    def cleanup(way: Way, value: Value) -> None:
        with b.setting(handling=(way, value) if isinstance(way, type) else b.handling):
            b.execute(node.finalbody)

    if node.finalbody:
        b.protect(lambda: _handle(b, node), cleanup)
    else:
        _handle(b, node)


def _handle(b: Builder, node: ast.Try) -> None:
    handlers = [(_classes(b, handler), handler) for handler in node.handlers]

    def handler_of(way: Way) -> ast.ExceptHandler | None:
        fitting = (
            each for caught, each in handlers if isinstance(way, type) and issubclass(way, caught)
        )
        return next(fitting, None)

    completed, done = Label(), Label()
    with b.scope(lambda way: handler_of(way) is not None) as exits:
        b.execute(node.body)
        b.goto(completed)
    b.arm(completed, lambda: b.execute(node.orelse), done)
    for way, label in exits.items():
        handler = handler_of(way)
        assert handler is not None
        with suppress(DeadEnd):
            exception = b.arrive(label)
            if handler.name:
                assign_name(b, handler.name, exception)
            with b.setting(handling=(way, exception)):
                b.execute(handler.body)
            if handler.name and handler.name not in b.frame.shared:
                b.variables = b.variables | {(b.frame.number, handler.name): UNASSIGNED}
            b.goto(done)
    b.arrive(done)


def _classes(b: Builder, handler: ast.ExceptHandler) -> tuple[type[BaseException], ...]:
    if handler.type is None:
        return (BaseException,)
    if (named := b.evaluate(handler.type)) is UNKNOWN:
        return (BaseException,)
    return tuple(map(_exception_class, named.items if isinstance(named, Pack) else (named,)))
