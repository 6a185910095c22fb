"""Adds to a function what properties need in order to watch it.

Entering and leaving a watched call are steps of their own, so that every moment at which a real
call could be in flight, or not, is a state. Calls that no selected property watches pay nothing.
"""

import ast
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType

from poolcheck.frontends.translator.attributes import load_attribute, read, write
from poolcheck.frontends.translator.boxes import may_be_boxed
from poolcheck.frontends.translator.builder import Builder, InlinedCall, Way
from poolcheck.frontends.translator.claims import judge_claim
from poolcheck.frontends.translator.comparisons import truth
from poolcheck.frontends.translator.facts import Attribute, Watch, names_of
from poolcheck.frontends.translator.numbers import arithmetic
from poolcheck.frontends.translator.scalars import each_kind, negate
from poolcheck.frontends.translator.source import source_of
from poolcheck.frontends.translator.values import (
    FALSE,
    TRUE,
    BoundMethod,
    Refusal,
    Static,
    Value,
    describe,
    leaves,
    number,
    operand_of,
    pointer,
)
from poolcheck.ir import ops, tags
from poolcheck.ir.builder import DeadEnd, Label, Unusable
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import BOOL, FieldRole, Kind
from poolcheck.language.core import marked
from poolcheck.language.properties import Property


def watches_on(b: Builder, frame: InlinedCall) -> list[Watch]:
    if b.observer:
        return []
    watches = b.facts.watches()
    return [watch for watch in watches if _applies(b, watch, frame)]


def _applies(b: Builder, watch: Watch, frame: InlinedCall) -> bool:
    """Whether the watch covers this call. A watch on a method also covers its overrides."""
    receiver, kind = frame.receiver, None
    if isinstance(receiver, (Var, Const)) and receiver.type.kinds:
        [kind] = receiver.type.kinds
    cls = b.heap.classes[kind] if kind else _class_of(frame.function)
    overrides = not names_of(watch.function, cls).isdisjoint(names_of(frame.function, cls))
    return (overrides or watch.function is frame.function) and watch.kind in (None, kind)


def _class_of(function: FunctionType) -> type:
    """The class in which a static method is defined, or `object` if there is none."""
    found = function.__globals__.get(function.__qualname__.rpartition(".")[0])
    return found if isinstance(found, type) else object


def run_watched(b: Builder, watches: list[Watch], body: Callable[[], None]) -> None:
    frame = b.frame
    for watch in watches:
        if watch.code:
            for node in _nodes_reading(frame.source.tree, watch.code):
                frame.branches.setdefault(node, []).append(watch)
    # A call through super() is part of the call that is already being watched.
    outer = {it for each in b.frames if each.receiver == frame.receiver for it in each.watches}
    frame.watches = watches = [it for it in watches if not it.code and it not in outer]
    roles = {watch.role for watch in watches}
    name = frame.function.__name__
    for watch in watches:
        if watch.check and watch.role == "after":
            for flag in b.facts.watches(f"here in {watch.check.name}"):
                b.variables[frame.number, flag] = FALSE

    def leave(way: Way, result: Value) -> None:
        b.locate(frame.source.tree)
        with b.one_step(ops.StepKind.INTERNAL, probe="after"):
            if "in flight" in roles:
                b.remark(f"leaves {name}", tag=tags.LEAVES_WATCHED_CALL)
            for watch in watches:
                if watch.role == "after" and watch.check:
                    _check_call(b, watch.check, result if way == "return" else None)
                elif watch.role in ("in flight", "finished"):
                    _count(b, watch, -1)

    if roles & {"in flight", "before"}:
        with b.one_step(ops.StepKind.INTERNAL, probe="before"):
            if "in flight" in roles:
                b.remark(f"enters {name}", tag=tags.ENTERS_WATCHED_CALL)
            for watch in watches:
                if watch.role == "in flight":
                    _count(b, watch, 1)
                elif watch.role == "before" and watch.check:
                    _check_call(b, watch.check, None)
    if roles - {"before"}:
        b.protect(body, leave)
    else:
        body()


