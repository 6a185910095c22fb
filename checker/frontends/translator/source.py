"""Finds the syntax tree of a function."""

import ast
import linecache
import sys
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType, FunctionType

from poolcheck.frontends.translator.scopes import (
    assigned_names,
    declared_nonlocal,
    is_generator,
    shared_names,
)
from poolcheck.frontends.translator.values import Refusal
from poolcheck.ir.position import Position


@dataclass(frozen=True, eq=False)
class Source:
    file: str
    lines: tuple[str, ...]
    tree: ast.FunctionDef
    owner: str
    """The name of the class in which the function is defined, or ""."""
    nonlocal_in_file: frozenset[str] = frozenset()

    def position(self, node: ast.AST) -> Position:
        line = getattr(node, "lineno", self.tree.lineno)
        return Position(self.file, line, self.tree.name, self.lines[line - 1].strip())

    def statement_line(self, line: int) -> int:
        """The first line of the statement that contains this line."""
        statements = (node for node in ast.walk(self.tree) if isinstance(node, ast.stmt))
        return max(node.lineno for node in statements if node.lineno <= line)

    @cached_property
    def local_names(self) -> frozenset[str]:
        parameters = (node.arg for node in ast.walk(self.tree.args) if isinstance(node, ast.arg))
        own = frozenset(parameters).union(*map(assigned_names, self.tree.body))
        return own - declared_nonlocal(self.tree.body)

    @cached_property
    def yields(self) -> bool:
        return is_generator(self.tree)

    @cached_property
    def shared_names(self) -> frozenset[str]:
        return shared_names(self.tree)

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


def as_definition(node: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef:
    if isinstance(node, ast.FunctionDef):
        return node
    definition = ast.parse("def f(): pass").body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.name, definition.args = "<lambda>", node.args
    definition.body = [ast.copy_location(ast.Return(node.body), node.body)]
    return ast.copy_location(definition, node)


@lru_cache(maxsize=64)
def _functions_in(file: str, lines: tuple[str, ...]) -> dict[tuple[int, str], Source]:
    found = {}
    pending: list[tuple[ast.AST, str]] = [(ast.parse("".join(lines), file), "")]
    for node, owner in pending:
        owner = node.name.lstrip("_") if isinstance(node, ast.ClassDef) else owner
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += [(each, owner) for each in getattr(node, part, ())]
    shared = frozenset(
        it for node, _ in pending if isinstance(node, ast.Nonlocal) for it in node.names
    )
    for node, owner in pending:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            found[first, node.name] = Source(file, lines, node, owner, shared)
    return found


def _lambda_of(code: CodeType, lines: tuple[str, ...]) -> Source | None:
    """Of the lambdas on its line, the innermost whose body has all of its instructions."""
    spans = [
        ((line, column or 0), (end_line or line, end or 0))
        for line, end_line, column, end in code.co_positions()
        if line and (column or end)
    ]
    tree = ast.parse("".join(lines), code.co_filename)
    fitting = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        if any(_span(node.body)[0] <= start and end <= _span(node.body)[1] for start, end in spans)
        if all(_span(node)[0] <= start and end <= _span(node)[1] for start, end in spans)
    ]
    if not fitting:
        return None
    classes = [
        it for it in ast.walk(tree) if isinstance(it, ast.ClassDef) and fitting[-1] in ast.walk(it)
    ]
    shared = frozenset(
        it for node in ast.walk(tree) if isinstance(node, ast.Nonlocal) for it in node.names
    )
    owner = classes[-1].name.lstrip("_") if classes else ""
    return Source(code.co_filename, lines, as_definition(fitting[-1]), owner, shared)


def _span(node: ast.expr) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def _mangle_private_names(source: Source) -> None:
    """In a class, Python reads `__name` as `_Class__name`."""
    lines = source.lines[source.tree.lineno - 1 : source.tree.end_lineno]
    for node in ast.walk(source.tree) if source.owner and "__" in "".join(lines) else ():
        part = {ast.Attribute: "attr", ast.Name: "id", ast.arg: "arg"}.get(type(node))
        name = getattr(node, part) if part else ""
        if part and name.startswith("__") and not name.endswith("__"):
            setattr(node, part, f"_{source.owner}{name}")


@lru_cache(maxsize=4096)
def find_source(function: FunctionType) -> Source | None:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    lines = tuple(linecache.getlines(code.co_filename, function.__globals__))
    if code.co_name == "<lambda>":
        source = _lambda_of(code, lines)
    else:
        source = _functions_in(code.co_filename, lines).get((code.co_firstlineno, code.co_name))
    if source:
        _mangle_private_names(source)
    return source


def position_of(function: object) -> Position | None:
    if not isinstance(function, FunctionType):
        return None
    if source := find_source(function):
        return source.position(source.tree)
    file, line = function.__code__.co_filename, function.__code__.co_firstlineno
    return Position(file, line, function.__name__, linecache.getline(file, line).strip())


def source_of(function: FunctionType) -> Source:
    source = find_source(function)
    if source is None:
        raise Refusal(
            f"there is no plain `def` for {function.__qualname__} in a source file",
            "Write it in a .py file; async functions cannot be checked.",
        )
    return source


def in_standard_library(thing: object) -> bool:
    module = getattr(thing, "__module__", None) or "builtins"
    return module.partition(".")[0] in sys.stdlib_module_names
