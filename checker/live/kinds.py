"""Sorts values by what can change in them without a hook seeing it."""

import abc
import array
import collections
import enum
import types
import typing
import weakref
from collections.abc import Iterator
from typing import Any

from poolcheck.live.world import W

PLAIN, TUPLE, CONTAINER, FOREIGN = range(4)
"""Nothing can; what it holds can; it is a built-in container; its code is not controlled."""

CONTROLLED: set[str] = set()
"""The names of the modules that are rewritten, and of those that stand in for others."""

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
_CONTAINERS = (list, dict, set, collections.deque, bytearray, array.array)
_UNCHANGING = (
    *SCALARS, range, slice, frozenset, type, enum.Enum, BaseException, weakref.ref, super, property,
    types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.ModuleType,
    types.GenericAlias, types.UnionType, types.EllipsisType, types.NotImplementedType,
)  # fmt: skip
_STATELESS_BASES = (object, abc.ABC, typing.Generic, typing.Protocol, types.SimpleNamespace)
_STATELESS_MODULES = {
    "typing", "re", "decimal", "fractions", "datetime", "pathlib", "logging", "uuid",
    "collections.abc", "contextlib", "unittest.case", "_contextvars",
}  # fmt: skip
KINDS: dict[type, int] = {}


def kind_of(cls: type) -> int:
    kind = KINDS.get(cls)
    if kind is None:
        # A class that the program defines is defined afresh in each execution.
        kinds = W.scratch if cls.__module__ in CONTROLLED else KINDS
        if (kind := kinds.get(cls)) is None:
            kind = kinds[cls] = _classify(cls)
    return kind


def remember(cls: type) -> None:
    """For a controlled class that outlasts executions."""
    KINDS[cls] = _classify(cls)


def _classify(cls: type) -> int:
    if issubclass(cls, _CONTAINERS):
        return CONTAINER
    if issubclass(cls, tuple):
        return TUPLE
    if issubclass(cls, _UNCHANGING):
        return PLAIN
    others = [it for it in cls.__mro__ if it.__module__ not in CONTROLLED]
    stateless = (it in _STATELESS_BASES or is_stateless(it.__module__) for it in others)
    return PLAIN if all(stateless) else FOREIGN


def is_stateless(module: str) -> bool:
    return module in _STATELESS_MODULES or module.partition(".")[0] in _STATELESS_MODULES


def sources_of(thing: object) -> tuple[Any, ...]:
    """The containers that an iterator or a view looks at."""
    found: tuple[Any, ...] = W.scratch.get(("sources", id(thing)), (None,))
    return found[1:]


def note_sources(thing: object, sources: list[Any]) -> None:
    W.scratch["sources", id(thing)] = thing, *sources


def inner(thing: Any) -> Iterator[Any]:
    """What a built-in container or a tuple holds, without running any of the program's code."""
    if isinstance(thing, dict):
        return iter([*dict.values(thing)])
    base = next((it for it in (list, tuple, set, collections.deque) if isinstance(thing, it)), None)
    return iter([*base.__iter__(thing)] if base else ())
