"""Lambdas and nested functions."""

import ast
import copy
from dataclasses import dataclass, replace
from functools import wraps
from types import FunctionType
from typing import Any

from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.scopes import Nested, defaults_of, free_names
from poolcheck.frontends.translator.source import Source, as_definition
from poolcheck.frontends.translator.values import Pack, Static, Value
from poolcheck.ir.builder import UNASSIGNED, Unusable
from poolcheck.language.core import atomic, mark


@dataclass(frozen=True, eq=False)
class NestedFunction:
    """The code of a closure. Its Pack has the values for `captured`, and then for `defaults`."""

    function: FunctionType
    """It has the right signature and the right surroundings, but no body."""
    source: Source
    captured: tuple[str, ...]
    shared: frozenset[str]
    defaults: tuple[str, ...]


def make_closure(b: Builder, node: Nested) -> Value:
    frame = b.frame
    known = {name for number, name in b.variables if number == frame.number}
    captured = tuple(sorted(free_names(node) & (known | frame.source.local_names)))
    key = (node, frame.function, captured)
    if key not in b.facts.nested:
        source = replace(frame.source, tree=as_definition(node))
        stub, defaults = _stub(source, frame.function), tuple(defaults_of(node))
        if frame.hidden:
            mark(stub, "primitive")
        b.facts.nested[key] = NestedFunction(
            stub, source, captured, frame.shared & {*captured}, defaults
        )
    nested = b.facts.nested[key]
    decorators = [*getattr(node, "decorator_list", ())]
    decorators = [b.evaluate(each) for each in decorators if not _only_copies_a_name(b, each)]
    values = [_captured(b, name) for name in captured]
    closure: Value = Pack(
        (*values, *map(b.evaluate, defaults_of(node).values())), "closure", nested
    )
    for decorator in reversed(decorators):
        if isinstance(decorator, Static) and decorator.value is atomic:
            mark(nested.function, "atomic")
        else:
            closure = b.call(decorator, closure)
    return closure


def _captured(b: Builder, name: str) -> Value:
    value = b.variables.get((b.frame.number, name), UNASSIGNED)
    if isinstance(value, Unusable):
        b.facts.reform(b.frame.function, name, value)
    return value


def _only_copies_a_name(b: Builder, decorator: ast.expr) -> bool:
    callee = b.evaluate(decorator.func) if isinstance(decorator, ast.Call) else None
    return isinstance(callee, Static) and callee.value is wraps


def _stub(source: Source, outer: FunctionType) -> FunctionType:
    arguments = copy.deepcopy(source.tree.args)
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    arguments.defaults = [ast.Constant(None) for _ in arguments.defaults]
    arguments.kw_defaults = [it and ast.Constant(None) for it in arguments.kw_defaults]
    # Mentioning the outer function's free variables lets the stub share its cells.
    free = outer.__code__.co_freevars
    mentions = ", ".join(it for it in free if it not in source.local_names)
    namespace: dict[str, Any] = {}
    exec(
        f"def outer({', '.join(free)}):\n def f({ast.unparse(arguments)}): ({mentions})\n return f",
        namespace,
    )
    made = namespace["outer"](*free)
    cells = tuple((outer.__closure__ or ())[free.index(it)] for it in made.__code__.co_freevars)
    stub = FunctionType(
        made.__code__, outer.__globals__, source.tree.name, made.__defaults__, cells
    )
    stub.__kwdefaults__, stub.__qualname__ = made.__kwdefaults__, source.tree.name
    return stub
