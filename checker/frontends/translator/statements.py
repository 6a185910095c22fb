"""Statements."""

import ast
import importlib
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial

from poolcheck.frontends.translator import probes
from poolcheck.frontends.translator.annotations import (
    check_type,
    function_annotations,
    resolve,
)
from poolcheck.frontends.translator.attributes import (
    load_attribute,
    store_attribute,
)
from poolcheck.frontends.translator.builder import GHOSTS, Builder, Key
from poolcheck.frontends.translator.closures import make_closure
from poolcheck.frontends.translator.contexts import with_statement
from poolcheck.frontends.translator.exceptions import (
    assert_statement,
    raise_statement,
    try_statement,
)
from poolcheck.frontends.translator.loops import iterate, loop
from poolcheck.frontends.translator.names import assign_name
from poolcheck.frontends.translator.operators import binary, change_item, subscript
from poolcheck.frontends.translator.patterns import match_statement
from poolcheck.frontends.translator.scopes import assigned_names
from poolcheck.frontends.translator.spreading import with_items
from poolcheck.frontends.translator.unsupported import unsupported
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    BoundMethod,
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import UNASSIGNED, DeadEnd, Label
from poolcheck.ir.ops import NULL


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def execute(b: Builder, statements: Sequence[ast.stmt]) -> None:
    """Translate the statements. It goes on after a refusal, so that one run reports every error."""
    for node in statements:
        if b.block is None:
            return
        if is_docstring(node):
            continue
        b.locate(node)
        if not b.frame.hidden:
            b.emit(ops.Cover(b.position))
        variables = b.variables
        try:
            probes.note_branch(b, node, True)
            _statement(b, node)
        except DeadEnd:
            b.block = None
        except Refusal as refusal:
            if b.frame.hidden or (b.doubtful and isinstance(refusal, Mismatch)):
                raise
            b.complain(refusal)
            b.block = b.new_block()
            b.variables = variables | dict.fromkeys(_changing(b, node), UNKNOWN)
            _examine_the_rest(b, node)


def _examine_the_rest(b: Builder, node: ast.stmt) -> None:
    """Go on after a statement that was refused, and through any statements inside it."""
    if isinstance(node, ast.Return):
        b.leave("return", UNKNOWN)
    elif isinstance(node, (ast.For, ast.With, ast.Match)):
        variables = dict(b.variables)
        for part in getattr(node, "cases", [node]):
            with b.scope(lambda way: True):
                b.execute(part.body)
            b.block, b.variables = b.new_block(), dict(variables)


def _changing(b: Builder, node: ast.AST) -> list[Key]:
    return [(b.frame.number, name) for name in sorted(assigned_names(node) - b.frame.shared)]


def _statement(b: Builder, node: ast.stmt) -> None:
    match node:
        case ast.Expr():
            if isinstance(value := b.evaluate(node.value), BoundMethod):
                raise Refusal(f"{describe(value)} is named but not called", "Add ().")
        case ast.Assign():
            _assignment(b, node.targets, partial(_assign_all, b, node.targets, node.value))
        case ast.AnnAssign():
            _assignment(b, [node.target], partial(_assign_annotated, b, node))
        case ast.AugAssign():
            _assignment(b, [node.target], partial(_augment, b, node))
        case ast.If():
            yes, no, done = Label(), Label(), Label()
            b.test(node.test, yes, no)
            b.arm(yes, lambda: b.execute(node.body), done)
            b.arm(no, lambda: b.execute(node.orelse), done)
            b.arrive(done)
        case ast.While() | ast.For():
            _loop(b, node)
        case ast.Return():
            _return(b, node)
        case ast.Break():
            b.leave("break")
        case ast.Continue():
            b.leave("continue")
        case ast.With():
            with_statement(b, node, node.items)
        case ast.Match():
            match_statement(b, node)
        case ast.FunctionDef():
            assign_name(b, node.name, make_closure(b, node))
        case ast.Delete():
            for target in node.targets:
                _delete(b, target)
        case ast.Import() | ast.ImportFrom(level=0):
            _import(b, node)
        case ast.Try():
            try_statement(b, node)
        case ast.Raise():
            raise_statement(b, node)
        case ast.Assert():
            assert_statement(b, node)
        case ast.Pass() | ast.Nonlocal():
            pass
        case _:
            raise unsupported(node)


def _assignment(b: Builder, targets: list[ast.expr], translate: Callable[[], None]) -> None:
    names = [target.attr for target in targets if isinstance(target, ast.Attribute)]
    ghosts = [name for name in names if b.facts.is_ghost(name)]
    nested = [each for target in targets for each in getattr(target, "elts", ())]
    if (ghosts and len(targets) > 1) or any(
        isinstance(each, ast.Attribute) and b.facts.is_ghost(each.attr) for each in nested
    ):
        raise Refusal("a ghost field is assigned along with others", "Give it a line of its own.")
    if not ghosts:
        translate()
        return
    b.forbid_observer(f"assign to `{ghosts[0]}`")
    if re.search(r"\b(monotonic|time|perf_counter)\(\)", b.position.text):
        b.facts.read_ghost(ghosts[0])  # Leaving it out could leave out the clock.
    if (GHOSTS, ghosts[0]) in b.variables:
        # This step has assigned the field already. Without a new step, no state would hold that
        # first value, and properties could not see it.
        b.step(ops.StepKind.INTERNAL, probe="after")
    b.variables[GHOSTS, ghosts[0]] = NULL
    if b.constructions or b.facts.ghost_matters(ghosts[0]):
        with b.observing("a ghost assignment"):
            translate()


