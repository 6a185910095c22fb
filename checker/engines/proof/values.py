"""How the prover holds values. All are integers, or tuples of them, so that states sort and hash.

A reference has its kind's number in its low bits. Above them is the number of a record if the
object was made at run time, which makes the reference positive, or else minus one minus its slot.
"""

from typing import Any, TypeAlias

from poolcheck.ir.position import Position
from poolcheck.ir.types import Datum, Ref

NONE = -(2**63)
KIND_BITS = 12
KIND_MASK = (1 << KIND_BITS) - 1

NO_COLUMN = -1
SetValue: TypeAlias = tuple[int, frozenset[int], frozenset[int]]
"""A column, the members besides those that have that column's bit, and the exceptions to that.

A set's members that are made at run time record their own membership, as one bit for each set.
So a set can have any number of members that the step at hand has never loaded.
"""
NOBODY: frozenset[int] = frozenset()
EMPTY: SetValue = (NO_COLUMN, NOBODY, NOBODY)

Record: TypeAlias = list[Any]
"""The variables of one object with its parts, or of all objects of the initial state."""
FAMILY, MEMBERSHIPS, CALLS = range(3)
"""The first indexes of a record: its kind's number, its bits, and its calls in flight."""


class Obstacle(Exception):
    """The method does not apply. `cause` is a clause that says why."""

    def __init__(self, position: Position | None, cause: str, *, needs_unwinding: bool = False):
        super().__init__(cause)
        self.position, self.cause, self.needs_unwinding = position, cause, needs_unwinding


def encoded(datum: Datum) -> int | SetValue:
    if isinstance(datum, frozenset):
        return NO_COLUMN, frozenset(map(reference_to, datum)), NOBODY
    return reference_to(datum) if isinstance(datum, Ref) else NONE if datum is None else int(datum)


def reference_to(ref: Ref) -> int:
    """For an object made at run time, its slot is taken to be the number of its record."""
    return (ref.slot if ref.kind.dynamic else -1 - ref.slot) << KIND_BITS | ref.kind.number
