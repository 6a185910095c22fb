"""Computing with operands and branching on them, folded where they are constants."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.values import (
    FALSE,
    TRUE,
    Refusal,
    Value,
    number,
)
from poolcheck.ir import operators, ops
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import BOOL, BOOLEAN, NONE, Kind, Type


def compute(b: Builder, operator: str, result: Type, *operands: Operand) -> Operand:
    constants = [each.value for each in operands if isinstance(each, Const)]
    if len(constants) == len(operands) and operator != "first":
        with suppress(OverflowError):
            return Const(operators.apply(operator, *constants), result)
    target = b.register(result)
    b.emit(ops.Compute(target, operator, operands))
    return target


def negate(b: Builder, condition: Operand) -> Operand:
    return compute(b, "eq", BOOL, condition, FALSE)


def identical(b: Builder, left: Operand, right: Operand) -> Operand:
    first, second = left.type, right.type
    if isinstance(left, Var) and isinstance(right, Var) and left.number == right.number:
        return TRUE
    if isinstance(left, Var) and left.number in b.nonzero and right == number(0):
        return FALSE
    if isinstance(right, Const) and first.scalar is BOOLEAN and right.value not in (0, 1, None):
        return FALSE
    overlap = (
        (first.optional and second.optional)
        or (first.scalar and second.scalar)
        or set(first.kinds) & set(second.kinds)
    )
    return compute(b, "eq", BOOL, left, right) if overlap else FALSE


def if_none(
    b: Builder,
    operand: Operand,
    missing: Callable[[], Value | None],
    present: Callable[[Operand], Value | None],
) -> Value:
    """Branch on whether the operand is None. `present` gets it with a type that excludes None."""
    if not operand.type.optional:
        return present(operand) or NULL

    def without_value() -> Value | None:
        b.narrow(operand, NONE)
        return missing()

    return b.either(
        TRUE if operand.type == NONE else identical(b, operand, NULL),
        without_value,
        lambda: present(b.narrow(operand, operand.type.required())),
    )


def each_kind(b: Builder, operand: Operand, body: Callable[[Operand, Kind], Value | None]) -> Value:
    """Branch on the kind of a reference that is not None, translating the body once for each."""
    kinds = operand.type.kinds
    if len(kinds) == 1:
        return body(operand, kinds[0]) or NULL
    refusals: list[Refusal] = []

    def of_one(instance: Operand) -> Value:
        outcome = b.attempt(lambda: body(instance, instance.type.kinds[0]))
        if isinstance(outcome, Refusal):
            refusals.append(outcome)
            if len(refusals) == len(kinds):
                raise refusals[0]
            raise DeadEnd
        return outcome

    return each_group(b, operand, [(kind,) for kind in kinds], of_one)


def each_group(
    b: Builder, operand: Operand, groups: list[tuple[Kind, ...]], body: Callable[[Operand], Value]
) -> Value:
    """Branch on which group has the kind of the reference, and narrow its type to that group."""
    done = Label()
    for group in groups:
        this, other = Label(), Label()
        matches: Operand = TRUE
        for kind in group if group is not groups[-1] else ():
            b.emit(ops.IsKind(is_kind := b.register(BOOL), operand, kind))
            matches = is_kind if matches is TRUE else compute(b, "or", BOOL, matches, is_kind)
        b.branch(matches, this, other)
        with suppress(DeadEnd):
            b.arrive(this)
            b.goto(done, body(b.narrow(operand, Type(kinds=group))))
        with suppress(DeadEnd):
            b.arrive(other)
    return b.arrive(done)


def select(b: Builder, key: Operand, cases: Sequence[tuple[int, Value]]) -> Value:
    """The value of the case whose number equals the key. The key must equal one of them."""
    done = Label()
    with suppress(DeadEnd):
        for code, value in cases[:-1]:
            this, other = Label(), Label()
            b.branch(identical(b, key, number(code)), this, other)
            with suppress(DeadEnd):
                b.arrive(this)
                b.goto(done, value)
            b.arrive(other)
        b.goto(done, cases[-1][1])
    return b.arrive(done)
