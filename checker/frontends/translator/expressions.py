"""Expressions, in Python's order of evaluation."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial

from poolcheck.frontends.translator import probes
from poolcheck.frontends.translator.attributes import load_attribute
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.builtins import minus
from poolcheck.frontends.translator.calls import evaluate_call
from poolcheck.frontends.translator.classes import branch_on_class
from poolcheck.frontends.translator.closures import make_closure
from poolcheck.frontends.translator.collections import display
from poolcheck.frontends.translator.comparisons import as_boolean, branch_on, forget_values
from poolcheck.frontends.translator.flags import invert
from poolcheck.frontends.translator.generators import generator_expression
from poolcheck.frontends.translator.loops import iterate
from poolcheck.frontends.translator.names import constant, read_name
from poolcheck.frontends.translator.numbers import arithmetic
from poolcheck.frontends.translator.operators import binary, subscript
from poolcheck.frontends.translator.ordering import compare
from poolcheck.frontends.translator.spreading import with_items
from poolcheck.frontends.translator.text import joined
from poolcheck.frontends.translator.unsupported import unsupported
from poolcheck.frontends.translator.values import (
    TEXT_OR_EMPTY,
    UNKNOWN,
    BoundMethod,
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    number,
)
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, Const, Var
from poolcheck.ir.types import BOOL


def evaluate(b: Builder, node: ast.expr) -> Value:
    """It goes on after a refusal, with the value UNKNOWN, so that one run reports every error."""
    if b.frame.hidden:
        return _evaluate(b, node)
    variables = b.variables
    try:
        return _evaluate_watched(b, node) if node in b.frame.branches else _evaluate(b, node)
    except Refusal as refusal:
        if b.doubtful and isinstance(refusal, Mismatch):
            raise
        b.complain(refusal)
        b.block, b.variables = b.new_block(), variables
        return UNKNOWN


def _evaluate_watched(b: Builder, node: ast.expr) -> Value:
    yes, no, done = Label(), Label(), Label()
    branch_on(b, _evaluate(b, node), yes, no)
    for label, outcome in ((yes, True), (no, False)):
        with suppress(DeadEnd):
            value = b.arrive(label)
            probes.note_branch(b, node, outcome)
            b.goto(done, value)
    return b.arrive(done)


def _evaluate(b: Builder, node: ast.expr) -> Value:
    match node:
        case ast.Name():
            return read_name(b, node)
        case ast.Attribute():
            owner = b.evaluate(node.value)
            b.locate(node)
            return load_attribute(b, owner, node.attr)
        case ast.Constant():
            return constant(b, node.value)
        case ast.Call():
            return evaluate_call(b, node)
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return as_boolean(b, partial(_test, b, node))
        case ast.BoolOp():
            return _short_circuit(b, node)
        case ast.BinOp():
            left = b.evaluate(node.left)
            return binary(b, node.op, left, b.evaluate(node.right))
        case ast.UnaryOp(op=ast.Invert()):
            return invert(b, b.evaluate(node.operand))
        case ast.UnaryOp(op=ast.USub()):
            return minus(b, b.evaluate(node.operand))
        case ast.UnaryOp():
            return arithmetic(b, "add", number(0), b.evaluate(node.operand))
        case ast.IfExp():
            yes, no, done = Label(), Label(), Label()
            b.test(node.test, yes, no)
            b.arm(yes, lambda: b.evaluate(node.body), done)
            b.arm(no, lambda: b.evaluate(node.orelse), done)
            return b.arrive(done)
        case ast.NamedExpr():
            value = b.evaluate(node.value)
            b.assign(node.target, value)
            return value
        case ast.Tuple():
            return _tuple(b, node.elts, ())
        case ast.List() | ast.Set() | ast.Dict() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            return display(b, node)
        case ast.GeneratorExp():
            return generator_expression(b, node)
        case ast.Subscript():
            items = b.evaluate(node.value)
            if isinstance(items, Static) and isinstance(items.value, type):
                return items
            index = b.evaluate(node.slice)
            with b.setting(site=node):
                return subscript(b, items, index)
        case ast.Slice():
            bounds = (node.lower, node.upper, node.step)
            return Pack(tuple(b.evaluate(each) if each else NULL for each in bounds), "slice")
        case ast.JoinedStr():
            return joined(b, [b.evaluate(part) for part in node.values])
        case ast.FormattedValue():
            value = b.evaluate(node.value)
            return TEXT_OR_EMPTY if node.format_spec or node.conversion == ord("r") else value
        case ast.Lambda():
            return make_closure(b, node)
        case ast.Yield() if b.frame.at_yield:
            b.frame.at_yield(b.evaluate(node.value) if node.value else NULL)
            return NULL
        case ast.YieldFrom() if b.frame.at_yield:
            iterate(b, b.evaluate(node.value), (), b.frame.at_yield)
            return NULL
    b.locate(node)
    raise unsupported(node)


def _tuple(b: Builder, nodes: Sequence[ast.expr], first: tuple[Value, ...]) -> Value:
    for place, node in enumerate(nodes, 1):
        if isinstance(node, ast.Starred):
            rest = nodes[place:]
            return with_items(b, b.evaluate(node.value), lambda it: _tuple(b, rest, (*first, *it)))  # noqa: B023
        first += (b.evaluate(node),)
    return Pack(first)


def _short_circuit(b: Builder, node: ast.BoolOp) -> Value:
    done = Label()
    with suppress(DeadEnd):
        for operand in node.values[:-1]:
            onward = Label()
            targets = (onward, done) if isinstance(node.op, ast.And) else (done, onward)
            branch_on(b, b.evaluate(operand), *targets)
            b.arrive(forget_values(onward))
        b.goto(done, b.evaluate(node.values[-1]))
    return b.arrive(done)


def test(b: Builder, node: ast.expr, yes: Label, no: Label) -> None:
    """Go to one of the labels by the expression's truth."""
    true, false = (Label(), Label()) if node in b.frame.branches else (yes, no)
    variables = b.variables
    try:
        text = b.testing if b.frame.hidden else _text_of(node)
        with suppress(DeadEnd), b.setting(testing=text):
            _test(b, node, true, false)
    except Refusal as refusal:
        if b.frame.hidden or (b.doubtful and isinstance(refusal, Mismatch)):
            raise
        b.complain(refusal)
        b.block, b.variables = b.new_block(), variables
        b.branch(b.register(BOOL), true, false)
    if true is yes:
        return
    b.arm(true, lambda: probes.note_branch(b, node, True), yes)
    b.arm(false, lambda: probes.note_branch(b, node, False), no)