def _assign_all(b: Builder, targets: list[ast.expr], source: ast.expr) -> None:
    value = b.evaluate(source)
    for target in targets:
        b.assign(target, value)


def _assign_annotated(b: Builder, node: ast.AnnAssign) -> None:
    if node.value is None:
        return
    value = b.evaluate(node.value)
    if not b.frame.hidden:
        annotation = resolve(ast.unparse(node.annotation), b.frame.function.__globals__)
        literal = isinstance(node.value, ast.Constant)
        check_type(b.heap, value, annotation, f"`{ast.unparse(node.target)}`", literal=literal)
    b.assign(node.target, value)


def assign(b: Builder, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name():
            assign_name(b, target.id, value)
        case ast.Attribute():
            owner = b.evaluate(target.value)
            b.locate(target)
            store_attribute(b, owner, target.attr, value)
        case ast.Subscript():
            items, index = b.evaluate(target.value), b.evaluate(target.slice)
            with b.setting(site=target):
                change_item(b, items, index, value)
        case ast.Tuple() | ast.List():
            _unpack(b, target.elts, value)
        case _:
            raise unsupported(target)


def _unpack(b: Builder, targets: list[ast.expr], value: Value) -> None:
    star = next((n for n, it in enumerate(targets) if isinstance(it, ast.Starred)), None)

    def assign_each(items: Sequence[Value]) -> None:
        if len(items) != len(targets) if star is None else len(items) < len(targets) - 1:
            cause = f"{len(items)} values are unpacked into {len(targets)} names"
            raise Mismatch(cause, "Give one name for each value.", ValueError)
        if star is not None:
            end = len(items) - (len(targets) - star - 1)
            with b.setting(site=targets[star]):
                rest = b.call(Static(list), Pack(tuple(items[star:end])))
            items = [*items[:star], rest, *items[end:]]
        for each, item in zip(targets, items, strict=True):
            b.assign(each.value if isinstance(each, ast.Starred) else each, item)

    with_items(b, value, assign_each, len(targets) if star is None else None)


def _delete(b: Builder, target: ast.expr) -> None:
    if isinstance(target, ast.Subscript):
        change_item(b, b.evaluate(target.value), b.evaluate(target.slice))
    elif isinstance(target, ast.Name) and target.id not in b.frame.shared:
        b.variables[b.frame.number, target.id] = UNASSIGNED
    else:
        raise Refusal(f"`del {ast.unparse(target)}` is not supported in a model", "Assign None.")


def _import(b: Builder, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        package = node.module if isinstance(node, ast.ImportFrom) else None
        name = package or (alias.name if alias.asname else alias.name.partition(".")[0])
        if name.partition(".")[0] not in (*sys.stdlib_module_names, "poolcheck"):
            raise unsupported(node)
        module = Static(importlib.import_module(name))
        assign_name(
            b,
            alias.asname or (alias.name if package else name),
            load_attribute(b, module, alias.name) if package else module,
        )


def _augment(b: Builder, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        return binary(b, node.op, old, b.evaluate(node.value), in_place=True)

    target = node.target
    if isinstance(target, ast.Attribute):
        owner = b.evaluate(target.value)
        value = updated(load_attribute(b, owner, target.attr))
        b.locate(target)
        store_attribute(b, owner, target.attr, value)
    elif isinstance(target, ast.Subscript):
        items, index = b.evaluate(target.value), b.evaluate(target.slice)
        change_item(b, items, index, updated(subscript(b, items, index)))
    else:
        b.assign(target, updated(b.evaluate(target)))


def _return(b: Builder, node: ast.Return) -> None:
    value = b.evaluate(node.value) if node.value else NULL
    if not b.frame.hidden:
        b.locate(node)
        annotation = function_annotations(b.frame.function).get("return", object)
        literal = node.value is None or isinstance(node.value, ast.Constant)
        what = f"the result of {b.frame.function.__name__}"
        check_type(b.heap, value, annotation, what, literal=literal)
    b.leave("return", value)


def _loop(b: Builder, node: ast.While | ast.For) -> None:
    exhausted, done = Label(), Label()

    def body() -> None:
        b.catching("continue", lambda: b.execute(node.body))
        b.locate(node)

    with b.scope(lambda way: way == "break") as exits:
        if isinstance(node, ast.While):

            def one_round() -> None:
                inside = Label()
                b.test(node.test, inside, exhausted)
                b.arrive(inside)
                body()

            loop(b, _changing(b, node), one_round)
        else:

            def visit(item: Value) -> None:
                b.assign(node.target, item)
                body()

            iterate(b, b.evaluate(node.iter), _changing(b, node), visit)
            b.goto(exhausted)
    b.arm(exhausted, lambda: b.execute(node.orelse), done)
    done.arrivals += exits.get("break", Label()).arrivals
    b.arrive(done)
