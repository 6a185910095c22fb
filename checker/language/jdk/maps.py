"""Sets and maps. Those that hash give their members in any order."""

from enum import Enum, auto
from typing import Any, ClassVar

from poolcheck.language.core import atomic, guard, primitive
from poolcheck.language.intrinsics import note, noted
from poolcheck.language.jdk.declarations import CHANGES, READS, java, replaces, stands_for
from poolcheck.language.jdk.iterators import Collection, Container, Walk, Walks, elements
from poolcheck.language.jdk.lists import ArrayList
from poolcheck.language.jdk.objects import JavaArray, JavaObject
from poolcheck.language.jdk.runtime import jvm

_CONCURRENT_MAP = "java.util.concurrent.ConcurrentHashMap"
_SIZED = ("<init>()", "<init>(int)", "<init>(int,float)")


@stands_for("java.util.HashSet")
class HashSet(Collection):
    @java(*_SIZED)
    def initialize(self, *size: object) -> None:
        self._expect_room_for(size)
        self._members: set[Any] = set()

    @java("<init>(Collection)")
    def copy_of(self, other: object) -> None:
        self.initialize()
        self._version = None
        for item in elements(other):
            self.add(item)

    @java("size()", use=READS)
    def size(self) -> int:
        return len(self._members)

    @java("isEmpty()", use=READS)
    def is_empty(self) -> bool:
        return not self._members

    @java("contains(Object)", use=READS)
    def contains(self, item: object) -> bool:
        self._admit_key(item)
        return item in self._members

    @java("add(Object)", use=CHANGES)
    def add(self, item: object) -> bool:
        if self.contains(item):
            return False
        self._members.add(item)
        self._changed()
        return True

    @java("remove(Object)", use=CHANGES)
    def _discard(self, item: object) -> bool:
        if not self.contains(item):
            return False
        self._members.discard(item)
        self._changed()
        return True

    @java("clear()", use=CHANGES)
    def clear(self) -> None:
        self._members.clear()
        self._changed()

    def _keys(self) -> Any:
        return self._members

    def _listed(self) -> list[Any]:
        if len(self._members) > 1:
            jvm.needs_threads()
        return list(self._members)


class CountedLate:
    """A ConcurrentHashMap updates its count only after a change can be seen."""

    _is_lock_free = True
    _uncounted = 0

    def counted_late(self) -> Any:
        return self if noted(self, "counted") else None

    def change(self: Any, function: Any, *arguments: object) -> Any:
        with atomic():
            before = len(self._keys())
            result = function(*arguments)
            growth = len(self._keys()) - before
            self._uncounted += growth
        if growth:
            with atomic():
                self._uncounted -= growth
        return result

    def size(self: Any) -> int:
        note(self, "counted")
        return max(0, len(self._keys()) - int(self._uncounted))

    def is_empty(self) -> bool:
        return self.size() == 0


@primitive
class ConcurrentSet(CountedLate, HashSet):
    _label = "set"
    extends = "java.util.AbstractSet"
    implements = (f"{_CONCURRENT_MAP}$KeySetView",)

    _walks = Walks.WEAKLY_CONSISTENT
    _takes_null = False

    def __init__(self) -> None:
        self.initialize()

    @java("clear()")
    def clear(self) -> None:
        self._clear_in_steps()


@replaces(_CONCURRENT_MAP, "newKeySet")
def new_key_set(*size: object) -> Any:
    return ConcurrentSet()


@stands_for("java.util.LinkedHashSet")
class LinkedHashSet(ArrayList):
    @java(*_SIZED)
    def initialize(self, *size: object) -> None:
        self._expect_room_for(size)
        self._items = []

    def contains(self, item: object) -> bool:
        self._admit_key(item)
        return super().contains(item)

    def add(self, item: object) -> bool:
        return not self.contains(item) and super().add(item)

    def iterator(self) -> Any:
        return Walk(self, self._current_version())

    @java("addFirst", "addLast")
    def move(self, item: object) -> None:
        jvm.refuse("addFirst and addLast of a LinkedHashSet")


@stands_for("java.util.concurrent.CopyOnWriteArraySet")
class CopyOnWriteArraySet(LinkedHashSet):
    inherits = ("forEach", "containsAll", "equals", "hashCode")
    _walks = Walks.SNAPSHOT

    def contains(self, item: object) -> bool:
        return self.index_of(item) >= 0


class Part(Enum):
    KEY = auto()
    VALUE = auto()
    ENTRY = auto()


