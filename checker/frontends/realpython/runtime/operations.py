"""The hooks for subscripts, operators and `with`, which are C code if their operands are."""

import operator
from collections import defaultdict
from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any, TypeVar

from poolcheck.frontends.realpython.protocol import Label
from poolcheck.frontends.realpython.rewriting.expressions import OPERATORS
from poolcheck.frontends.realpython.runtime import (
    c_finalizers,
    kinds,
    native,
    pauses,
    places,
    variables,
)
from poolcheck.frontends.realpython.runtime.execution import EXECUTION
from poolcheck.frontends.realpython.runtime.iteration import look, survey_of
from poolcheck.frontends.realpython.runtime.kinds import SCALARS, kind_of
from poolcheck.frontends.realpython.runtime.places import ATTRIBUTES, ITEMS, SURFACE, Survey

T = TypeVar("T")

_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    **{
        spelling: function
        for name in OPERATORS.values()
        for spelling in (name, f"i{name}")
        if (function := getattr(operator, f"__{spelling}__", None))
    },
    "in": operator.contains,
}
_ORDERING = frozenset({"lt", "le", "gt", "ge"})
_COMPARING = _ORDERING | {"eq", "ne", "in", "mod", "imod"}
_TESTED_IN_C = (kinds.VALUE, kinds.CONTAINER, kinds.VIEW, kinds.NATIVE)
_IN_PLACE = frozenset(name for name in _FUNCTIONS if name[0] == "i" and name != "in")


def created(new: T) -> T:
    if EXECUTION.shared:
        places.forget(new)
    return new


def tested(thing: T, site: Label) -> T:
    """Also for the operand of `-x` or `+x`, which rounds a Decimal."""
    if EXECUTION.shared and type(thing) not in SCALARS and kind_of(thing) in _TESTED_IN_C:
        look(thing, site)
    return thing


def compared(thing: T, site: Label) -> T:
    if EXECUTION.shared and kind_of(thing) not in (kinds.ITERATOR, kinds.GENERATOR):
        look(thing, site, ITEMS, "reads")
    return thing


_MATCHED: dict[tuple[object, Label], Survey] = {}
"""By thread and `match` statement: what its patterns can read."""


def matched(thing: T, site: Label) -> T:
    if EXECUTION.shared and EXECUTION.active:
        find = partial(survey_of, (thing,), ATTRIBUTES)
        _MATCHED[EXECUTION.me, site] = native.touch(site, find, "matches", thing)
    return thing


def guard_failed(site: Label) -> None:
    """The next case reads the subject again."""
    if found := _MATCHED.get((EXECUTION.me, site)):
        native.touch(site + 1, lambda: found, "matches", None)


def operate(name: str, left: Any, right: Any, site: Label) -> Any:
    """C code is called with no Python frame in between, which `native.called_back` relies on."""
    execution = EXECUTION
    if name == "not in":
        return not operate("in", left, right, site)
    if name in _ORDERING and pauses.READINGS:
        pauses.note_comparison(left, right)
    operands = (right, left) if name == "in" else (left, right)
    if not execution.shared or (type(left) in SCALARS and type(right) in SCALARS):
        return _FUNCTIONS[name](*operands)
    if not execution.active:
        return _FUNCTIONS[name](*operands)
    changes = name in _IN_PLACE and kind_of(left) in (kinds.CONTAINER, kinds.NATIVE)
    execution.me.effects += changes
    fills_in = name == "mod" and issubclass(type(right), defaultdict)

    def find() -> Survey:
        found = Survey()
        if changes or fills_in:
            found.write(left if changes else right)
        by_key = name == "in" and isinstance(right, (dict, set, frozenset))
        found.read((left, right), ITEMS if name in _COMPARING and not by_key else SURFACE)
        return found

    subject = left if kind_of(left) >= kinds.CONTAINER else right
    found = native.touch(site, find, "updates" if changes else "reads", subject)
    return native.run(site, found, _FUNCTIONS[name], operands)


class _Chained:
    """Stands for an operand of a comparison such as `a < b < c`."""

    __slots__ = ("_site", "_value")

    def __init__(self, value: Any, site: Label) -> None:
        self._value, self._site = value, site

    def _compare(self, name: str, other: Any) -> Any:
        other = other if type(other) is _Chained else _Chained(other, 0)
        left, right = (other, self) if name == "in" else (self, other)
        return operate(name, left._value, right._value, self._site or other._site)

    __lt__, __le__, __gt__, __ge__, __eq__, __ne__, __contains__ = map(
        partial(partialmethod, _compare), ("lt", "le", "gt", "ge", "eq", "ne", "in")
    )


def chained(operand: Any, site: Label) -> Any:
    return _Chained(operand, site) if EXECUTION.shared else operand