def _counter(b: Builder, watch: Watch) -> Attribute:
    first = number(0) if watch.role == "in flight" else FALSE
    attribute = b.facts.attribute(watch.kind or b.heap.root.kind, watch.field_name, first)
    assert attribute is not None
    attribute.fields[0].role = FieldRole.PROBE
    b.facts.make_mutable(attribute)
    return attribute


def _count(b: Builder, watch: Watch, change: int) -> None:
    counter = _counter(b, watch)
    owner = operand_of(b.frame.receiver or TRUE, "watched") if watch.kind else pointer(b.heap.root)
    with b.setting(observer="a probe"):
        if watch.role == "in flight":
            write(b, owner, counter, arithmetic(b, "add", read(b, owner, counter), number(change)))
        else:
            write(b, owner, counter, TRUE)


def ask(
    b: Builder, watch_for: Callable[[FunctionType, Kind | None], Watch], method: Value
) -> Value:
    """Start a watch on the method, and read its counter or flag.

    That is kept per object for a bound method, and otherwise once for the whole model.
    """

    def of(owner: Operand, watch: Watch) -> Value:
        b.facts.watch(watch)
        return read(b, owner, _counter(b, watch))

    function = _function(method)
    if isinstance(method, BoundMethod) and isinstance(method.receiver, (Var, Const)):
        return each_kind(
            b, method.receiver, lambda owner, kind: of(owner, watch_for(function, kind))
        )
    return of(pointer(b.heap.root), watch_for(function, None))


def _function(method: Value) -> FunctionType:
    function = (
        method.function if isinstance(method, BoundMethod) else getattr(method, "value", None)
    )
    if not isinstance(function, FunctionType):
        raise Refusal(
            f"{describe(method)} is not a method", "Name a method without calling it: pool.execute"
        )
    return function


def in_flight(b: Builder, method: Value) -> Value:
    if marked(_function(method), "atomic"):
        raise Refusal(
            f"{describe(method)} is atomic, so it is never in flight",
            "Use finished(...), or a property with before= or after=.",
        )
    return ask(b, lambda function, kind: Watch("in flight", function, kind), method)


def finished(b: Builder, method: Value) -> Value:
    return ask(b, lambda function, kind: Watch("finished", function, kind), method)


def taken(
    b: Builder, method: Value, code: Value, outcome: Value = TRUE, *, here: Value = FALSE
) -> Value:
    if not (b.observer or b.asserting):
        raise Refusal("taken() is for properties and asserts", "Keep the fact in a field instead.")
    if not isinstance(outcome, Const) or not isinstance(here, Const):
        raise Refusal("taken() needs its outcome as a constant", "Write True or False.")
    text = _find_code(_function(method), code, bool(outcome.value))
    if not here.value:
        return ask(
            b,
            lambda function, kind: Watch("taken", function, kind, text, bool(outcome.value)),
            method,
        )
    if b.watched_call is None:
        raise Refusal(
            "here=True asks about the call that has just ended",
            "Use it in a property that is declared with after=METHOD.",
        )
    frame, check = b.watched_call
    flag = Watch("taken here", _function(method), None, text, bool(outcome.value))
    b.facts.watch(flag)
    b.facts.watch(flag, f"here in {check.name}")
    value = b.variables.get((frame.number, flag), FALSE)
    assert not isinstance(value, Unusable)
    return value


def _find_code(function: FunctionType, code: Value, outcome: bool) -> str:
    text = ""
    if isinstance(code, Static) and isinstance(code.value, str):
        with suppress(SyntaxError, ValueError):
            text = ast.unparse(ast.parse(code.value.strip()))
    nodes = _nodes_reading(source_of(function).tree, text)
    if not any(outcome or isinstance(node, ast.expr) for node in nodes):
        raise Refusal(
            f"{function.__qualname__} has no such statement or condition",
            "Quote one whole simple statement, or one condition or operand of `and` or `or`.",
        )
    return text


