"""Java's numbers, as ordinary Python holds them.

A boxed number, such as an Integer, is no object here, but a number of a type of its own.
"""

from typing import Any

from poolcheck.ir.types import INT_32, INTEGER_64, LONG, Scalar, Type
from poolcheck.language.intrinsics import Typed


class Int(Typed):
    type = INT_32


class Long(Typed):
    type = LONG


class Boxed(Typed):
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


def _boxed(name: str, **details: Any) -> type[Boxed]:
    return type(name, (Boxed,), {"type": Type(Scalar(name, numeric=False, **details))})


BOXES = {
    "Z": _boxed("Boolean", members={0: "false", 1: "true"}),
    "B": _boxed("Byte", bits=32),
    "C": _boxed("Character", bits=32),
    "S": _boxed("Short", bits=32),
    "I": _boxed("Integer", bits=32),
    "J": _boxed("Long", bits=64, dials=INTEGER_64.dials),
}
"""By the descriptor of the primitive type. Each has the simple name of its Java class."""
