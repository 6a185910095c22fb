"""Generators, and the other iterators that can be gone through only once.

A generator's code is translated where a loop consumes it, with the loop's body at each `yield`.
"""

import ast
from contextlib import suppress
from functools import cache
from typing import Any

from poolcheck.frontends.translator.builder import Builder, Way
from poolcheck.frontends.translator.closures import make_closure
from poolcheck.frontends.translator.inlining import inline
from poolcheck.frontends.translator.loops import Visit
from poolcheck.frontends.translator.values import FALSE, TRUE, Pack, Refusal, Static, Value
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import Const, Var


def once(b: Builder, items: Value) -> Pack:
    """An iterator over the items. A variable says whether it has been used."""
    key = (next(b.numbers), "is used")
    b.variables[key] = FALSE
    return Pack((items,), "iterator", (b.facts.routine, key))


def used_up(b: Builder, iterator: Pack) -> Value:
    """What the iterator goes through. This is its one use."""
    routine, key = iterator.record
    is_used = b.variables.get(key) if routine is b.facts.routine else None
    refusal = ("an iterator is used a second time, or by another thread", "Make a list of it.")
    if not isinstance(is_used, (Var, Const)):
        raise Refusal(*refusal)
    b.when(is_used, lambda: b.end(ops.Fault(b.position, *refusal)))
    b.variables[key] = TRUE
    return iterator.items[0]


def generator_expression(b: Builder, node: ast.GeneratorExp) -> Value:
    first = b.evaluate(node.generators[0].iter)
    return b.call(make_closure(b, as_generator(node)), first)


@cache
def as_generator(node: ast.GeneratorExp) -> ast.FunctionDef:
    """A function that takes the first iterable, and yields the expression's items."""
    function = ast.parse("def generator(_items): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    body: ast.stmt = ast.Expr(ast.Yield(node.elt))
    for clause in reversed(node.generators):
        for condition in reversed(clause.ifs):
            body = ast.If(condition, [body], [])
        items = ast.Name("_items", ast.Load()) if clause is node.generators[0] else clause.iter
        body = ast.For(clause.target, items, [body], [], None)
    function.body = [body]
    for each in (function, *function.args.args):
        ast.copy_location(each, node)
    return ast.fix_missing_locations(function)


def run_generator(b: Builder, generator: Pack, visit: Visit) -> None:
    """If the loop's body leaves the loop, the generator runs its `finally` blocks first."""
    outside = {
        key: getattr(b, key) for key in ("frames", "handling", "shown_call", "position", "site")
    }
    own, ways = next(b.numbers), dict[str, Way]()

    def at_yield(item: Value) -> None:
        resumed = Label()
        with b.setting(**outside), b.scope(lambda way: True) as exits:
            visit(item)
            b.goto(resumed)
        for way, label in exits.items():
            ways[name := f"{way} from generator {own}"] = way
            with suppress(DeadEnd):
                b.leave(name, b.arrive(label))
        b.arrive(resumed)

    done = Label()
    with b.scope(lambda way: way in ways) as exits:
        start(b, generator, at_yield)
        b.goto(done)
    for name, label in exits.items():
        with suppress(DeadEnd):
            b.leave(ways[str(name)], b.arrive(label))
    b.arrive(done)


def start(b: Builder, generator: Pack, at_yield: Visit) -> None:
    function, receiver, given, named = generator.items
    assert isinstance(given, Pack) and isinstance(named, Pack) and isinstance(receiver, Pack)
    callee: Any = function.value if isinstance(function, Static) else function
    keywords = dict(zip(named.record, named.items, strict=True))
    inline(b, callee, next(iter(receiver.items), None), list(given.items), keywords, at_yield)
