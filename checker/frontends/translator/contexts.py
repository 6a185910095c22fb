"""The `with` statement."""

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from poolcheck.frontends.translator.attributes import call_method
from poolcheck.frontends.translator.boxes import as_operand
from poolcheck.frontends.translator.builder import Builder, Way
from poolcheck.frontends.translator.classes import classes_in
from poolcheck.frontends.translator.comparisons import truth
from poolcheck.frontends.translator.generators import start, used_up
from poolcheck.frontends.translator.numbers import less
from poolcheck.frontends.translator.scalars import identical
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    number,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL
from poolcheck.language.core import atomic


def with_statement(b: Builder, node: ast.With, items: list[ast.withitem]) -> None:
    if not items:
        b.execute(node.body)
        return
    if _is_atomic_block(b, items[0].context_expr):
        with b.one_step(ops.StepKind.ATOMIC_BLOCK, "atomic block"):
            with_statement(b, node, items[1:])
        return

    def body(entered: Value) -> None:
        if items[0].optional_vars:
            b.assign(items[0].optional_vars, entered)
        with_statement(b, node, items[1:])

    manager = b.evaluate(items[0].context_expr)
    if manager is UNKNOWN:
        body(UNKNOWN)
    elif isinstance(manager, Pack) and manager.tag == "suppress":
        _suppressing(b, classes_in(Pack(manager.items)), body)
    elif isinstance(manager, Pack) and manager.tag == "context":
        _with_generator(b, manager, body)
    else:
        _with_object(b, node, manager, body)


def _is_atomic_block(b: Builder, manager: ast.expr) -> bool:
    if not isinstance(manager, ast.Call) or manager.args or manager.keywords:
        return False
    head = manager.func.value if isinstance(manager.func, ast.Attribute) else manager.func
    if not isinstance(head, ast.Name) or head.id in b.frame.source.local_names:
        return False
    callee = b.evaluate(head)
    if isinstance(callee, Static) and isinstance(manager.func, ast.Attribute):
        return getattr(callee.value, manager.func.attr, None) is atomic
    return isinstance(callee, Static) and callee.value is atomic


def _suppressing(b: Builder, classes: tuple[type, ...], body: Callable[[Value], None]) -> None:
    done = Label()
    with b.scope(lambda way: isinstance(way, type) and issubclass(way, classes)) as exits:
        body(NULL)
        b.goto(done)
    for label in exits.values():
        b.arm(label, lambda: None, done)
    b.arrive(done)


def _with_object(b: Builder, node: ast.With, manager: Value, body: Callable[[Value], None]) -> None:
    entered, done = call_method(b, manager, "__enter__"), Label()

    def leave(way: Way, value: Value) -> None:
        b.locate(node)
        failure = (Static(way), value) if isinstance(way, type) else (NULL, NULL)
        answer = call_method(b, manager, "__exit__", *failure, NULL)
        if isinstance(way, type):
            b.when(truth(b, answer), lambda: b.goto(done))

    with suppress(DeadEnd):
        b.protect(lambda: body(entered), leave)
        b.goto(done)
    b.arrive(done)


def _with_generator(b: Builder, manager: Pack, body: Callable[[Value], None]) -> None:
    """Inline the generator, with the body in place of its `yield`.

    If the body leaves by `return`, `break` or `continue`, that waits until the generator has ended.
    """
    [iterator] = manager.items
    generator = used_up(b, iterator) if isinstance(iterator, Pack) else iterator
    if not isinstance(generator, Pack):
        raise Refusal(f"this @contextmanager gives {describe(generator)}", "It needs a `yield`.")
    outside = {key: getattr(b, key) for key in ("frames", "handling", "shown_call", "position")}
    own = next(b.numbers)
    how, result = (own, "how the body ended"), (own, "its result")
    ways: list[Way] = ["not yet", None]
    b.variables[how], b.variables[result] = number(0), NULL

    def misused(cause: str) -> None:
        b.throw(RuntimeError, f"the generator {cause}")

    def at_yield(entered: Value) -> None:
        b.when(less(b, number(0), b.held(how)), lambda: misused("did not stop"))
        b.variables[how], resumed = number(1), Label()
        with b.setting(**outside), b.scope(lambda way: not isinstance(way, type)) as exits:
            body(entered)
            b.goto(resumed)
        for way, label in exits.items():
            ways.extend([way] * (way not in ways))
            with suppress(DeadEnd):
                value = b.arrive(label)
                b.variables[how], b.variables[result] = (
                    number(ways.index(way)),
                    as_operand(b, value),
                )
                b.goto(resumed)
        b.arrive(resumed)

    start(b, generator, at_yield)
    ended, value = b.held(how), b.held(result)
    del b.variables[how], b.variables[result]
    b.when(identical(b, ended, number(0)), lambda: misused("did not yield"))
    for code, way in enumerate(ways[2:], 2):
        b.when(identical(b, ended, number(code)), partial(b.leave, way, value))