class _Formatted:
    """Stands for a container in an f-string, since formatting its items may run Python code."""

    __slots__ = ("_site", "_value")

    def __init__(self, value: Any, site: Label) -> None:
        self._value, self._site = value, site

    def _format(self, function: Callable[..., str], *specification: str) -> Any:
        value, site = self._value, self._site
        found = native.touch(site, partial(survey_of, (value,), ITEMS), "reads", value)
        return native.run(site, found, function, (value, *specification))

    __format__, __str__, __repr__ = map(partial(partialmethod, _format), (format, str, repr))


def formatted(thing: Any, site: Label) -> Any:
    if EXECUTION.shared and EXECUTION.active and kinds.TUPLE <= kind_of(thing) <= kinds.VIEW:
        return _Formatted(thing, site)
    return compared(thing, site)


def _changing(thing: object) -> Survey:
    found = Survey()
    found.write(thing)
    return found


class _Items:
    """Stands for a container in one subscript, so that the access comes after the key's."""

    __slots__ = ("_container", "_site")

    def __init__(self, container: Any, site: Label) -> None:
        self._container, self._site = container, site

    def __getitem__(self, key: Any) -> Any:
        container, site = self._container, self._site
        if type(key) is str and (owner := places.owner_of(container)) is not None:
            variables.read(owner, key, site)
            return container[key]
        # A defaultdict fills in a missing key, and whether it is missing may depend on the order.
        inserts = isinstance(container, defaultdict)
        find = partial(_changing, container) if inserts else partial(survey_of, (container,), 0)
        found = native.touch(site, find, "reads an item of", container)
        return native.run(site, found, operator.getitem, (container, key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is slice:
            look(value, self._site + 1, title="reads")
        self._change(operator.setitem, "sets an item of", key, value)

    def __delitem__(self, key: Any) -> None:
        self._change(operator.delitem, "deletes an item of", key)

    def _change(self, function: Callable[..., None], title: str, key: Any, *value: Any) -> None:
        container, site = self._container, self._site
        EXECUTION.me.effects += 1
        if type(key) is str and (owner := places.owner_of(container)) is not None:
            variables.write(owner, key, site)
            function(container, key, *value)
        else:
            found = native.touch(site, partial(_changing, container), title, container)
            native.run(site, found, function, (container, key, *value))


def indexed(container: Any, site: Label) -> Any:
    if EXECUTION.shared and EXECUTION.active and kind_of(container) >= kinds.CONTAINER:
        return _Items(container, site)
    return container


class _Operand:
    """The old value in `target += x`. Whatever the real operator is, it is written as `+=`."""

    __slots__ = ("_name", "_site", "_value")

    def __init__(self, value: Any, name: str, site: Label) -> None:
        self._value, self._name, self._site = value, name, site

    def __iadd__(self, other: Any) -> Any:
        return operate(self._name, self._value, other, self._site)


class UpdatedItem:
    __slots__ = ("_name", "_owner", "_site")

    def __init__(self, owner: Any, name: str, site: Label) -> None:
        self._owner, self._name, self._site = owner, name, site

    def __getitem__(self, key: Any) -> _Operand:
        return _Operand(indexed(self._owner, self._site)[key], self._name, self._site + 1)

    def __setitem__(self, key: Any, value: Any) -> None:
        indexed(self._owner, self._site + 2)[key] = value


class UpdatedAttribute(UpdatedItem):
    __slots__ = ()

    def __getitem__(self, key: Any) -> _Operand:
        value = getattr(variables.read(self._owner, key, self._site), key)
        return _Operand(value, self._name, self._site + 1)

    def __setitem__(self, key: Any, value: Any) -> None:
        setattr(variables.write(self._owner, key, self._site + 2), key, value)


class _Entered:
    """Stands for a file or the like in a `with` statement, since leaving that changes it."""

    __slots__ = ("_manager", "_site")

    def __init__(self, manager: Any, site: Label) -> None:
        self._manager, self._site = manager, site

    def __enter__(self) -> Any:
        return self._call("__enter__", self._site)

    def __exit__(self, *exception: object) -> Any:
        return self._call("__exit__", self._site + 1, *exception)

    def _call(self, name: str, site: Label, *arguments: object) -> Any:
        manager = self._manager
        if EXECUTION.shared and EXECUTION.active:
            native.touch(site, partial(_changing, manager), f"{name}()", manager)
            c_finalizers.note_call(manager, name)
        return getattr(type(manager), name)(manager, *arguments)


def entered(manager: Any, site: Label) -> Any:
    is_native = EXECUTION.active and kind_of(manager) >= kinds.FILE
    return _Entered(manager, site) if is_native and hasattr(type(manager), "__exit__") else manager
