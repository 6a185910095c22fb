"""What all collections share: the check for concurrent changes, and iterators."""

from enum import Enum, auto
from typing import Any, ClassVar

from poolcheck.language.core import maybe, primitive
from poolcheck.language.intrinsics import any_below, note, noted
from poolcheck.language.jdk.declarations import CHANGES, READS, SCANS, java
from poolcheck.language.jdk.objects import JavaArray, JavaObject, LooseKey, UnfitKey, Unknown
from poolcheck.language.jdk.runtime import jvm

NO_SUCH_ELEMENT = "java.util.NoSuchElementException"
_CONCURRENT = 0x1000
"""The characteristic of a Spliterator that does not know its size."""


class Walks(Enum):
    """How an iterator takes a change to its collection."""

    FAIL_FAST = auto()
    SNAPSHOT = auto()
    WEAKLY_CONSISTENT = auto()


@primitive
class Version:
    """In place of a count of changes, which would grow without end. Each change drops it."""


@primitive
class Container(JavaObject):
    may_be_overridden = False

    locks_callbacks: ClassVar[tuple[str, ...]] = ()
    """The methods that really hold a lock while they call the user's code."""

    _walks = Walks.FAIL_FAST
    """Only the collections whose iterators fail fast need a lock around them."""
    _takes_null = True
    _is_ordered = True
    _is_lock_free = False
    _throws_for_certain = True
    """False if a fail-fast iterator notices only some changes."""
    _version: Version | None = None

    def unguarded(self) -> Any:
        """The object on which two calls can race, if there is one."""
        return self if self._walks is Walks.FAIL_FAST else None

    def counted_late(self) -> Any:
        """The table whose size catches up only after a change to this, if there is one."""

    def is_scanned_in_steps(self) -> bool:
        return self._is_lock_free and not jvm.is_observing()

    def _expect_room_for(self, size: tuple[Any, ...], least: int = 0) -> None:
        if size and size[0] < least:
            jvm.throw("java.lang.IllegalArgumentException")

    def _admit(self, item: object) -> None:
        if item is None and not self._takes_null:
            jvm.throw("java.lang.NullPointerException")

    def _admit_key(self, key: object) -> None:
        self._admit(key)
        if isinstance(key, UnfitKey):
            jvm.refuse("a key whose class overrides equals but not hashCode")
        if isinstance(key, Unknown):
            jvm.refuse("a key that is a double, or text that is built while threads run")
        if isinstance(key, LooseKey):
            self._expect_steady_hash(key)

    def _expect_steady_hash(self, key: LooseKey) -> None:
        """The stand-ins find a key by `equals` alone, and the real tables by hash code first."""
        code = jvm.invoke(key, "hashCode()")
        if key._first_hash is None:
            key._first_hash = code
        if isinstance(code, Unknown) or any(
            isinstance(each, LooseKey) and each._first_hash != code and each == key
            for each in self._keys()
        ):
            jvm.doubt("a key's hash code may have changed, or differ from that of an equal key")

    def _keys(self) -> Any:
        return self._listed()

    def _changed(self) -> None:
        if noted(self, "walked"):
            self._version = None

    def _current_version(self) -> Any:
        """None unless its iterators fail fast."""
        if self._walks is not Walks.FAIL_FAST:
            return None
        note(self, "walked")
        if self._version is None:
            self._version = Version()
        return self._version

    def _expect_version(self, version: object) -> None:
        note(self, "walked")
        if version is not self._version:
            if not self._throws_for_certain:
                jvm.doubt("a collection changes under an iterator that may not notice")
            jvm.throw("java.util.ConcurrentModificationException")

    def _listed(self) -> list[Any]:
        """A new list of the items, or of the keys."""
        raise NotImplementedError

    def _discard(self, item: object) -> bool:
        raise NotImplementedError


def elements(collection: object) -> Any:
    """A Python list of a Java collection's items."""
    return jvm.invoke(collection, "toArray()")._items


