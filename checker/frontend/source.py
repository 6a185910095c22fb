"""Finds the syntax tree of a function."""

import ast
import linecache
import sys
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import FunctionType

from poolcheck.frontend.values import Refusal
from poolcheck.ir.position import Position


@dataclass(frozen=True, eq=False)
class Source:
    file: str
    lines: tuple[str, ...]
    tree: ast.FunctionDef

    def position(self, node: ast.AST) -> Position:
        line = getattr(node, "lineno", self.tree.lineno)
        return Position(self.file, line, self.tree.name, self.lines[line - 1].strip())

    @cached_property
    def local_names(self) -> frozenset[str]:
        parameters = (node.arg for node in ast.walk(self.tree.args) if isinstance(node, ast.arg))
        return frozenset(parameters).union(*map(assigned_names, self.tree.body))

    @cached_property
    def assigned_attributes(self) -> frozenset[str]:
        return frozenset(
            node.attr
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and isinstance(node.value, ast.Name)
            and node.value.id == "self"
        )


@lru_cache(maxsize=4096)
def assigned_names(tree: ast.AST) -> frozenset[str]:
    if isinstance(tree, ast.Name):
        return frozenset((tree.id,)) if isinstance(tree.ctx, ast.Store) else frozenset()
    if isinstance(tree, ast.comprehension):
        return frozenset()
    names = frozenset[str]().union(*map(assigned_names, ast.iter_child_nodes(tree)))
    return names | {tree.name} if isinstance(tree, ast.ExceptHandler) and tree.name else names


@lru_cache(maxsize=64)
def _functions_in(file: str, lines: tuple[str, ...]) -> dict[tuple[int, str], Source]:
    found = {}
    pending: list[ast.AST] = [ast.parse("".join(lines), file)]
    for node in pending:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            found[first, node.name] = Source(file, lines, node)
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, part, ())
    return found


def find_source(function: FunctionType) -> Source | None:
    code = function.__code__
    lines = tuple(linecache.getlines(code.co_filename, function.__globals__))
    return _functions_in(code.co_filename, lines).get((code.co_firstlineno, code.co_name))


def source_of(function: FunctionType) -> Source:
    source = find_source(function)
    if source is None:
        raise Refusal(
            f"there is no plain `def` for {function.__qualname__} in a source file",
            "Write it with `def` in a .py file; lambdas and async functions cannot be checked.",
        )
    return source


def in_standard_library(thing: object) -> bool:
    module = getattr(thing, "__module__", None) or "builtins"
    return module.partition(".")[0] in sys.stdlib_module_names
