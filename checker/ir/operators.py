"""What each operator of a `Compute` instruction means."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from poolcheck.ir.types import LARGEST_INT, Datum

OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda value, count: value << min(count, 64),
    "shr": operator.rshift,
    "eq": lambda left, right: int(left == right),
    "lt": lambda left, right: int(left < right),
    "with": lambda members, member: members | {member},
    "without": lambda members, member: members - {member},
    "has": lambda members, member: int(member in members),
    "size": len,
    # A front end may use "first" only where the result does not depend on which member it gets.
    # Otherwise symmetry reduction would be unsound.
    "first": lambda members: min(members, key=lambda member: member.order),
}


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _on_machine(name: str, bits: int, left: int, right: int) -> int:
    if name in ("quot", "rem"):
        quotient = _quotient(left, right)
        exact = quotient if name == "quot" else left - quotient * right
    elif name == "ushr":
        exact = left % (1 << bits) >> right % bits
    else:
        exact = OPERATORS[name](left, right % bits if name in ("shl", "shr") else right)
    half = 1 << bits - 1
    return (exact + half) % (2 * half) - half


MACHINE = {
    f"{name}{bits}": (name, bits)
    for name in ("add", "sub", "mul", "quot", "rem", "and", "or", "xor", "shl", "shr", "ushr")
    for bits in (32, 64)
}
"""The operators on two's complement integers, each with its operation and its width.

Results wrap around, "quot" rounds towards zero, and a shift's count is taken modulo the width.
"""
OPERATORS |= {name: partial(_on_machine, *parts) for name, parts in MACHINE.items()}

UNARY = frozenset({"size", "first"})
"""The operators that take one operand. All others take two."""

GROWING = frozenset({"add", "sub", "mul", "and", "or", "xor", "shl"})
"""The operators whose result can be beyond LARGEST_INT when their operands are not."""


def apply(name: str, *operands: Datum) -> Datum:
    """The operator's result. Raises OverflowError for a number beyond LARGEST_INT."""
    result: Datum = OPERATORS[name](*operands)
    if name in GROWING and isinstance(result, int) and abs(result) > LARGEST_INT:
        raise OverflowError(name)
    return result
