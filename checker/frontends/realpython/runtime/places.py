"""Gives each variable and each object its place, without keeping any object of the program alive.

Places are filed by address. So that a new object does not inherit a dead one's, they are dropped
when the object dies if it takes a weak reference, and otherwise when a new one is created there.
"""

import sys
import weakref
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import (
    accumulate,
    chain,
    compress,
    dropwhile,
    filterfalse,
    groupby,
    starmap,
    takewhile,
    zip_longest,
)
from types import (
    BuiltinMethodType,
    CellType,
    GeneratorType,
    MethodType,
    MethodWrapperType,
    SimpleNamespace,
)
from typing import Any

from poolcheck.frontends.realpython.runtime import kinds
from poolcheck.frontends.realpython.runtime.atomic import PURE_MODULES
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, Place, address
from poolcheck.frontends.realpython.runtime.kinds import SCALARS, fields_of, kind_of, parts_of
from poolcheck.frontends.realpython.runtime.outcome import doubt_unless_alone

SURFACE, ITEMS, ATTRIBUTES = range(3)
"""How far an operation looks: at the object itself, into nested containers as comparing does, or
into other objects' attributes too as pickling does."""

_WHOLE = ""
"""The name of the place that stands for a container's contents."""

RECORDS: dict[int, dict[str, Any]] = {}
"""By an object's address: its places by name, and under None a weak reference or its type."""
IGNORED: dict[int, object] = {}
"""Objects whose races are known not to matter, such as the standard output and some caches."""
READ_BY_C: dict[int, object] = {}
"""The dictionaries that C code reads with no hook, such as a function's default arguments."""
ALIASES: dict[str, str] = {}
"""The names under which some class offers a slot that has another name."""
FILES, _CLASSES, _MODULES = Place(), object(), object()
_OWNERS: dict[int, Any] = {}
"""By the address of a `__dict__` that the program has asked for: a way to get its object."""
_OPENED_LOCALS: set[int] = set()
"""The thread-local objects whose `__dict__` it has asked for, and may have given to others."""
_VIEW_OF_A_CLASS = vars(type)["__dict__"].__get__
_DUCK_METHODS = ("write", "flush", "read", "readline", "readinto", "fileno", "close", "keys")
"""C code looks these up on whatever it is given."""


def ignore(thing: object) -> None:
    IGNORED[address(thing)] = thing


def is_ignored(thing: object) -> bool:
    return address(thing) in IGNORED


def place_of(thing: object, name: str = _WHOLE) -> Place:
    record: Any = RECORDS.get(key := address(thing))
    if record is None:
        record = RECORDS[key] = {}
        if type(thing).__weakrefoffset__:
            record[None] = weakref.ref(thing, partial(RECORDS.pop, key))
    place: Place | None = record.get(name)
    if place is None:
        place = record[name] = Place()
    return place


def forget(new: object) -> None:
    """Whatever is known by this object's address was about an earlier one."""
    RECORDS.pop(key := address(new), None)
    _OWNERS.pop(key, None)


def module_state(name: str) -> Place:
    """What a C module keeps for itself."""
    return place_of(_MODULES, name)


def variable(owner: Any, name: str) -> Place | None:
    """The place of an attribute. None if no other thread can reach it."""
    if kinds.is_proxy(owner):
        owner = kinds.behind_proxy(owner)
    elif type(owner) is MethodType:  # Its attributes are its function's.
        owner = owner.__func__
    kind = kind_of(owner)
    if kind == kinds.CLASS:
        return place_of(_CLASSES, name)
    if kind in (kinds.MODULE, kinds.SHARES_DICT):
        return place_of(object.__getattribute__(owner, "__dict__"), name)
    if type(owner) is CellType:
        return place_of(owner)
    if kind == kinds.PER_THREAD and address(owner) in _OPENED_LOCALS:
        if not hasattr(getattr(type(owner), name, 0), "__set__"):
            return place_of(owner.__dict__)
    is_constant = kind == kinds.VALUE and not type(owner).__dictoffset__
    # The slots of thread-local data are shared by all threads.
    is_own = kind == kinds.PER_THREAD and not hasattr(getattr(type(owner), name, 0), "__set__")
    return None if is_constant or is_own else place_of(owner, name)


def variables_read(owner: object, name: str) -> list[Place]:
    """An instance may get its attribute from its class."""
    found = [place] if (place := variable(owner, name)) else []
    if name in EXECUTION.knowledge.on_classes and kind_of(owner) != kinds.CLASS:
        found.append(place_of(_CLASSES, name))
    if type(owner) is GeneratorType:
        found.append(place_of(owner))
    elif kind_of(owner) >= kinds.FILE and name in _native_fields(type(owner)):
        found += [it for it in behind(owner) if it is not FILES]
    return found