@stands_for("java.util.HashMap")
class HashMap(Container):
    inherits: ClassVar[tuple[str, ...]] = ("forEach", "putAll", "replaceAll", "equals", "hashCode")
    _is_ordered = False

    @java(*_SIZED, "<init>(int,float,int)")
    def initialize(self, *size: object) -> None:
        self._expect_room_for(size)
        self._entries: dict[Any, Any] = {}

    @java("<init>(Map)")
    def copy_of(self, other: object) -> None:
        self.initialize()
        self._version = None
        for entry in elements(jvm.invoke(other, "entrySet()")):
            self.put(jvm.invoke(entry, "getKey()"), jvm.invoke(entry, "getValue()"))

    @java("size()", "mappingCount()", use=READS)
    def size(self) -> int:
        return len(self._entries)

    @java("isEmpty()", use=READS)
    def is_empty(self) -> bool:
        return not self._entries

    @java("containsKey(Object)", use=READS)
    def contains(self, key: object) -> bool:
        self._admit_key(key)
        return key in self._entries

    @java("containsValue(Object)", use=READS)
    def contains_value(self, value: object) -> bool:
        return any(value == each for each in self._entries.values())

    @java("get(Object)", "getOrDefault(Object,Object)", use=READS)
    def get(self, key: object, default: object = None) -> Any:
        return self._entries[key] if self.contains(key) else default

    @java("put(Object,Object)", use=CHANGES)
    def put(self, key: object, value: object) -> Any:
        self._admit(value)
        self._await_turn(key)
        if not self.contains(key):
            self._changed()
        old, self._entries[key] = self.get(key), value
        return old

    @java("putIfAbsent(Object,Object)", use=CHANGES)
    def put_if_absent(self, key: object, value: object) -> Any:
        self._admit(value)
        return self.put(key, value) if (old := self.get(key)) is None else old

    @java("replace(Object,Object)", use=CHANGES)
    def replace(self, key: object, value: object) -> Any:
        return self.put(key, value) if self.contains(key) else None

    @java("replace(Object,Object,Object)", use=CHANGES)
    def replace_if_equal(self, key: object, expected: object, value: object) -> bool:
        if is_equal := self._maps(key, expected):
            self.put(key, value)
        return is_equal

    @java("remove(Object)", use=CHANGES)
    def remove(self, key: object) -> Any:
        old = self.get(key)
        self._discard(key)
        return old

    @java("remove(Object,Object)", use=CHANGES)
    def remove_if_equal(self, key: object, expected: object) -> bool:
        return self._maps(key, expected) and self._discard(key)

    @java("clear()", use=CHANGES)
    def clear(self) -> None:
        for key in self._listed():
            self._discard(key)

    @java("keySet()")
    def keys(self) -> Any:
        return Keys(self)

    @java("values()")
    def values(self) -> Any:
        return Values(self)

    @java("entrySet()")
    def entries(self) -> Any:
        return Entries(self)

    @java("computeIfAbsent")
    def compute_if_absent(self, key: object, function: object) -> Any:
        def made(old: object) -> Any:
            return jvm.invoke(function, "apply(Object)", key) if old is None else old

        return self._update(key, made, if_present=False)

    @java("computeIfPresent")
    def compute_if_present(self, key: object, function: object) -> Any:
        def made(old: object) -> Any:
            return None if old is None else jvm.invoke(function, "apply(Object,Object)", key, old)

        return self._update(key, made, if_absent=False)

    @java("compute")
    def compute(self, key: object, function: object) -> Any:
        return self._update(key, lambda old: jvm.invoke(function, "apply(Object,Object)", key, old))

    @java("merge")
    def merge(self, key: object, value: object, function: object) -> Any:
        def made(old: object) -> Any:
            return (
                value if old is None else jvm.invoke(function, "apply(Object,Object)", old, value)
            )

        _present(value)
        return self._update(key, made)

    def _update(
        self, key: object, made: Any, *, if_present: bool = True, if_absent: bool = True
    ) -> Any:
        old = jvm.invoke(self, "get(Object)", key)
        if not (if_absent if old is None else if_present):
            return old
        version = jvm.at_once(self._current_version)
        value = made(old)
        jvm.at_once(self._expect_version, version)
        if value is not None:
            jvm.invoke(self, "put(Object,Object)", key, value)
        elif if_present:
            jvm.invoke(self, "remove(Object)", key)
        return value

    def _keys(self) -> Any:
        return self._entries

    def _maps(self, key: object, value: object) -> bool:
        return self.contains(key) and bool(value == self._entries[key])

    def _discard(self, item: object) -> bool:
        self._await_turn(item)
        if not self.contains(item):
            return False
        del self._entries[item]
        self._changed()
        return True

    def _listed(self) -> list[Any]:
        return list(self._entries)

    def _await_turn(self, key: object) -> None:
        pass


@stands_for("java.util.LinkedHashMap")
class LinkedHashMap(HashMap):
    _is_ordered = True


