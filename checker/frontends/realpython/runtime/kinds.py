"""Sorts objects by where they keep their state, which decides what an operation on them touches."""

import array
import collections
import gc
import io
import re
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from poolcheck.frontends.realpython.runtime.atomic import UNCHANGING_TYPES
from poolcheck.frontends.realpython.runtime.execution import address

VALUE = 0
"""It never changes, and holds nothing that does."""
PLAIN = 1
"""Its state is in attributes, which hooks see one by one."""
MODULE, CLASS = 2, 3
PER_THREAD = 4
"""Thread-local data."""
SHARES_DICT = 5
"""Like PLAIN, but its `__dict__` has been assigned, and so may be another object's too."""
TUPLE = 6
"""It never changes, but its items may."""
CONTAINER = 7
VIEW = 8
"""It has no state, and reads the containers that it refers to."""
ITERATOR = 9
"""It has a position, and reads the containers or advances the iterators that it refers to."""
GENERATOR = 10
FILE = 11
NATIVE = 12
"""Any other object with state in C."""

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
PROXIES = (weakref.ProxyType, weakref.CallableProxyType)
_DICT_VIEWS = [type(getattr({}, name)()) for name in ("keys", "values", "items")]
_BY_BASE: list[tuple[int, tuple[type, ...]]] = [
    (MODULE, (types.ModuleType,)),
    (CLASS, (type,)),
    (TUPLE, (tuple, frozenset, slice)),
    (CONTAINER, (list, dict, set, collections.deque, bytearray, array.array)),
    (VIEW, (types.MappingProxyType, memoryview, re.Match, *_DICT_VIEWS, *PROXIES)),
    (GENERATOR, (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)),
    (NATIVE, (io.StringIO, io.BytesIO)),
    (PLAIN, (BaseException, types.SimpleNamespace, types.FunctionType)),
]  # fmt: skip

KINDS: dict[int, int] = {}
"""By the address of a class, since a metaclass may define `__hash__`."""
_kept: list[type] = []
PER_THREAD_BASES: list[type] = []
ON_NEW_CLASS: list[Callable[[type], None]] = []


def kind_of(thing: object) -> int:
    kind = KINDS.get(address(cls := type(thing)))
    return kind_of_class(cls) if kind is None else kind


def kind_of_class(cls: type) -> int:
    if (kind := KINDS.get(address(cls))) is None:
        _kept.append(cls)  # Or its address could become another class's.
        kind = KINDS[address(cls)] = _classify(cls)
        for examine in ON_NEW_CLASS:
            examine(cls)
    return kind


def is_classified(cls: type) -> bool:
    """Whether it is older than the snapshot, or one of its objects has been seen since."""
    return address(cls) in KINDS


def _classify(cls: type) -> int:
    lineage = type.mro(cls) if cls is type else cls.__mro__
    addresses = set(map(address, lineage))
    for kind, bases in ((PER_THREAD, PER_THREAD_BASES), *_BY_BASE):
        if not addresses.isdisjoint(map(address, bases)):
            return kind
    natives = [base for base in lineage if is_native(base) and base is not object]
    stateful = [it for it in natives if f"{it.__module__}.{it.__name__}" not in UNCHANGING_TYPES]
    if not stateful:
        return VALUE if is_native(cls) else PLAIN
    if any(base.__module__ == "_io" and base.__name__ == "_IOBase" for base in stateful):
        return FILE
    is_iterator = "__next__" in vars(stateful[0]) or stateful[0].__name__ == "_tee_dataobject"
    standard = stateful[0].__module__ in ("builtins", "itertools", "collections", "_collections")
    return ITERATOR if is_iterator and standard else NATIVE


def all_classes() -> list[type]:
    classes: list[type] = [object]
    for cls in classes:
        subclasses: list[type] = type.__subclasses__(cls)
        classes += [it for it in subclasses if it.__base__ is cls]
    return classes


_NATIVE: dict[int, tuple[bool, type]] = {}


def is_native(cls: type) -> bool:
    """Whether the class is written in C."""
    if (found := _NATIVE.get(address(cls))) is None:
        found = _NATIVE[address(cls)] = _is_native(cls), cls
    return found[0]


def _is_native(cls: type) -> bool:
    """A class that a `class` statement makes has no C functions of its own."""
    flags = cls.__flags__
    if not flags & _HEAP_TYPE or flags & _IMMUTABLE_TYPE:
        return True
    own = vars(cls).values()
    return (
        any(type(each) is types.MethodDescriptorType and each.__objclass__ is cls for each in own)
        or getattr(vars(cls).get("__new__"), "__self__", None) is cls
    )


def parts_of(thing: object) -> Iterable[Any]:
    """What a container, a view or an iterator refers to, found without running any of its code."""
    return [behind_proxy(thing)] if is_proxy(thing) else gc.get_referents(thing)


def is_proxy(thing: object) -> bool:
    return (cls := type(thing)) is PROXIES[0] or cls is PROXIES[1]


def behind_proxy(proxy: Any) -> Any:
    """None if it has died. A proxy gives its object away only through a bound method."""
    try:
        return getattr(proxy.__sizeof__, "__self__", None)
    except ReferenceError:
        return None


def fields_of(thing: object) -> dict[str, Any]:
    """An object's attributes, found without running any of its code."""
    found: dict[str, Any] = {}
    if kind_of(thing) in (VALUE, CLASS, PER_THREAD, VIEW):
        return found
    for base in type(thing).__mro__:
        for name, member in vars(base).items():
            is_dict = name == "__dict__" and type(member) is types.GetSetDescriptorType
            if is_dict or (type(member) is types.MemberDescriptorType and not is_native(base)):
                try:
                    value = member.__get__(thing)
                except AttributeError:
                    continue
                found |= value if is_dict else {name: value}
            elif name == "__dict__" and type(member) is types.MemberDescriptorType:
                found |= member.__get__(thing)
    return found


_FINALIZERS: dict[int, bool] = {}


def has_finalizer(cls: type) -> bool:
    """Whether the class has a `__del__` of the program's that is written in Python."""
    if (found := _FINALIZERS.get(address(cls))) is None:
        kind_of_class(cls)
        members = (vars(base).get("__del__") for base in cls.__mro__)
        found = _FINALIZERS[address(cls)] = any(
            type(it) is types.FunctionType and not hasattr(it, "switches") for it in members
        )
    return found
