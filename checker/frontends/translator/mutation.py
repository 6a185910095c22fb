"""Small changes to a function that take away a lock, a check or an ordering."""

import ast
import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from poolcheck.frontends.translator.source import Source
from poolcheck.frontends.translator.statements import is_docstring

_SIMPLE = (ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign)
_LONGEST_QUOTE = 48


class Mutation(NamedTuple):
    function: str
    first_line: int
    number: int
    """Its index in the list that `mutations_of` gives for the function."""
    line: int
    change: str


_Edit = tuple[int, str, Callable[[], None]]


def mutations_of(source: Source) -> list[Mutation]:
    name, first = _name(source), source.tree.lineno
    edits = enumerate(_edits(source.tree))
    return [Mutation(name, first, number, line, change) for number, (line, change, _) in edits]


def mutated(source: Source, mutation: Mutation | None) -> Source:
    """The source with the mutation applied, or unchanged if that is for another function."""
    if mutation is None or (_name(source), source.tree.lineno) != mutation[:2]:
        return source
    tree = copy.deepcopy(source.tree)
    _, _, apply = list(_edits(tree))[mutation.number]
    apply()
    return replace(source, tree=ast.fix_missing_locations(tree))


def _name(source: Source) -> str:
    return f"{source.owner}.{source.tree.name}".lstrip(".")


def _quote(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0].removesuffix(":").replace("self.", "")
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"


def _edits(tree: ast.FunctionDef) -> Iterator[_Edit]:
    for node in ast.walk(tree):
        for part in ("body", "orelse", "finalbody"):
            body = getattr(node, part, None)
            for place in range(len(body)) if isinstance(body, list) else ():
                yield from _statement_edits(getattr(node, part), place)
        if isinstance(node, ast.BoolOp):
            for place, operand in enumerate(node.values):
                drop = partial(node.values.__delitem__, place)
                yield operand.lineno, f"drop the operand {_quote(operand)}", drop


def _has_effect(node: ast.stmt) -> bool:
    touches = any(isinstance(each, (ast.Attribute, ast.Call)) for each in ast.walk(node))
    return isinstance(node, _SIMPLE) and touches and not is_docstring(node)


def _statement_edits(body: list[ast.stmt], place: int) -> Iterator[_Edit]:
    node = body[place]

    def becomes(*nodes: ast.stmt, count: int = 1) -> Callable[[], None]:
        return partial(body.__setitem__, slice(place, place + count), nodes or [ast.Pass()])

    if _has_effect(node):
        yield node.lineno, f"delete {_quote(node)}", becomes()
    if isinstance(node, ast.If):
        yield node.lineno, f"never take {_quote(node)}", becomes(*node.orelse)
        yield node.lineno, f"always take {_quote(node)}", becomes(*node.body)
    if isinstance(node, ast.While) and not isinstance(node.test, ast.Constant):
        if not any(isinstance(each, (ast.Break, ast.Continue)) for each in ast.walk(node)):
            once = ast.copy_location(ast.If(node.test, node.body, []), node)
            yield node.lineno, f"do not check {_quote(node)} again", becomes(once)
    if isinstance(node, ast.With) and not any(item.optional_vars for item in node.items):
        yield node.lineno, f"drop {_quote(node)}", becomes(*node.body)
        if len(node.body) > 1:
            first, *rest = node.body
            *most, last = node.body
            yield (
                first.lineno,
                f"move {_quote(first)} before its lock",
                becomes(first, _around(node, rest)),
            )
            yield (
                last.lineno,
                f"move {_quote(last)} after its lock",
                becomes(_around(node, most), last),
            )
    following = body[place + 1] if place + 1 < len(body) else None
    if following and any(map(_has_effect, (node, following))):
        if all(
            _has_effect(each) or isinstance(each, (ast.If, ast.For)) for each in (node, following)
        ):
            yield (
                node.lineno,
                f"swap {_quote(node)} with the next",
                becomes(following, node, count=2),
            )


def _around(original: ast.With, body: list[ast.stmt]) -> ast.With:
    return ast.copy_location(ast.With(original.items, body), original)