def _nodes_reading(tree: ast.FunctionDef, text: str) -> list[ast.AST]:
    """The simple statements and the conditions whose source code equals the text."""
    nodes: list[ast.AST] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and not hasattr(node, "body"):
            nodes.append(node)
        if isinstance(node, (ast.If, ast.While, ast.IfExp, ast.Assert)):
            nodes.append(node.test)
        elif isinstance(node, ast.BoolOp):
            nodes += node.values
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            nodes.append(node.operand)
    return [node for node in nodes if ast.unparse(node) == text]


def note_branch(b: Builder, node: ast.AST, outcome: bool) -> None:
    """Record, for `taken()`, that the statement ran or that the condition had this outcome."""
    for watch in b.frame.branches.get(node, ()):
        if watch.outcome != outcome:
            continue
        if watch.role == "taken":
            with b.setting(instant=True):
                _count(b, watch, 1)
        for frame in b.frames:
            if (frame.number, watch) in b.variables:
                b.variables[frame.number, watch] = TRUE


def _check_call(b: Builder, check: Property, result: Value | None) -> None:
    assert check.function is not None
    frame, code = b.frame, check.function.__code__
    names = code.co_varnames[1 : code.co_argcount]
    if "result" in names and result is None and check.after:
        return
    known = {name: b.variables.get((frame.number, name)) for name in names}
    known |= {"this": frame.receiver, "result": result or known.get("result")}
    arguments: dict[str, Value] = {}
    for name in names:
        value = known[name]
        if value is None or isinstance(value, Unusable):
            raise Refusal(
                f"property {check.name} takes `{name}`, which {frame.function.__qualname__} "
                f"does not always have {'after' if check.after else 'before'} a call",
                "After the model, a property takes the method's parameters and locals, "
                "`this` for its receiver, and `result`.",
            )
        arguments[name] = load_attribute(b, value, "value") if name in frame.shared else value
    with b.setting(watched_call=(frame, check) if check.after else None):
        check_property(b, check, arguments)


def _may_be_bool(b: Builder, verdict: Value) -> bool:
    """As the result of `self.items and self.count > 0` is, if it is never None."""
    boxes = [b.heap.boxes.get(kind) for leaf in leaves(verdict) for kind in leaf.type.kinds]
    contents = (leaf.type for box in boxes if box for leaf in leaves(box.example))
    return may_be_boxed(b, verdict) and not leaves(verdict)[0].type.optional and BOOL in contents


def check_property(b: Builder, check: Property, arguments: dict[str, Value]) -> None:
    assert check.function is not None
    hit, done = Label(), Label()
    b.emit(ops.Cover(check.name))
    function = check.function

    def test(on_hit: Label) -> None:
        verdict = b.call(Static(function), pointer(b.heap.root), **arguments)
        if not isinstance(verdict, (Var, Const)) or verdict.type != BOOL:
            b.position = source_of(function).position(source_of(function).tree)
            if verdict == NULL or not _may_be_bool(b, verdict):
                raise Refusal(
                    f"property {check.name} gives {describe(verdict)}",
                    "Return True or False on every path.",
                )
        holds = truth(b, verdict)
        b.branch(holds if check.is_sought else negate(b, holds), on_hit, done)

    with b.observing("a property"), b.setting(frames=[], constructions=[], fresh=set()):
        if check.is_sought or check.is_liveness:
            test(hit)
        else:
            judge_claim(b, test, done, hit)
    with suppress(DeadEnd):
        b.arrive(hit)
        shown = {name: it for name, it in arguments.items() if isinstance(it, (Var, Const))}
        b.emit(ops.Hit(check.name, tuple(shown), tuple(shown.values())))
        b.goto(done)
    b.arrive(done)
