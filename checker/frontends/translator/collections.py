"""Building lists, sets and dicts, from displays, from comprehensions and as copies."""

import ast
from collections import defaultdict, deque
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

from poolcheck.frontends.translator.attributes import call_method, with_attribute
from poolcheck.frontends.translator.builder import Builder, Key
from poolcheck.frontends.translator.construction import construct
from poolcheck.frontends.translator.loops import Visit, iterate
from poolcheck.frontends.translator.scopes import assigned_names
from poolcheck.frontends.translator.spreading import with_items
from poolcheck.frontends.translator.stand_ins import CONTAINERS
from poolcheck.frontends.translator.values import (
    Pack,
    Value,
    describe,
    is_tuple,
    leaves,
    runs_code,
)
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, StepKind, Var
from poolcheck.language.standard.sequences import Tuple

Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


def new_container(b: Builder, python_type: type, *arguments: Value) -> tuple[Var, Visit]:
    """Create an empty one. Gives it, and a function that adds an item or a pair to it."""
    container = construct(b, CONTAINERS.get(python_type, Tuple), list(arguments), {})

    def add(item: Value) -> None:
        with b.setting(instant=True, quiet=True):
            if issubclass(python_type, dict):
                with_items(b, item, lambda pair: call_method(b, container, "__setitem__", *pair), 2)
            elif python_type is tuple:
                call_method(b, container, "_insert", call_method(b, container, "__len__"), item)
            else:
                call_method(b, container, "add" if python_type is set else "append", item)

    return container, add


def display(b: Builder, node: ast.List | ast.Set | ast.Dict | Comprehension) -> Value:
    types = {ast.Set: set, ast.SetComp: set, ast.Dict: dict, ast.DictComp: dict}
    with b.setting(site=node):
        container, add = new_container(b, types.get(type(node), list))
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                add(Pack((b.evaluate(key), b.evaluate(value))))
            else:
                call_method(b, container, "update", b.evaluate(value))
    elif isinstance(node, (ast.List, ast.Set)):
        for item in node.elts:
            if isinstance(item, ast.Starred):
                _add_all(b, b.evaluate(item.value), add)
            else:
                add(b.evaluate(item))
    else:
        is_free = b.order_is_free or isinstance(node, (ast.SetComp, ast.DictComp))
        with b.setting(order_is_free=False):
            generate(b, node, [], add, any_order=bool(b.observer) and is_free)
    return container


def copy_of(
    python_type: type, b: Builder, items: Value | None = None, /, *arguments: Value
) -> Value:
    container, add = new_container(b, python_type, *arguments)
    if items:
        _add_all(b, items, add)
    return container


def _add_all(b: Builder, items: Value, add: Visit) -> None:
    with in_one_step(b, items):
        iterate(b, items, (), add, any_order=b.order_is_free, copying=True)


def in_one_step(b: Builder, items: Value) -> AbstractContextManager[None]:
    """For going through the items as C code does, which no other thread can interrupt."""
    operands = [leaf for leaf in leaves(items) if leaf.type.kinds]
    if not operands or is_tuple(items) or runs_code(items):
        return nullcontext()
    return b.one_step(StepKind.COPY, f"copy {describe(operands[0])}")


def new_tuple(b: Builder, items: Value | None = None, /) -> Value:
    return copy_of(tuple, b, items) if items and not is_tuple(items) else items or Pack(())


def new_deque(b: Builder, iterable: Value | None = None, maxlen: Value = NULL) -> Value:
    return copy_of(deque, b, iterable, maxlen)


def new_mapping(python_type: type, b: Builder, /, *given: Value, **named: Value) -> Value:
    split = python_type is defaultdict
    container, _ = new_container(b, python_type, *given[:split])
    if given[split:] or named:
        with_attribute(
            b, container, "update", lambda update: b.call(update, *given[split:], **named)
        )
    return container


def generate(
    b: Builder, node: ast.expr, changing: list[Key], visit: Visit, *, any_order: bool = False
) -> None:
    """Call `visit` on each item of a generator expression, a comprehension or another iterable."""
    if not isinstance(node, Comprehension):
        items = b.evaluate(node)
        is_view = isinstance(items, Pack) and items.tag == "view"
        with in_one_step(b, items) if is_view else nullcontext():
            walk = partial(iterate, b, items, changing, visit, any_order=any_order, copying=is_view)
            b.catching("break", walk)
        return
    names = (name for clause in node.generators for name in assigned_names(clause.target))
    own = [(b.frame.number, name) for name in names if name not in b.frame.shared]
    # A variable that `:=` assigns for the first time lives only as long as the comprehension.
    own += [
        key for name in assigned_names(node) if (key := (b.frame.number, name)) not in b.variables
    ]
    outer = {key: b.variables[key] for key in own if key in b.variables}

    def run(clauses: list[ast.comprehension]) -> None:
        def one_item(item: Value) -> None:
            skipped = Label()
            b.assign(clauses[0].target, item)
            with suppress(DeadEnd):
                for condition in clauses[0].ifs:
                    passed = Label()
                    b.test(condition, passed, skipped)
                    b.arrive(passed)
                run(clauses[1:])
                b.goto(skipped)
            b.arrive(skipped)

        if clauses:
            iterate(b, b.evaluate(clauses[0].iter), changing, one_item, any_order=any_order)
        elif isinstance(node, ast.DictComp):
            visit(Pack((b.evaluate(node.key), b.evaluate(node.value))))
        else:
            visit(b.evaluate(node.elt))

    b.catching("break", lambda: run(node.generators))
    b.variables = {key: value for key, value in b.variables.items() if key not in own} | outer