@lru_cache(maxsize=4096)
def _text_of(test: ast.expr) -> str:
    return "" if isinstance(test, ast.BoolOp) else f"`{ast.unparse(test)}`"


def _test(b: Builder, node: ast.expr, yes: Label, no: Label) -> None:
    match node:
        case ast.BoolOp():
            for operand in node.values[:-1]:
                onward = Label()
                b.test(operand, *((onward, no) if isinstance(node.op, ast.And) else (yes, onward)))
                b.arrive(onward)
            b.test(node.values[-1], yes, no)
        case ast.UnaryOp(op=ast.Not()):
            b.test(node.operand, no, yes)
        case ast.Compare():
            _test_chain(b, node, yes, no)
        case ast.Call(func=ast.Name(id="isinstance"), args=[tested, classes], keywords=[]):
            branch_on_class(b, b.evaluate(tested), b.evaluate(classes), yes, no)
        case _:
            value = _evaluate(b, node)
            if isinstance(value, BoundMethod) and value.function.__name__ == getattr(
                node, "attr", ""
            ):
                raise Refusal(f"{describe(value)} is not a condition", "Call it.")
            _test_value(b, value, yes, no)


def _test_value(b: Builder, value: Value, yes: Label, no: Label) -> None:
    if isinstance(value, (Var, Const)) and value.type == BOOL:
        b.branch(value, yes, no)
        return
    true, false = Label(), Label()
    branch_on(b, value, true, false)
    b.arm(forget_values(true), lambda: None, yes)
    b.arm(forget_values(false), lambda: None, no)


def _test_chain(b: Builder, node: ast.Compare, yes: Label, no: Label) -> None:
    left = b.evaluate(node.left)
    for operator, operand in zip(node.ops, node.comparators, strict=True):
        if isinstance(operator, (ast.In, ast.NotIn)) and isinstance(operand, (ast.List, ast.Set)):
            right = _tuple(b, operand.elts, ())
        else:
            right = b.evaluate(operand)
        onward = Label()
        b.locate(node)
        with suppress(DeadEnd), b.setting(site=node):
            compare(b, operator, left, right, onward, no)
        b.arrive(onward)
        left = right
    b.goto(yes)
