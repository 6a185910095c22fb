"""Maps. Those that hash give their entries in any order."""

from enum import Enum, auto
from typing import Any, ClassVar

from poolcheck.language.core import atomic, guard, primitive
from poolcheck.language.intrinsics import note, noted
from poolcheck.language.jdk.declarations import CHANGES, READS, java, replaces, stands_for
from poolcheck.language.jdk.iterators import Collection, Container, Walk, Walks, elements
from poolcheck.language.jdk.objects import JavaObject
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.sets import CONCURRENT_MAP, SIZED, CountedLate, expect_new, present


class Part(Enum):
    KEY = auto()
    VALUE = auto()
    ENTRY = auto()


@stands_for("java.util.HashMap")
class HashMap(Container):
    inherits: ClassVar[tuple[str, ...]] = ("forEach", "putAll", "replaceAll", "equals", "hashCode")
    _is_ordered = False

    @java(*SIZED, "<init>(int,float,int)")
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

        present(value)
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


@stands_for(CONCURRENT_MAP)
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
    implements = (f"{CONCURRENT_MAP}$KeySetView",)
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


@replaces("java.util.Map", "of")
def map_of(*pairs: object) -> Any:
    entries = jvm.create("java.util.HashMap", "<init>()")
    for key, value in zip(pairs[::2], pairs[1::2], strict=True):
        expect_new(jvm.at_once(HashMap.put, entries, present(key), present(value)) is None)
    return jvm.create("java.util.Collections$UnmodifiableMap", "<init>(Map)", entries)