def watch(name: str, owner: object = None) -> None:
    """Reads of this name matter from now on. Earlier ones were missed, so this run is repeated."""
    knowledge = EXECUTION.knowledge
    if name not in knowledge.watched:
        EXECUTION.learn("watched", name)
        knowledge.watched.add(name)
    if name not in knowledge.on_classes and kind_of(owner) == kinds.CLASS:
        EXECUTION.learn("on_classes", name)
        knowledge.on_classes.add(name)


def note_namespace(owner: Any) -> None:
    """The program is getting this object's `__dict__`, which is another way to its attributes."""
    kind = kind_of(owner)
    if kind in (kinds.VALUE, kinds.MODULE):
        return
    try:
        [namespace] = (
            parts_of(_VIEW_OF_A_CLASS(owner))
            if kind == kinds.CLASS
            else [object.__getattribute__(owner, "__dict__")]
        )
    except AttributeError:
        return
    if kind == kinds.PER_THREAD:
        _OPENED_LOCALS.add(address(owner))
    elif type(namespace) is dict:
        is_weak = type(owner).__weakrefoffset__
        key = address(namespace)
        _OWNERS[key] = weakref.ref(owner, partial(_OWNERS.pop, key)) if is_weak else lambda: owner


def owner_of(namespace: object) -> Any:
    """The object whose attributes this dictionary holds; for a module's, the dictionary itself."""
    if type(namespace) is not dict:
        return None
    if getter := _OWNERS.get(address(namespace)):
        return getter()
    return namespace if "__builtins__" in namespace else None


def behind(native: Any, *, changes: bool = False) -> list[Place]:
    """Its own place, and those of the files and buffers that it passes data to or from."""
    found, pending, seen = [], [native], set()
    for thing in pending:
        cls, kind = type(thing), kind_of(thing)
        if address(thing) in seen or address(thing) in IGNORED:
            continue
        seen.add(address(thing))
        if issubclass(cls, BuiltinMethodType):
            pending.append(thing.__self__)
        elif cls is memoryview:
            found.append(place_of(thing))
            with suppress(ValueError):  # It has been released.
                pending.append(thing.obj)
        elif kind == kinds.CONTAINER and (thing is native or _is_part(thing)):
            found.append(place_of(thing))
        elif kind >= kinds.FILE:
            found.append(place_of(thing))
            if kind == kinds.FILE or _may_use_files(cls):
                found.append(FILES)
            pending += [each for each in parts_of(thing) if type(each) not in SCALARS]
            if cls.__module__ == "decimal" and cls.__name__ == "Context":
                pending += thing.flags, thing.traps  # It hides these from the collector.
            for name in _native_fields(cls) if changes else ():
                watch(name)
    return found


def _is_part(container: object) -> bool:
    """As opposed to a module's globals, which a C object may refer to without using them."""
    return owner_of(container) is None


def _may_use_files(cls: type) -> bool:
    """As the connections and cursors of sqlite3 do, and memory maps."""
    module = next(base for base in cls.__mro__ if kinds.is_native(base)).__module__
    return module in sys.stdlib_module_names and module not in PURE_MODULES


_LOOKS_INTO_ITEMS = (
    map, filter, accumulate, chain, compress, dropwhile, filterfalse, groupby, starmap, takewhile,
)  # fmt: skip
_BOUND_IN_C = (BuiltinMethodType, MethodWrapperType)
_FACTORY_OF = vars(defaultdict)["default_factory"].__get__
_ARGUMENTS_OF = vars(BaseException)["args"].__get__


