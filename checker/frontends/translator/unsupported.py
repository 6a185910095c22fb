"""The syntax that a model cannot use, and how to say the same thing instead."""

import ast

from poolcheck.frontends.translator.values import Refusal

_ASYNC = "Model each coroutine as a thread."
_IMPORT = ("an import inside a function", "Move it to the top of the file.")

_INSTEAD: dict[type[ast.AST], tuple[str, str]] = {
    ast.Global: ("`global`", "Keep shared state in a field of the model."),
    ast.ClassDef: ("a nested class", "Define it at the top level of the file."),
    ast.Import: _IMPORT,
    ast.ImportFrom: _IMPORT,
    ast.AsyncFunctionDef: ("`async def`", _ASYNC),
    ast.Await: ("`await`", _ASYNC),
    ast.TryStar: ("`except*`", "Use a plain `except`."),
    ast.MatchMapping: ("`**rest` in a pattern", "Match the keys that you need."),
    ast.MatMult: ("`@`", "Call a method."),
}


def unsupported(node: ast.AST) -> Refusal:
    what, repair = _INSTEAD.get(
        type(node), (f"{type(node).__name__} syntax", "docs/language.md lists what is.")
    )
    return Refusal(f"{what} is not supported in a model", repair)
