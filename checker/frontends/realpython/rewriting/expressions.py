"""Puts a hook in front of each access in an expression. The order of evaluation stays as it was.

`runtime.hooks` lists the hooks. Most of them give back their first argument, so that the access
itself still happens in the program's own frame.
"""

import ast
from collections import Counter
from typing import Any
from zlib import crc32

from poolcheck.frontends.realpython.rewriting.scopes import NameScope, Scopes
from poolcheck.frontends.realpython.rewriting.syntax import walk

PLACEHOLDER = "\0poolcheck hooks"
"""A constant in rewritten code, for which the module of hooks is put in when the code is loaded.

A constant is used because code may run with any globals, and with no built-ins at all."""

IDLE_COMMENT = "# poolcheck: until idle"

OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.MatMult: "matmul", ast.Div: "truediv",
    ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift",
    ast.RShift: "rshift", ast.BitOr: "or", ast.BitXor: "xor", ast.BitAnd: "and", ast.Eq: "eq",
    ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.In: "in",
    ast.NotIn: "not in",
}  # fmt: skip
_NEW = (ast.List, ast.Dict, ast.ListComp, ast.DictComp)
_PRIVATE = (*_NEW, ast.Constant, ast.JoinedStr, ast.Lambda, ast.Tuple)
"""No other thread can have the object that these give."""
_LOOK_INSIDE = ("compared", "chained", "formatted")
_LEFT_ALONE = ("annotation", "returns", "type_params", "pattern")
_USED_BY_CALLS = ("__kwdefaults__", "keywords")
_SEE_ALL_VARIABLES = ("locals", "vars", "eval", "exec")
_SITES_PER_NODE = 4
"""A hook that makes several accesses numbers them from its own site upwards."""


def hook_named(name: str) -> ast.expr:
    return ast.Attribute(ast.Constant(PLACEHOLDER), name, ast.Load())


def hook(name: str, *arguments: ast.expr | int | str | None) -> ast.expr:
    given = [it if isinstance(it, ast.expr) else ast.Constant(it) for it in arguments]
    return ast.Call(hook_named(name), given, [])


def callback_point() -> ast.expr:
    """False or None. If C code has called this code in the middle of a race, threads can switch."""
    return ast.BoolOp(ast.And(), [hook_named("in_racy_call"), hook("called_back")])


def closure_over(*names: str) -> ast.expr:
    """A function whose `__closure__` has the cells of these variables."""
    loads: list[ast.expr] = [ast.Name(name, ast.Load()) for name in names]
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), ast.Tuple(loads, ast.Load()))


class ExpressionRewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.AST, key: str, lines: list[str]) -> None:
        """`key` tells this code's sites from those of other files."""
        self.scopes = Scopes(tree)
        self._key, self._lines = key, lines
        self._sites: Counter[str] = Counter()

    def visit(self, node: ast.AST) -> Any:
        result = super().visit(node)
        for each in result if isinstance(result, list) else [result]:
            if not hasattr(each, "lineno"):
                ast.copy_location(each, node)
        return result

    def generic_visit(self, node: ast.AST) -> Any:
        kept = {name: getattr(node, name) for name in _LEFT_ALONE if getattr(node, name, None)}
        vars(node).update(dict.fromkeys(kept))
        super().generic_visit(node)
        vars(node).update(kept)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def site(self, node: ast.AST) -> int:
        """Saved traces name sites, so they must not change with comments or other functions."""
        title = self.scopes.of[node].title
        self._sites[title] += _SITES_PER_NODE
        return (crc32(f"{self._key}{title}".encode()) + self._sites[title]) % 2**30

    def mangled(self, node: ast.AST, name: str) -> str:
        if not name.startswith("__") or name.endswith("__"):
            return name
        scope: NameScope | None = self.scopes.of[node]
        while scope and not isinstance(scope.node, ast.ClassDef):
            scope = scope.parent
        owner = getattr(scope and scope.node, "name", "").lstrip("_")
        return f"_{owner}{name}" if owner else name

    # Names

    def sort_of(self, node: ast.AST, name: str) -> str:
        return "local" if name in ("__debug__", "__class__") else self.scopes.of[node].sort_of(name)

    def reading(self, node: ast.AST, name: str) -> ast.expr:
        plain = ast.Name(name, ast.Load())
        sort = self.sort_of(node, name)
        if sort == "local":
            return plain
        variable = closure_over(name) if sort == "cell" else self.mangled(node, name)
        return ast.BoolOp(ast.Or(), [hook(f"read_{sort}", variable, self.site(node)), plain])

    def writing(self, node: ast.AST, name: str, value: ast.expr) -> ast.expr:
        """The value, with a hook that runs between evaluating it and storing it."""
        sort = self.sort_of(node, name)
        if sort == "local":
            return value
        variable = closure_over(name) if sort == "cell" else self.mangled(node, name)
        return hook(f"write_{sort}", value, variable, self.site(node))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        """A shared name that is one target among others is assigned through a stand-in."""
        if isinstance(node.ctx, ast.Load):
            return self.reading(node, node.id)
        sort, scope = self.sort_of(node, node.id), self.scopes.of[node]
        if sort == "cell":
            cell = hook("cell_target", closure_over(node.id), self.site(node))
            return ast.Attribute(cell, "cell_contents", node.ctx)
        if sort == "global":
            space = hook("global_target", node.id in scope.declared, self.site(node))
            return ast.Subscript(space, ast.Constant(self.mangled(node, node.id)), node.ctx)
        return node

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        node.value = self.writing(node.target, node.target.id, self.visit(node.value))
        return node

    # Objects

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        name, loads = self.mangled(node, node.attr), isinstance(node.ctx, ast.Load)
        if name == "__dict__":
            node.value = hook("open_dict" if loads else "replace_dict", self.visit(node.value))
        else:
            node.value = hook(
                "read" if loads else "write", self.visit(node.value), name, self.site(node)
            )
        if loads and name in _USED_BY_CALLS:
            node.value = hook("exposed", node.value, name)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        node.value, node.slice = self.used("indexed", node.value), self.visit(node.slice)
        return node

    def used(self, how: str, node: ast.expr) -> ast.expr:
        is_private = isinstance(node, ast.Constant if how in _LOOK_INSIDE else _PRIVATE)
        site = 0 if is_private else self.site(node)
        visited: ast.expr = self.visit(node)
        return visited if is_private else ast.copy_location(hook(how, visited, site), node)

    def tested(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            node.values = [self.tested(each) for each in node.values]
            return node
        if isinstance(node, (ast.Compare, ast.UnaryOp)):
            return self.visit(node)  # type: ignore[no-any-return]
        return self.used("tested", node)

    def _new(self, node: Any) -> ast.expr:
        node = self.generic_visit(node)
        is_target = isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del))
        return node if is_target else hook("created", node)

    visit_List = visit_ListComp = visit_DictComp = _new

    def visit_Set(self, node: ast.Set) -> ast.expr:
        node.elts = [
            ast.Starred(self.used("hashed", each.value), ast.Load())
            if isinstance(each, ast.Starred)
            else self.visit(each)
            for each in node.elts
        ]
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        pairs = zip(node.keys, node.values, strict=True)
        node.values = [self.visit(it) if key else self.used("tested", it) for key, it in pairs]
        node.keys = [key and self.visit(key) for key in node.keys]
        return hook("created", node)

    # Operators

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        node.values = [*map(self.tested, node.values[:-1]), self.visit(node.values[-1])]
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        node.operand = self.tested(node.operand)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return ast.IfExp(self.tested(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        operands = self.visit(node.left), self.visit(node.right)
        return hook("operate", OPERATORS[type(node.op)], *operands, self.site(node))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        operands = [node.left, *node.comparators]
        if all(type(each) not in OPERATORS for each in node.ops):
            return self.generic_visit(node)  # type: ignore[no-any-return]
        if all(_is_call_of_id(each) for each in operands) and len(operands) == 2:
            for each in operands:  # As in taking two locks in the order of their addresses.
                each.func = hook("order_of_ids", each.func)  # type: ignore[attr-defined]
                each.args = [self.visit(it) for it in each.args]  # type: ignore[attr-defined]
            return node
        if len(operands) > 2:
            how = self._chained if all(type(it) in OPERATORS for it in node.ops) else self._compared
            node.left, *node.comparators = map(how, operands)
            return node
        name = OPERATORS[type(node.ops[0])]
        return hook("operate", name, *map(self.visit, operands), self.site(node))

    def _compared(self, operand: ast.expr) -> ast.expr:
        return self.used("compared", operand)

    def _chained(self, operand: ast.expr) -> ast.expr:
        is_constant = isinstance(operand, ast.Constant)
        return hook("chained", operand, 0) if is_constant else self.used("chained", operand)

    # Calls and iteration

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee, site = node.func, self.site(node)
        name = getattr(callee, "attr", None) or getattr(callee, "id", "")
        last_line = self._lines[(node.end_lineno or node.lineno) - 1 :][:1]
        if name == "sleep" and any(IDLE_COMMENT in line for line in last_line):
            node.func = hook_named("sleep_until_idle")
        elif isinstance(callee, ast.Attribute) and name != "__dict__":
            node.func = hook("method", self.visit(callee.value), self.mangled(node, name), site)
        elif name != "super":
            node.func = hook("call", self.visit(callee), site)
            if name in _SEE_ALL_VARIABLES and (cells := self.scopes.of[node].shared_cells()):
                reads = hook("read_cell", closure_over(*cells), site + 3)
                node.func = ast.BoolOp(ast.Or(), [reads, node.func])
        ast.copy_location(node.func, callee)
        node.args = [self.visit(each) for each in node.args]
        for each in node.keywords:
            each.value = self.visit(each.value) if each.arg else self.used("tested", each.value)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        self.generic_visit(node)
        node.body = ast.BoolOp(ast.Or(), [callback_point(), node.body])
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        loads = isinstance(node.ctx, ast.Load)
        node.value = self.used("unpacked", node.value) if loads else self.visit(node.value)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        node.value = self.used("formatted", node.value)
        node.format_spec = node.format_spec and self.visit(node.format_spec)
        return node

    def visit_Yield(self, node: ast.Yield) -> ast.expr:
        value = self.visit(node.value) if node.value else ast.Constant(None)
        return ast.Yield(ast.BoolOp(ast.Or(), [callback_point(), value]))

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        node.value = self.used("delegated", node.value)
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        self.generic_visit(node)
        node.elt = ast.BoolOp(ast.Or(), [callback_point(), node.elt])
        return node

    def visit_comprehension(self, node: ast.comprehension) -> list[ast.comprehension]:
        items = self.visit(node.iter) if node.is_async else self.used("iterated", node.iter)
        tests = [self.tested(each) for each in node.ifs]
        names = (each for each in walk(node.target) if isinstance(each, ast.Name))
        shared = [each.id for each in names if self.sort_of(each, each.id) == "cell"]
        if not shared:
            return [ast.comprehension(node.target, items, tests, node.is_async)]
        # An extra clause makes room for the hook between taking an item and binding it.
        site = self.site(node)
        item = f"_poolcheck_item_{site}"
        bound = hook("bind_cells", ast.Name(item, ast.Load()), closure_over(*shared), site)
        return [
            ast.comprehension(ast.Name(item, ast.Store()), items, [], node.is_async),
            ast.comprehension(node.target, ast.Tuple([bound], ast.Load()), tests, 0),
        ]


def _is_call_of_id(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "id"
