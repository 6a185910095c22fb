"""What the language's own library may ask of the translator. Models cannot use these.

As in `core`, the bodies run only where a model is ordinary Python.
"""

import builtins
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NoReturn, TypeVar

from poolcheck.ir.operators import OPERATORS
from poolcheck.ir.types import Scalar, Type
from poolcheck.language.core import only_in_threads

T = TypeVar("T")


class Foreign:
    """The base of another front end's own objects. The translator hands them on unexamined."""


class Typed(int):
    """The base of numbers that know their type in the IR, such as Java's `long`."""

    type: ClassVar[Type]
    classes: ClassVar[dict[Scalar | None, builtins.type[int]]] = {}

    def __init_subclass__(cls) -> None:
        if "type" in vars(cls):
            Typed.classes[cls.type.scalar] = cls


def cell(owner: Any, index: int, /, *, of_values: bool = False) -> Any:
    """Read an element of the owner's array, which grows as needed. A mapping has a second one."""
    return owner[index]


def set_cell(owner: Any, index: int, value: object, /, *, of_values: bool = False) -> None:
    """Write an element of the owner's array."""
    owner[index] = value


def clear_cell(owner: object, index: int, /, *, of_values: bool = False) -> None:
    """Reset an unused element of the owner's array, so that it does not make states differ."""
    only_in_threads("clear_cell")


def set_operation(operator: str, members: frozenset[Any], /, *member: object) -> Any:
    """Apply one of the IR's operators on sets: "with", "without", "has" or "size"."""
    return OPERATORS[operator](members, *member)


def any_member(members: frozenset[Any], /) -> Any:
    """Any member of a non-empty set: the search tries each."""
    only_in_threads("any_member")


def each_member(members: frozenset[T], /) -> Iterable[T]:
    """For a loop whose effect does not depend on the order, so that only one is tried."""
    return members


def any_below(count: int, /) -> int:
    """Any number from 0 to `count - 1`: the search tries each."""
    return 0 if count == 1 else only_in_threads("any_below")


def expect_member(owner: object, member: object, /) -> None:
    """Make the set a `ValueSet`, unless the member is an object that compares by identity."""


def expect_hashable(key: object, /) -> None:
    """Refuse a value that Python could not hash."""


def view(mapping: object, method: str, /) -> Any:
    """Something to loop over, whose items this method of the mapping gives by index."""
    only_in_threads("view")


def note(owner: object, feature: str, /) -> None:
    """Record, while translating, that some code uses this feature of such objects."""


def noted(owner: object, feature: str, /) -> bool:
    """Whether any code does. It lets a primitive skip the upkeep for a feature that is not used."""
    return True


def admits_none(queue: object, /) -> bool:
    """False if the queue's field is annotated with a type of items that excludes None."""
    return True


class Keywords(tuple[tuple[str, Any], ...]):
    """Keyword arguments that are kept for a later call."""


def frozen(arguments: Any, /) -> Any:
    """A list or dict of arguments, in a form that the translator knows to be constant."""
    return Keywords(arguments.items()) if isinstance(arguments, Mapping) else tuple(arguments)


def beyond(cause: str, /) -> NoReturn:
    """Give up on this run. Unless a violation is found, the verdict is `inconclusive`."""
    only_in_threads("beyond")


def idleness() -> int:
    """See `ir.ops.Idle`."""
    only_in_threads("idleness")
