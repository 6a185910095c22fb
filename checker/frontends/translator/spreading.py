"""Evaluates the arguments of a call, with those that are spread by `*` and `**`."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from poolcheck.frontends.translator.attributes import call_method
from poolcheck.frontends.translator.boxes import opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.numbers import integer
from poolcheck.frontends.translator.roles import CELLS
from poolcheck.frontends.translator.scalars import each_kind, identical, if_none
from poolcheck.frontends.translator.text import known
from poolcheck.frontends.translator.values import (
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    is_iterator,
    is_tuple,
    number,
    operand_of,
)
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import Const, Operand, StepKind, Var
from poolcheck.ir.types import Kind
from poolcheck.language.standard import sequences
from poolcheck.language.standard.mappings import Dict

Enter: TypeAlias = Callable[[list[Value], dict[str, Value]], Value]

_MOST_SPREAD = 4


def with_arguments(b: Builder, node: ast.Call, enter: Enter) -> Value:
    """Pass `enter` the arguments, on a separate path for each shape that they can have."""
    pending: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]

    def go_on(first: int, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        for place, each in enumerate(pending[first:], first + 1):
            if isinstance(each, ast.Starred) or (isinstance(each, ast.keyword) and not each.arg):
                return spread(each, place, arguments, keywords)
            if isinstance(each, ast.keyword):
                keywords[str(each.arg)] = b.evaluate(_as_constant(each))
            else:
                arguments.append(b.evaluate(each))
        return enter(arguments, keywords)

    def spread(
        star: ast.Starred | ast.keyword, rest: int, given: list[Value], named: dict[str, Value]
    ) -> Value:
        value = b.evaluate(star.value)
        if isinstance(star, ast.Starred):
            return with_items(b, value, lambda items: go_on(rest, [*given, *items], dict(named)))
        return _with_keywords(b, value, lambda more: go_on(rest, list(given), named | more))

    return go_on(0, [], {})


def _as_constant(keyword: ast.keyword) -> ast.expr:
    """`Thread(args=[x])` needs no list."""
    if keyword.arg == "args" and isinstance(keyword.value, ast.List):
        return ast.copy_location(ast.Tuple(keyword.value.elts, ast.Load()), keyword.value)
    return keyword.value


def with_items(
    b: Builder,
    items: Value,
    use: Callable[[Sequence[Value]], Value | None],
    count: int | None = None,
) -> Value:
    """Pass `use` the items of a tuple or a list.

    With a `count`, any other length is a ValueError.
    """

    def of_content(content: Value) -> Value | None:
        if is_tuple(content):
            return use(content.items)
        kinds = content.type.kinds if isinstance(content, (Var, Const)) else ()
        if is_iterator(content) or any(
            not issubclass(b.heap.classes[it], sequences.Sequence) for it in kinds
        ):
            content = b.call(Static(list), content)
        if not isinstance(content, (Var, Const)) or content.type.scalar:
            raise Mismatch(
                f"type error: {describe(content)} cannot be unpacked", "Give a tuple or a list."
            )
        return if_none(b, content, lambda: b.throw(TypeError, "None cannot be unpacked"), of_list)

    def of_list(sequence: Operand) -> Value:
        done = Label()
        with b.one_step(StepKind.COPY, f"unpack {describe(sequence)}"), b.setting(quiet=True):
            length = integer(b, call_method(b, sequence, "__len__"))
            found: list[tuple[Label, int]] = []
            with suppress(DeadEnd):
                for each in range(_MOST_SPREAD + 1) if count is None else (count,):
                    this, other, loaded = Label(), Label(), Label()
                    b.branch(identical(b, length, number(each)), this, other)
                    b.arm(this, partial(_first_items, b, sequence, each), loaded)
                    found.append((loaded, each))
                    b.arrive(other)
                if count is None:
                    b.give_up(f"a list of more than {_MOST_SPREAD} items is spread")
                else:
                    b.throw(ValueError, f"it does not have {count} items to unpack")
        for loaded, _ in found:
            with suppress(DeadEnd), b.setting(doubtful=count is None):
                pack = b.arrive(loaded)
                assert isinstance(pack, Pack)
                outcome = b.attempt(partial(use, pack.items))
                b.goto(done, None if isinstance(outcome, Refusal) else outcome)
        return b.arrive(done)

    return opened(b, items, of_content)


def _first_items(b: Builder, sequence: Operand, count: int) -> Pack:
    return Pack(tuple(call_method(b, sequence, "__getitem__", number(n)) for n in range(count)))


def _with_keywords(b: Builder, named: Value, use: Callable[[dict[str, Value]], Value]) -> Value:
    def of_content(content: Value) -> Value:
        if isinstance(content, Pack) and content.tag == "keywords":
            return use(dict(zip(content.record, content.items, strict=True)))
        if not isinstance(content, (Var, Const)) or content.type.scalar:
            raise Mismatch(
                f"type error: {describe(content)} cannot be spread with **", "Give a dict."
            )
        return if_none(
            b,
            content,
            lambda: b.throw(TypeError, "None is no mapping"),
            lambda it: each_kind(b, it, of_dict),
        )

    def of_dict(mapping: Operand, kind: Kind) -> Value:
        """Its keys are among the texts that any such dict can have as keys."""
        if not issubclass(b.heap.classes[kind], Dict):
            raise Mismatch(f"type error: {kind.name} cannot be spread with **", "Give a dict.")
        keys = b.facts.cells(kind, CELLS).type.kinds
        names = [
            known(b, b.heap.boxes[it].example if it in b.heap.boxes else mapping) for it in keys
        ]

        def among(rest: list[str], found: dict[str, Value]) -> Value:
            if not rest:
                with b.setting(doubtful=bool(names)):
                    outcome = b.attempt(lambda: use(found))
                if isinstance(outcome, Refusal):
                    raise DeadEnd
                return outcome
            key = Static(rest[0])
            return b.either(
                operand_of(call_method(b, mapping, "__contains__", key), "tested"),
                lambda: among(
                    rest[1:], found | {rest[0]: call_method(b, mapping, "__getitem__", key)}
                ),
                lambda: among(rest[1:], found),
            )

        return among(names, {})

    return opened(b, named, of_content)
