"""Sets. Those that hash give their members in any order."""

from typing import Any

from poolcheck.language.core import atomic, primitive
from poolcheck.language.intrinsics import note, noted
from poolcheck.language.jdk.declarations import CHANGES, READS, java, replaces, stands_for
from poolcheck.language.jdk.iterators import Collection, Walk, Walks, elements
from poolcheck.language.jdk.lists import ArrayList
from poolcheck.language.jdk.objects import JavaArray
from poolcheck.language.jdk.runtime import jvm

CONCURRENT_MAP = "java.util.concurrent.ConcurrentHashMap"


SIZED = ("<init>()", "<init>(int)", "<init>(int,float)")


@stands_for("java.util.HashSet")
class HashSet(Collection):
    @java(*SIZED)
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
    implements = (f"{CONCURRENT_MAP}$KeySetView",)

    _walks = Walks.WEAKLY_CONSISTENT
    _takes_null = False

    def __init__(self) -> None:
        self.initialize()

    @java("clear()")
    def clear(self) -> None:
        self._clear_in_steps()


@replaces(CONCURRENT_MAP, "newKeySet")
def new_key_set(*size: object) -> Any:
    return ConcurrentSet()


@stands_for("java.util.LinkedHashSet")
class LinkedHashSet(ArrayList):
    @java(*SIZED)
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


@replaces("java.util.Set", "of")
def set_of(*items: Any) -> Any:
    """The real one is walked in an order that differs from one JVM to the next."""
    members = jvm.create("java.util.HashSet", "<init>()")
    is_array = len(items) == 1 and isinstance(items[0], JavaArray)
    for item in items[0]._items if is_array else items:
        expect_new(jvm.at_once(HashSet.add, members, present(item)))
    return jvm.create("java.util.Collections$UnmodifiableSet", "<init>(Set)", members)


def present(item: object) -> object:
    if item is None:
        jvm.throw("java.lang.NullPointerException")
    return item


def expect_new(is_new: bool) -> None:
    if not is_new:
        jvm.throw("java.lang.IllegalArgumentException")
