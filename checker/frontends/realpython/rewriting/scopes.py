"""Tells which names are globals, which are variables that closures share, and which are local."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import Literal

from poolcheck.frontends.realpython.rewriting.syntax import refuse_if_unknown

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_EAGER = (ast.ListComp, ast.SetComp, ast.DictComp)
_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.comprehension)
_LAST_LINE = 10**9


class NameScope:
    def __init__(self, node: ast.AST, parent: NameScope | None) -> None:
        self.node, self.parent = node, parent
        self.title: str = f"{parent.title}.{getattr(node, 'name', '')}" if parent else ""
        self.bound_until: dict[str, int] = defaultdict(int)
        """For each name that it binds, the last line at which that can happen."""
        self.declared: dict[str, type[ast.stmt]] = {}
        """By `global` and `nonlocal`."""
        self.used: set[str] = set()
        self.shared: set[str] = set()
        """Its variables that can still change once an inner function has captured them."""

    def owner_of(self, name: str) -> NameScope | None:
        """None for a global."""
        scope = self
        while scope.parent and scope.declared.get(name) is not ast.Global:
            visible = scope is self or not isinstance(scope.node, ast.ClassDef)
            if visible and name in scope.bound_until and name not in scope.declared:
                return scope
            scope = scope.parent
        return None

    def sort_of(self, name: str) -> Literal["global", "cell", "local"]:
        owner = self.owner_of(name)
        return "global" if owner is None else "cell" if name in owner.shared else "local"

    def shared_cells(self) -> list[str]:
        """The variables that its `locals()` shows, and that another function can change."""
        names = {*self.used, *self.bound_until, *self.declared}
        return sorted(name for name in names if self.sort_of(name) == "cell")

    @property
    def frame(self) -> NameScope:
        """A list, set or dict comprehension is over before anything else can run its code."""
        return self.parent.frame if isinstance(self.node, _EAGER) and self.parent else self


def names_bound_by(node: ast.AST) -> list[str]:
    """Other than through a `Name`."""
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return [it.asname or it.name.partition(".")[0] for it in node.names if it.name != "*"]
    named = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)
    if isinstance(node, (*named, ast.MatchAs, ast.MatchStar)):
        return [node.name] if node.name else []
    return [node.rest] if isinstance(node, ast.MatchMapping) and node.rest else []


class Scopes:
    """Raises UnknownSyntax for a tree that the rewriter could not handle."""

    def __init__(self, tree: ast.AST) -> None:
        self.top = NameScope(tree, None)
        self.of: dict[ast.AST, NameScope] = {}
        """The scope in which each node is evaluated."""
        self.inside: dict[ast.AST, NameScope] = {}
        """The scope that each function, class or comprehension opens."""
        pending = [(tree, self.top, 0)]
        while pending:
            node, scope, until = pending.pop()
            if node not in self.of:
                refuse_if_unknown(node)
                self.of[node] = scope
                until = _last_line_of(node, until)
                self._note_names(node, scope, until)
                pending += self._children(node, scope, until)
        for scope in self.inside.values():
            self._note_captures(scope)

    def _note_names(self, node: ast.AST, scope: NameScope, until: int) -> None:
        bound = []
        if isinstance(node, ast.Name):
            scope.used.add(node.id)
            bound = [] if isinstance(node.ctx, ast.Load) else [node.id]
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            scope.declared |= dict.fromkeys(node.names, type(node))
        elif not isinstance(node, ast.expr):
            bound = names_bound_by(node)
        for name in bound:
            scope.bound_until[name] = max(scope.bound_until[name], until)

    def _note_captures(self, scope: NameScope) -> None:
        for name in scope.used | set(scope.declared):
            if (owner := scope.owner_of(name)) and owner.frame is not scope.frame:
                outermost = scope
                while outermost.parent and outermost.parent is not owner:
                    outermost = outermost.parent
                captured_at = getattr(outermost.node, "lineno", 0)
                if name in scope.declared or owner.bound_until[name] >= captured_at:
                    owner.shared.add(name)

    def _children(
        self, node: ast.AST, scope: NameScope, until: int
    ) -> list[tuple[ast.AST, NameScope, int]]:
        """Of two entries for a node, the later counts."""
        children = [(child, scope, until) for child in ast.iter_child_nodes(node)]
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            inner = self.inside[node] = NameScope(node, scope)
            if isinstance(node, FUNCTIONS):
                given = node.args
                named = (*given.posonlyargs, *given.args, *given.kwonlyargs)
                for parameter in filter(None, (*named, given.vararg, given.kwarg)):
                    inner.bound_until[parameter.arg] = 0
            body: list[ast.AST] = [*node.body] if isinstance(node.body, list) else [node.body]
            return children + [(each, inner, 0) for each in body]
        if isinstance(node, COMPREHENSIONS):
            inner = self.inside[node] = NameScope(node, scope)
            first_iterable = (node.generators[0].iter, scope, until)
            return [*((child, inner, until) for child, _, _ in children), first_iterable]
        if isinstance(node, ast.NamedExpr):
            outer = scope
            while isinstance(outer.node, COMPREHENSIONS) and outer.parent:
                outer = outer.parent
            scope.used.add(node.target.id)
            return [*children, (node.target, outer, _LAST_LINE)]
        return children


def _last_line_of(node: ast.AST, enclosing: int) -> int:
    """The last line that can run before a binding inside this node does."""
    if isinstance(node, _LOOPS) or enclosing == _LAST_LINE:
        return _LAST_LINE
    return (node.end_lineno or _LAST_LINE) if isinstance(node, ast.stmt) else enclosing
