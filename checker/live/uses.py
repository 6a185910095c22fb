"""The hooks for containers and uncontrolled objects: indexing, testing, comparing, iterating."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from poolcheck.live import accesses
from poolcheck.live.accesses import access, attribute, note, whole
from poolcheck.live.kinds import (
    CONTAINER,
    FOREIGN,
    KINDS,
    PLAIN,
    SCALARS,
    TUPLE,
    inner,
    kind_of,
    sources_of,
)
from poolcheck.live.knowledge import KNOWN, SITES, Site
from poolcheck.live.loops import Loop
from poolcheck.live.scheduler import step
from poolcheck.live.world import Place, W

T = TypeVar("T")
Touch = tuple[Place, bool, object]
"""A place, whether it is written, and its object."""


def touch(site: Site, written: Sequence[Any], read: Sequence[Any] = (), deep: bool = False) -> None:
    """One step that changes some objects and looks at others; if `deep`, at all that they hold."""
    if W.shared and (found := _touches(written, read, deep)):
        if len(found) == 1 and not deep:
            access(found[0][0], site, found[0][1])
        else:
            moment = W.me.moment
            if site.racy:
                step(None, True, site.number)
                found = _touches(written, read, deep)
            for place, writes, _ in found:
                note(place, site, writes, moment)
        if W.recorder:
            W.recorder.objects(found, site.verb)
    if written:
        W.me.effects += 1


def look(site: Site, container: object) -> None:
    """The commonest case of `touch`."""
    if W.recorder:
        touch(site, (), (container,))
    elif W.shared:
        access(whole(container), site, False)


def _touches(written: Sequence[Any], read: Sequence[Any], deep: bool) -> list[Touch]:
    found: list[Touch] = []
    pending, seen = list(read), set()
    for thing in written:
        found.append((whole(thing), True, thing))
        seen.add(id(thing))
        if type(thing) not in (list, dict, set):
            pending += sources_of(thing)
    for thing in pending:
        if type(thing) in SCALARS or id(thing) in seen:
            continue
        seen.add(id(thing))
        kind = kind_of(type(thing))
        if kind >= CONTAINER:
            found.append((whole(thing), False, thing))
            pending += sources_of(thing) if kind == FOREIGN else ()
        if deep and kind in (TUPLE, CONTAINER):
            pending += inner(thing)
        elif deep and _shows_its_fields(thing):
            fields = [name for name in vars(thing) if name in KNOWN.watched]
            found += [(attribute(thing, name), False, None) for name in fields]
            pending += vars(thing).values()
    return found


def _shows_its_fields(thing: object) -> bool:
    """Code that is not controlled compares, prints or copies these field by field."""
    cls = type(thing)
    return hasattr(thing, "__dict__") and (
        hasattr(cls, "__dataclass_fields__") or cls.__name__ == "SimpleNamespace"
    )


def tested(value: T, number: int) -> T:
    """Its truth or its length is about to be asked for."""
    if KINDS.get(type(value)) != PLAIN and kind_of(type(value)) >= CONTAINER:
        touch(SITES[number], (), (value,))
    return value


def entered(manager: T, number: int) -> T:
    return manager if KINDS.get(type(manager)) == PLAIN else consumed(manager, number)


def consumed(value: T, number: int) -> T:
    """It is about to be unpacked, entered, formatted or matched."""
    if type(value) not in SCALARS:
        kind, site = kind_of(type(value)), SITES[number]
        if kind == FOREIGN:
            touch(site, (value,))
        elif kind == CONTAINER or site.verb == "shows":
            touch(site, (), (value,), site.verb == "shows")
    return value


def operate(name: str, left: Any, right: Any, number: int) -> Any:
    if type(left) in SCALARS:
        if type(right) in SCALARS or name in ("eq", "ne"):
            return OPERATORS[name](left, right)
    elif name in _IN_PLACE and kind_of(type(left)) >= CONTAINER:
        touch(SITES[number], (left,), (right,))
        return OPERATORS[name](left, right)
    if name in ("in", "not in") and type(left) in SCALARS:
        if SITES[number].verb != "in a display":
            consumed(right, number)
    elif not (name in ("eq", "ne") and type(right) in SCALARS):
        touch(SITES[number], (), (left, right), name in _LOOKING_INSIDE)
    return OPERATORS[name](left, right)


_ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "matmul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lshift",
    "rshift",
    "or",
    "xor",
    "and",
]
_IN_PLACE = {f"i{name}" for name in _ARITHMETIC}
_LOOKING_INSIDE = {"eq", "ne", "lt", "le", "gt", "ge", "in", "not in", "mod"}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "in": lambda item, among: item in among,
    "not in": lambda item, among: item not in among,
}
OPERATORS |= {
    name: getattr(operator, f"__{name}__")
    for name in {*_ARITHMETIC, *_IN_PLACE, *_LOOKING_INSIDE} - set(OPERATORS)
}


def indexed(owner: Any, number: int) -> Any:
    """Its key is yet to be evaluated, so the access is left to a stand-in."""
    return _Indexed(owner, number) if kind_of(type(owner)) >= CONTAINER else owner


class _Indexed:
    __slots__ = ("number", "owner")

    def __init__(self, owner: Any, number: int) -> None:
        self.owner, self.number = owner, number

    def __getitem__(self, key: Any) -> Any:
        owner, site = self.owner, SITES[self.number]
        changes = isinstance(owner, defaultdict)
        touch(site, (owner,)) if changes else touch(site, (), (owner,))
        return owner[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        touch(SITES[self.number], (self.owner,), (value,) if type(key) is slice else ())
        self.owner[key] = value

    def __delitem__(self, key: Any) -> None:
        touch(SITES[self.number], (self.owner,))
        del self.owner[key]


class Augmented:
    """Stands for the owner of the target of `+=` or the like: a read, an operation, and a write."""

    __slots__ = ("_pc_parts",)

    def __init__(self, owner: Any, name: str, reading: int, operating: int, writing: int) -> None:
        _SET_PARTS(self, (owner, name, reading, operating, writing))

    def __getattribute__(self, attribute: str) -> Any:
        owner, name, reading, operating, _ = _GET_PARTS(self)
        return _Operand(getattr(accesses.read(owner, reading), attribute), name, operating)

    def __setattr__(self, attribute: str, value: Any) -> None:
        owner, *_, writing = _GET_PARTS(self)
        setattr(accesses.write(owner, writing), attribute, value)

    def __getitem__(self, key: Any) -> Any:
        owner, name, reading, operating, _ = _GET_PARTS(self)
        return _Operand(indexed(owner, reading)[key], name, operating)

    def __setitem__(self, key: Any, value: Any) -> None:
        owner, *_, writing = _GET_PARTS(self)
        indexed(owner, writing)[key] = value


_GET_PARTS, _SET_PARTS = (
    getattr(vars(Augmented)["_pc_parts"], it) for it in ("__get__", "__set__")
)


class _Operand:
    """Whatever the operator was, the rewritten statement uses `+=`."""

    def __init__(self, value: Any, name: str, number: int) -> None:
        self._parts = name, value, number

    def __iadd__(self, other: Any) -> Any:
        name, value, number = self._parts
        return operate(name, value, other, number)


def iterated(items: Iterable[T], number: int) -> Iterable[T]:
    kind = kind_of(type(items))
    if kind < CONTAINER:
        return items
    site = SITES[number]
    if type(items) in (list, set, dict):
        look(site, items)
        return _each(iter(items), site, items)
    touch(site, (), (items,))
    iterator = iter(items)
    if iterator is not items:
        return _each(iterator, site, items)
    return _each_of_iterator(iterator, site)


def delegated(items: Iterable[T], number: int) -> Iterable[T]:
    """For `yield from`, which has to reach a generator's `send` and `throw`."""
    return iterated(items, number) if kind_of(type(items)) == CONTAINER else consumed(items, number)


def _each(iterator: Iterator[T], site: Site, source: object) -> Iterator[T]:
    for item in iterator:
        yield item
        look(site, source) if type(source) in (list, set, dict) else touch(site, (), (source,))


def _each_of_iterator(iterator: Iterator[T], site: Site) -> Iterator[T]:
    """It may be endless, as `itertools.count()` is, and so be a polling loop."""
    with Loop(False) as loop:
        touch(site, (iterator,))
        for item in iterator:
            yield item
            if type(iterator).__name__ in ("count", "repeat", "cycle", "callable_iterator"):
                loop.again()
            touch(site, (iterator,))