@primitive
class Collection(Container):
    inherits: ClassVar[tuple[str, ...]] = (
        "forEach",
        "removeIf",
        "addAll",
        "containsAll",
        "removeAll",
        "retainAll",
        "equals",
        "hashCode",
    )

    @java("iterator()", use=READS)
    def iterator(self) -> Any:
        return Walk(self, self._current_version())

    @java("spliterator()")
    def spliterator(self) -> Any:
        cls = "java.util.Spliterators$IteratorSpliterator"
        is_fixed = self._walks is Walks.FAIL_FAST
        return jvm.create(cls, "<init>(Collection,int)", self, 0 if is_fixed else _CONCURRENT)

    @java("toArray()", use=SCANS)
    def to_array(self) -> Any:
        items = self._scanned() if self.is_scanned_in_steps() else self._in_order()
        array = jvm.new_array(None, len(items))
        for index in range(len(items)):
            jvm.at_once(JavaArray.store, array, index, items[index])
        return array

    @java("toArray(Object[])")
    def fill_array(self, given: Any) -> Any:
        items = elements(self)
        array = jvm.new_array(given, len(items)) if given.length < len(items) else given
        for index in range(len(items)):
            jvm.store_cell(array, index, items[index])
        if array.length > len(items):
            jvm.store_cell(array, len(items), None)
        return array

    def _scanned(self) -> list[Any]:
        items, walk = [], jvm.invoke(self, "iterator()")
        while jvm.invoke(walk, "hasNext()"):
            items.append(jvm.invoke(walk, "next()"))
        return items

    def _clear_in_steps(self) -> None:
        for item in self._scanned():
            jvm.invoke(self, "remove(Object)", item)

    def _in_order(self) -> list[Any]:
        return self._listed()


@primitive
class Walk(JavaObject):
    """An iterator that begins with a copy of the items."""

    _label = "iterator"
    implements = ("java.util.Iterator",)
    is_iterator = True

    _last: Any = None
    _can_remove = False
    _has_fetched = False

    def __init__(self, of: Any, version: Version | None) -> None:
        self._of, self._rest, self._version = of, of._listed(), version
        self._known = of._listed() if of._walks is Walks.WEAKLY_CONSISTENT else None

    def unguarded(self) -> Any:
        return self._of.unguarded()

    def counted_late(self) -> Any:
        return self._of.counted_late()

    @java("hasNext()", use=READS)
    def has_next(self) -> bool:
        if jvm.is_called_by_jdk():  # `forEach` and the like check after the last item too.
            self._expect_no_change()
        if self._known is not None and not self._has_fetched:
            self._catch_up(self._known)
        return len(self._rest) > 0

    @java("next()", use=READS)
    def next(self) -> Any:
        self._expect_no_change()
        if not self.has_next():
            jvm.throw(NO_SUCH_ELEMENT)
        item = self._rest.pop(0) if self._known is not None else self._pick()
        if self._known is not None:
            self._has_fetched = False
        if noted(self, "removes"):
            self._last, self._can_remove = item, True
        return self._shown(item)

    @java("remove()", use=CHANGES)
    def remove(self) -> None:
        note(self, "removes")
        if self._of._walks is Walks.SNAPSHOT and not jvm.is_instance(self._of, "java.util.Queue"):
            jvm.throw("java.lang.UnsupportedOperationException")
        if not self._can_remove:
            jvm.throw("java.lang.IllegalStateException")
        self._expect_no_change()
        self._remove_last()
        self._last, self._can_remove = None, False
        if self._version is not None:
            self._version = self._of._current_version()

    def _remove_last(self) -> None:
        if self._of._listed().count(self._last) > 1:
            jvm.refuse("removing through this iterator an item that has an equal")
        self._of._discard(self._last)

    def _shown(self, item: object) -> Any:
        return item

    def _expect_no_change(self) -> None:
        if self._version is not None:
            self._of._expect_version(self._version)

    def _pick(self) -> Any:
        return self._rest.pop(0 if self._of._is_ordered else any_below(len(self._rest)))

    def _catch_up(self, known: list[Any]) -> None:
        """Items that were added or removed since the walk began may or may not be seen."""
        present = self._of._listed()
        for item in present:
            if present.count(item) > known.count(item):
                known.append(item)
                if maybe():
                    self._rest.append(item)
        while self._rest:
            item = self._pick()
            if item in present or maybe():
                self._rest.insert(0, item)
                break
        self._has_fetched = True
