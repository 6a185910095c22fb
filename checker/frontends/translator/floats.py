"""Floats, which a model keeps as whole millionths. Some of them are instants; see `ir.instants`."""

import operator
from fractions import Fraction

from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.scalars import compute, identical, negate
from poolcheck.frontends.translator.values import (
    FALSE,
    TRUE,
    Refusal,
    Static,
    number,
    operand_of,
)
from poolcheck.ir.instants import FORGOTTEN, INFINITY, LATEST, LONGEST, SECOND, WALL
from poolcheck.ir.ops import Const, Operand, Var
from poolcheck.ir.types import BOOL, FLOAT, INT
from poolcheck.language.clock import Clock

_ROUNDED, _DOUBT = "floats are rounded", 20
_EXACT = {"mul": operator.mul, "div": operator.truediv}


def is_float(operand: Operand) -> bool:
    return operand.type.scalar is FLOAT.scalar


def as_float(b: Builder, operand: Operand) -> Operand:
    if is_float(operand):
        return operand
    if _is_checked(b):
        too_long = _exceeds(b, operand, LONGEST // SECOND)
        b.when(too_long, lambda: b.give_up("a number is too large for a time; use math.inf"))
    return compute(b, "mul", FLOAT, operand, number(SECOND))


def truncated(b: Builder, operand: Operand) -> Operand:
    """`int` of a float."""
    if b.facts.time.has_infinity():
        b.when(
            _exceeds(b, operand, INFINITY // 2), lambda: b.throw(OverflowError, "it is infinite")
        )
    _expect_quantity(b, operand)
    _expect_clear(
        b,
        compute(
            b,
            "sub",
            FLOAT,
            compute(
                b,
                "mod",
                FLOAT,
                compute(b, "add", FLOAT, operand, number(SECOND // 2)),
                number(SECOND),
            ),
            number(SECOND // 2),
        ),
    )
    is_negative = compute(b, "lt", BOOL, operand, number(0))
    raised = compute(b, "mul", FLOAT, is_negative, number(SECOND - 1))
    return compute(b, "floordiv", INT, compute(b, "add", FLOAT, operand, raised), number(SECOND))


def compare_floats(b: Builder, relation: str, first: Operand, second: Operand) -> Operand:
    """`relation` is "lt" or "eq". Either number may be an int."""
    left, right = as_float(b, first), as_float(b, second)
    _note_spans(b, left, right)
    _expect_clear(b, compute(b, "sub", FLOAT, left, right))
    if _is_checked(b) and not (isinstance(left, Const) and isinstance(right, Const)):
        with b.setting(quiet=True, instant=True):
            b.call(Static(Clock.check_comparison), b.facts.time.clock(), left, right)
        if b.claim:
            b.variables[b.claim] = TRUE
    return compute(b, relation, BOOL, left, right)


def float_arithmetic(b: Builder, name: str, first: Operand, second: Operand) -> Operand:
    """`name` is an operator of the IR, or "div". The divisor is known not to be 0."""
    if name in ("add", "sub"):
        return _sum(b, name, as_float(b, first), as_float(b, second))
    if name not in ("mul", "div", "floordiv", "mod"):
        raise Refusal("type error: a float has no bits", "Convert it with int().")
    if name in _EXACT and isinstance(first, Const) and isinstance(second, Const):
        exact = _EXACT[name](*(Fraction(str(it.value)) / _scale(it) for it in (first, second)))
        if (exact * SECOND).denominator > 1:
            b.facts.collect(_ROUNDED)
        is_infinite = first.value == INFINITY or abs(exact) * SECOND > INFINITY
        return Const(
            (1 if exact > 0 else -1) * INFINITY if is_infinite else round(exact * SECOND), FLOAT
        )
    for each in (first, second):
        _expect_quantity(b, each)
    if name in ("mod", "floordiv"):
        _expect_clear(b, compute(b, "mod", FLOAT, as_float(b, first), as_float(b, second)))
        _expect_clear(
            b, compute(b, "mod", FLOAT, negated(b, as_float(b, first)), as_float(b, second))
        )
    elif name == "div" or is_float(first) == is_float(second):
        b.facts.collect(_ROUNDED)
    if not _is_in_clock(b):
        factors = [
            Fraction(str(it.value)) / _scale(it)
            for it in (first, second)
            if isinstance(it, Const) and it.value
        ]
        b.facts.time.note_scaling(*(abs(it if name == "div" else 1 / it) for it in factors))
    if name == "mod":
        return compute(b, name, FLOAT, as_float(b, first), as_float(b, second))
    if name == "floordiv":
        return as_float(b, compute(b, name, INT, as_float(b, first), as_float(b, second)))
    if name == "mul":
        product = compute(b, "mul", FLOAT, first, second)
        return compute(
            b, "floordiv", FLOAT, product, number(_scale(first) * _scale(second) // SECOND)
        )
    scaled = compute(b, "mul", FLOAT, first, number(SECOND * _scale(second) // _scale(first)))
    return compute(b, "floordiv", FLOAT, scaled, second)


def _scale(operand: Operand) -> int:
    return SECOND if is_float(operand) else 1


def _sum(b: Builder, name: str, left: Operand, right: Operand) -> Operand:
    _note_spans(b, left, right)
    total = compute(b, name, FLOAT, left, right)
    if _is_in_clock(b):
        return total
    if b.facts.time.has_infinity():
        cancel = compute(
            b, "and", BOOL, _exceeds(b, left, INFINITY // 2), identical(b, total, number(0))
        )
        b.when(cancel, lambda: b.give_up("infinity is subtracted from infinity"))
        total = _saturated(b, total)
    if _is_checked(b):
        # No clock's instants lie between those of the two, or after them.
        is_between = compute(
            b,
            "and",
            BOOL,
            _is_below(b, LATEST, total),
            negate(b, _is_below(b, WALL.earliest, total)),
        )
        is_after = compute(
            b,
            "and",
            BOOL,
            _is_below(b, WALL.latest, total),
            negate(b, _is_below(b, INFINITY - 1, total)),
        )
        is_sum = compute(b, "or", BOOL, is_between, is_after) if name == "add" else FALSE
        b.when(is_sum, lambda: b.give_up("two readings of the clock are added"))
        if name == "add" and isinstance(left, Var) and isinstance(right, Var):
            b.facts.time.note_scaling(Fraction(1, 2))
    return total


def _is_below(b: Builder, constant: int, operand: Operand) -> Operand:
    return compute(b, "lt", BOOL, number(constant), operand)


def _saturated(b: Builder, total: Operand) -> Operand:
    def infinite() -> Operand:
        is_negative = compute(b, "lt", BOOL, total, number(0))
        either = b.either(
            is_negative, lambda: Const(-INFINITY, FLOAT), lambda: Const(INFINITY, FLOAT)
        )
        return operand_of(either, "added")

    return operand_of(b.either(_exceeds(b, total, INFINITY // 2), infinite, lambda: total), "added")


def _expect_clear(b: Builder, difference: Operand) -> None:
    """Give up if rounding to millionths may be all that keeps the difference from 0."""
    if b.facts.collected(_ROUNDED) and not (_is_in_clock(b) or b.facts.time.is_read()):
        is_unclear = negate(
            b,
            compute(
                b, "or", BOOL, _exceeds(b, difference, _DOUBT), identical(b, difference, number(0))
            ),
        )
        b.when(is_unclear, lambda: b.give_up("a result depends on how floats are rounded"))


def _expect_quantity(b: Builder, operand: Operand) -> None:
    """The clock's readings are not absolute, so only sums and differences make sense."""
    if is_float(operand) and _is_checked(b):
        cause = "a reading of the clock, or a very long time, is multiplied, divided or rounded"
        b.when(_exceeds(b, operand, FORGOTTEN // 2), lambda: b.give_up(cause))


def negated(b: Builder, operand: Operand) -> Operand:
    if not isinstance(operand, Const):
        _expect_quantity(b, operand)
    return compute(b, "sub", FLOAT, number(0), operand)


def _exceeds(b: Builder, operand: Operand, most: int) -> Operand:
    above = compute(b, "lt", BOOL, number(most), operand)
    return compute(b, "or", BOOL, above, compute(b, "lt", BOOL, operand, number(-most)))


def _note_spans(b: Builder, left: Operand, right: Operand) -> None:
    constants = [it.value for it in (left, right) if isinstance(it, Const)]
    if len(constants) == 1 and isinstance(constants[0], int) and not _is_in_clock(b):
        b.facts.time.note_span(abs(constants[0]))


def _is_in_clock(b: Builder) -> bool:
    return bool(b.frames) and b.frame.function.__module__ == Clock.__module__


def _is_checked(b: Builder) -> bool:
    return not _is_in_clock(b) and b.facts.time.is_read()
