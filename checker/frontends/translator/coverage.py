"""Compares the lines that a search ran with the lines that a model has."""

import ast
from collections.abc import Collection, Iterator
from inspect import unwrap
from types import FunctionType

from poolcheck.frontends.translator.source import Source, find_source
from poolcheck.frontends.translator.statements import is_docstring
from poolcheck.ir.position import Position
from poolcheck.language.core import marked
from poolcheck.language.model import Model, own_modules
from poolcheck.language.properties import declared
from poolcheck.results.verdicts import UnusedCode

_NOT_FOR_THREADS = (
    "setup",
    "outcome",
    "has_work_left",
    "__init__",
    "__post_init__",
    "__repr__",
    "__str__",
)


def unused_code(
    model: type[Model], classes: Collection[type], covered: Collection[Position | str]
) -> list[UnusedCode]:
    """The lines that never ran, in methods of the model's own modules.

    An overridden method is reported only if part of it ran.
    """
    modules = own_modules(model)
    ran = {(site.file, site.line) for site in covered if isinstance(site, Position)}
    found: dict[tuple[str, int], UnusedCode] = {}
    for cls in dict.fromkeys(classes):
        for function, source in _methods(cls, modules):
            lines = sorted({line for statement in source.tree.body for line in _lines(statement)})
            unused = [line for line in lines if (source.file, line) not in ran]
            own = {line for it in source.tree.body if (line := it.lineno) in lines}
            whole = own <= set(unused)
            overridden = unwrap(getattr(cls, function.__name__, function)) is not function
            has_run_in_setup = whole and unused != lines  # A function that it made has run.
            if (
                unused
                and not has_run_in_setup
                and not (whole and (overridden or function.__name__ in _NOT_FOR_THREADS))
            ):
                name = function.__qualname__.rpartition("<locals>.")[2]
                found[source.file, unused[0]] = UnusedCode(source.file, name, unused, whole)
    return [found[key] for key in sorted(found)]


def _methods(cls: type, modules: set[str]) -> Iterator[tuple[FunctionType, Source]]:
    for base in cls.__mro__:
        for member in vars(base).values() if base.__module__ in modules else ():
            if isinstance(member, FunctionType) and not marked(member, "primitive"):
                if not declared(member) and (source := find_source(unwrap(member))):
                    yield unwrap(member), source


def _lines(statement: ast.stmt) -> Iterator[int]:
    for node in ast.walk(statement):
        if isinstance(node, ast.stmt) and not is_docstring(node):
            yield node.lineno