@stands_for(_CONCURRENT_MAP)
class ConcurrentHashMap(CountedLate, HashMap):
    """While a function computes a key's value, other changes to that key wait."""

    locks_callbacks = ("compute", "computeIfAbsent", "computeIfPresent", "merge")

    _walks = Walks.WEAKLY_CONSISTENT
    _takes_null = False

    def initialize(self, *size: object) -> None:
        super().initialize(*size)
        self._busy: list[Any] = []

    @java("clear()")
    def clear(self) -> None:
        Keys(self)._clear_in_steps()

    def _update(
        self, key: object, made: Any, *, if_present: bool = True, if_absent: bool = True
    ) -> Any:
        note(self, "computes")
        with atomic():
            self._await_turn(key)
            value = self.get(key)
            self._busy.append(key)
        try:
            value = made(value)
        finally:
            if noted(self, "counted"):
                self.change(self._settle, key, value)
            else:
                with atomic():
                    self._settle(key, value)
        return value

    def _settle(self, key: object, value: object) -> None:
        self._busy.remove(key)
        if value is None:
            self._discard(key)
        else:
            self.put(key, value)

    def _await_turn(self, key: object) -> None:
        if noted(self, "computes"):
            if self._busy:  # Only translated code finds a change from within the function.
                jvm.needs_threads()
            guard(key not in self._busy)


@primitive
class Values(Collection):
    _label = "view"
    extends = "java.util.AbstractCollection"
    _part = Part.VALUE

    def __init__(self, of: HashMap) -> None:
        self._of = of

    def unguarded(self) -> Any:
        return self._of.unguarded()

    def counted_late(self) -> Any:
        return self._of.counted_late()

    def is_scanned_in_steps(self) -> bool:
        return self._of.is_scanned_in_steps()

    def iterator(self) -> Any:
        return MapWalk(self._of, self._of._current_version(), self._part)

    @java("size()", use=READS)
    def size(self) -> int:
        return self._of.size()

    @java("clear()")
    def clear(self) -> None:
        jvm.invoke(self._of, "clear()")

    def _in_order(self) -> list[Any]:
        walk = MapWalk(self._of, None, self._part)
        return [walk._shown(walk._pick()) for _ in range(len(self._of._entries))]


@primitive
class Entries(Values):
    _label = "view"
    extends = "java.util.AbstractSet"
    _part = Part.ENTRY


@primitive
class Keys(Entries):
    _label = "view"
    implements = (f"{_CONCURRENT_MAP}$KeySetView",)
    _part = Part.KEY

    @java("contains(Object)", use=READS)
    def contains(self, key: object) -> bool:
        return self._of.contains(key)

    @java("remove(Object)", use=CHANGES)
    def _discard(self, item: object) -> bool:
        return self._of._discard(item)


@primitive
class MapWalk(Walk):
    _label = "iterator"

    def __init__(self, of: HashMap, version: Any, part: Part) -> None:
        super().__init__(of, version)
        self._part = part
        is_stale_too = of._walks is Walks.WEAKLY_CONSISTENT and part is not Part.KEY
        self._old = dict(of._entries) if is_stale_too else None

    def _catch_up(self, known: list[Any]) -> None:
        if self._old is not None:
            self._old.update(self._of._entries)
        super()._catch_up(known)

    def _shown(self, item: object) -> Any:
        if self._part is Part.KEY:
            return item
        has_left = self._old is not None and item not in self._of._entries
        value = self._old[item] if self._old is not None and has_left else self._of._entries[item]
        return value if self._part is Part.VALUE else Entry(self._of, item, value)


@primitive
class Entry(JavaObject):
    implements = ("java.util.Map$Entry",)

    def __init__(self, of: HashMap, key: object, value: object) -> None:
        self._of, self._key, self._value = of, key, value

    def unguarded(self) -> Any:
        return self._of.unguarded()

    @java("getKey()")
    def key(self) -> Any:
        return self._key

    @java("getValue()", use=READS)
    def value(self) -> Any:
        is_live = self._of._walks is Walks.FAIL_FAST
        return self._of.get(self._key, self._value) if is_live else self._value

    @java("setValue(Object)", use=CHANGES)
    def set_value(self, value: object) -> Any:
        old, self._value = self.value(), value
        self._of.put(self._key, value)
        return old

    @java("equals(Object)", "hashCode()")
    def compare(self, *other: object) -> None:
        jvm.refuse("comparing a map's entries")


@replaces("java.util.Set", "of")
def set_of(*items: Any) -> Any:
    """The real one is walked in an order that differs from one JVM to the next."""
    members = jvm.create("java.util.HashSet", "<init>()")
    is_array = len(items) == 1 and isinstance(items[0], JavaArray)
    for item in items[0]._items if is_array else items:
        _expect_new(jvm.at_once(HashSet.add, members, _present(item)))
    return jvm.create("java.util.Collections$UnmodifiableSet", "<init>(Set)", members)


@replaces("java.util.Map", "of")
def map_of(*pairs: object) -> Any:
    entries = jvm.create("java.util.HashMap", "<init>()")
    for key, value in zip(pairs[::2], pairs[1::2], strict=True):
        _expect_new(jvm.at_once(HashMap.put, entries, _present(key), _present(value)) is None)
    return jvm.create("java.util.Collections$UnmodifiableMap", "<init>(Map)", entries)


def _present(item: object) -> object:
    if item is None:
        jvm.throw("java.lang.NullPointerException")
    return item


def _expect_new(is_new: bool) -> None:
    if not is_new:
        jvm.throw("java.lang.IllegalArgumentException")