class Survey:
    """Collects the places that one operation of C code reads and writes."""

    __slots__ = ("_seen", "reads", "writes")

    def __init__(self) -> None:
        self.reads: list[Place] = []
        self.writes: list[Place] = []
        self._seen: set[int] = set()

    def write(self, thing: object) -> None:
        kind, key = kind_of(thing), address(thing)
        if key in IGNORED or kind in (kinds.VALUE, kinds.PER_THREAD, kinds.CLASS):
            return
        if key in READ_BY_C:
            doubt_unless_alone("a dictionary that C code reads is changed")
        if kinds.is_proxy(thing):
            self.write(kinds.behind_proxy(thing))
        elif type(thing) is memoryview:
            self.writes += behind(thing)
        elif kind in (kinds.ITERATOR, kinds.VIEW, kinds.TUPLE):
            self.read([thing], SURFACE)
        elif (owner := owner_of(thing) if kind == kinds.CONTAINER else None) is not None:
            self._write_attributes(owner, [*thing])  # type: ignore[misc]
        elif kind < kinds.TUPLE:
            self._write_attributes(thing, fields_of(thing))
        else:
            self._seen.add(key)
            self.writes += behind(thing, changes=True) if kind >= kinds.FILE else [place_of(thing)]
            if issubclass(type(thing), defaultdict):
                self._call_from_c(_FACTORY_OF(thing))

    def _call_from_c(self, function: Any) -> None:
        """If it is written in C too, no hook sees what it is bound to."""
        if type(function) is partial:
            self._call_from_c(function.func)
            bound = function.args
        else:
            bound = (function.__self__,) if issubclass(type(function), _BOUND_IN_C) else ()
        for thing in bound:
            if kind_of(thing) >= kinds.CONTAINER and address(thing) not in self._seen:
                self.write(thing)

    def read(self, things: Iterable[Any], depth: int) -> None:
        """An iterator among them is advanced, and so is written."""
        seen, pending = self._seen, [each for each in things if type(each) not in SCALARS]
        decimal = sys.modules.get("_decimal")
        for thing in pending:
            kind, key = kind_of(thing), address(thing)
            if decimal and issubclass(type(thing), decimal.Decimal):
                # Arithmetic reads the context's precision and sets its flags. Threads can share it.
                self.writes += behind(decimal.getcontext(), changes=True)
                self.reads += behind(decimal.DefaultContext)
            if kind == kinds.VALUE or key in seen or key in IGNORED:
                continue
            seen.add(key)
            if type(thing).__dictoffset__:
                for name in EXECUTION.knowledge.watched.intersection(_DUCK_METHODS):
                    self.reads += variables_read(thing, name)
            if kind >= kinds.ITERATOR:
                if kind >= kinds.FILE or kind == kinds.GENERATOR:
                    self._use_whole(thing, kind)
                    continue
                self.writes.append(place_of(thing))
                if isinstance(thing, _LOOKS_INTO_ITEMS):
                    depth = max(depth, ITEMS)
                elif isinstance(thing, (zip, zip_longest)):  # Their iterators are in a tuple.
                    inner = (it for part in parts_of(thing) if type(part) is tuple for it in part)
                    pending += [it for it in inner if kind_of(it) >= kinds.ITERATOR]
            elif type(thing) is memoryview:
                self.reads += behind(thing)
                continue
            elif kind == kinds.CONTAINER:
                self.reads.append(place_of(thing))
                if (owner := owner_of(thing)) is not None:
                    self._read_attributes(owner)
            elif kind < kinds.TUPLE:
                if depth and issubclass(type(thing), BaseException):
                    pending.append(_ARGUMENTS_OF(thing))
                    self.reads += (place_of(thing, it) for it in _native_fields(type(thing)))
                if depth == ATTRIBUTES or (depth and type(thing) is SimpleNamespace):
                    self._read_attributes(thing)
                    pending += fields_of(thing).values() if kind == kinds.PLAIN else ()
                continue
            if depth or kind >= kinds.VIEW:
                pending += [each for each in parts_of(thing) if type(each) not in SCALARS]

    def _use_whole(self, thing: object, kind: int) -> None:
        """Being given a generator, a file or a buffer may mean using it up, or writing to it."""
        is_standard = type(thing).__module__ in ("builtins", "_io", "_random")
        if kind != kinds.NATIVE or is_standard or hasattr(type(thing), "__next__"):
            self.write(thing)
        else:
            self.reads += behind(thing)

    def _read_attributes(self, owner: object) -> None:
        # A name that is not watched has never been written, so it cannot race.
        for name in EXECUTION.knowledge.watched:
            self.reads += variables_read(owner, name)

    def _write_attributes(self, owner: object, names: Iterable[Any]) -> None:
        names = [name for name in names if type(name) is str]
        for name in names:
            watch(name)
        for name in EXECUTION.knowledge.watched:
            if place := variable(owner, name):
                self.writes.append(place)


_NATIVE_FIELDS: dict[int, list[str]] = {}


def _native_fields(cls: type) -> list[str]:
    """The attributes that C code computes from an object's state, such as a file's `closed`."""
    if (found := _NATIVE_FIELDS.get(address(cls))) is None:
        members = (item for base in cls.__mro__[:-1] for item in vars(base).items())
        found = _NATIVE_FIELDS[address(cls)] = [
            name
            for name, member in members
            if type(member).__name__ in ("getset_descriptor", "member_descriptor")
            and not name.startswith("__")
        ]
    return found
