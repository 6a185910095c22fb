"""Which names a function binds, and which of them its nested functions see."""

import ast
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

Nested = ast.FunctionDef | ast.Lambda
_NO_PARAMETERS = ast.arguments([], [], None, [], [], None, [])
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@lru_cache(maxsize=4096)
def _own_nodes(tree: ast.AST, *, with_comprehensions: bool) -> Sequence[ast.AST]:
    """The nodes of the tree, without the insides of nested functions."""
    nodes = [tree]
    for node in nodes:
        if not isinstance(node, Nested):
            if with_comprehensions or not isinstance(node, ast.comprehension):
                nodes += ast.iter_child_nodes(node)
    return nodes


def _bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, (ast.ExceptHandler, ast.FunctionDef, ast.MatchAs, ast.MatchStar)):
        return node.name
    return None


@lru_cache(maxsize=4096)
def assigned_names(tree: ast.AST) -> frozenset[str]:
    """A comprehension's targets are not among them, since they are no variables of the function."""
    return frozenset(filter(None, map(_bound_by, _own_nodes(tree, with_comprehensions=False))))


def is_generator(function: ast.FunctionDef) -> bool:
    nodes = (it for each in function.body for it in _own_nodes(each, with_comprehensions=False))
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes)


def declared_nonlocal(body: Iterable[ast.stmt]) -> frozenset[str]:
    nodes = (node for each in body for node in _own_nodes(each, with_comprehensions=False))
    return frozenset(
        name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names
    )


@lru_cache(maxsize=1024)
def free_names(function: Nested) -> frozenset[str]:
    """The names that it, or a function inside it, takes from outside."""
    body = function.body if isinstance(function.body, list) else [function.body]
    nodes = [node for each in body for node in _own_nodes(each, with_comprehensions=True)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for inner in (node for node in nodes if isinstance(node, Nested)):
        defaults = (it for each in defaults_of(inner).values() for it in ast.walk(each))
        used |= free_names(inner) | {it.id for it in defaults if isinstance(it, ast.Name)}
    own = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    own = own.union(*map(assigned_names, body))
    if isinstance(body[0], ast.GeneratorExp):
        own = own.union(*(assigned_names(each.target) for each in body[0].generators))
    outer = (name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names)
    return frozenset(used - own).union(outer)


def defaults_of(function: Nested) -> dict[str, ast.expr]:
    given = function.args
    positional = [*given.posonlyargs, *given.args][::-1]
    pairs = [*zip(positional, given.defaults[::-1], strict=False)][::-1]
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    return {it.arg: default for it, default in (*pairs, *named) if default}


def shared_names(function: ast.FunctionDef) -> frozenset[str]:
    """The variables that may change after a nested function has captured them.

    Any other can be captured by value. So can all, by a lambda that is used up by the call which it
    is passed to, as a `key=` is.
    """
    nodes = [node for each in function.body for node in _own_nodes(each, with_comprehensions=True)]
    nested = [node for node in nodes if isinstance(node, Nested)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    given = {each for call in calls for each in call.args}
    kept = [it for it in nodes if isinstance(it, ast.GeneratorExp) and it not in given]
    nested += [ast.copy_location(ast.Lambda(_NO_PARAMETERS, each), each) for each in kept]
    if not nested:
        return frozenset()
    used_up = [it.value for call in calls for it in call.keywords if it.arg == "key"]
    used_up += [it for call in calls if _uses_up_its_argument(call) for it in call.args[:1]]
    parameters = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    bindings = [(name, node) for node in nodes if (name := _bound_by(node))]
    counts = Counter([*parameters, *(name for name, _ in bindings)])
    in_loops = {it for loop in nodes if isinstance(loop, _LOOPS) for it in ast.walk(loop)}
    shared: set[str] = set()
    for inner in nested:
        shared.update(
            it for node in ast.walk(inner) if isinstance(node, ast.Nonlocal) for it in node.names
        )
        if inner not in used_up:
            later = {
                name for name, node in bindings if node in in_loops or _is_after(node, inner, nodes)
            }
            shared.update(name for name in free_names(inner) if counts[name] > 1 or name in later)
    return frozenset(shared & counts.keys()) - declared_nonlocal(function.body)


def _uses_up_its_argument(call: ast.Call) -> bool:
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    return name in ("wait_for", "map", "filter") and (name == "wait_for") == isinstance(
        call.func, ast.Attribute
    )


def _is_after(binding: ast.AST, inner: Nested, nodes: list[ast.AST]) -> bool:
    """Whether the name is bound only once the nested function exists, as its own name is."""
    holders = (it for it in nodes if isinstance(it, (ast.Assign, ast.AnnAssign, ast.NamedExpr)))
    if any({binding, inner} <= set(ast.walk(holder)) for holder in holders):
        return True
    place = (getattr(binding, "lineno", 0), getattr(binding, "col_offset", 0))
    return place >= (inner.lineno, inner.col_offset)
