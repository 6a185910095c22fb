"""How a stand-in says which Java class or method it stands for.

A signature is written as `offer(Object,long,TimeUnit)`. A bare name covers all overloads.
"""

from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from poolcheck.language.core import primitive

F = TypeVar("F", bound=Callable[..., Any])


class Use(Enum):
    """What a method does to a collection. If not NONE, it is one step, and checked for races."""

    NONE = auto()
    READS = auto()
    CHANGES = auto()
    SCANS = auto()
    """As READS, except that a collection without a lock is read one item at a time."""


READS, CHANGES, SCANS = Use.READS, Use.CHANGES, Use.SCANS


class StandIn(NamedTuple):
    """A Python function in place of a Java method. It takes the receiver first, if there is one."""

    function: Any
    use: Use = Use.NONE


CLASSES: dict[str, type] = {}
FUNCTIONS: dict[str, dict[str, StandIn]] = defaultdict(dict)
"""By class and signature: single methods of classes that are otherwise read from bytecode."""


def _internal(name: str) -> str:
    return name.replace(".", "/")


def stands_for(*names: str) -> Callable[[F], F]:
    def declare(cls: F) -> F:
        assert isinstance(cls, type)
        CLASSES.update(dict.fromkeys(map(_internal, names), cls))
        return primitive(cls)

    return declare


def java(*signatures: str, use: Use = Use.NONE) -> Callable[[F], F]:
    """For a method of a stand-in. An override in Python needs no second declaration."""

    def declare(function: F) -> F:
        vars(function)["java"] = signatures, use
        return function

    return declare


def replaces(owner: str, *signatures: str) -> Callable[[F], F]:
    def declare(function: F) -> F:
        FUNCTIONS[_internal(owner)] |= dict.fromkeys(signatures, StandIn(function))
        return function

    return declare


def methods_of(cls: type, *, above: type = object) -> dict[str, StandIn]:
    """The Java methods that a stand-in has, other than through its base `above`."""
    return {
        signature: StandIn(getattr(cls, name), member.java[1])
        for base in reversed(cls.__mro__)
        if base not in above.__mro__
        for name, member in vars(base).items()
        if callable(member) and hasattr(member, "java")
        for signature in member.java[0]
    }
