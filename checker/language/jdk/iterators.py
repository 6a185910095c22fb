"""What all collections share: the check for concurrent changes, and iterators."""

from enum import Enum, auto
from typing import Any, ClassVar

from poolcheck.language.core import maybe, primitive
from poolcheck.language.intrinsics import any_below, note, noted
from poolcheck.language.jdk.declarations import CHANGES, READS, java
from poolcheck.language.jdk.objects import JavaObject, UnfitKey, Unknown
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

    _walks = Walks.FAIL_FAST
    """Only the collections whose iterators fail fast need a lock around them."""
    _takes_null = True
    _is_ordered = True
    _version: Version | None = None

    def unguarded(self) -> Any:
        """The object on which two calls can race, if there is one."""
        return self if self._walks is Walks.FAIL_FAST else None

    def _admit(self, item: object) -> None:
        if item is None and not self._takes_null:
            jvm.throw("java.lang.NullPointerException")

    def _admit_key(self, key: object) -> None:
        self._admit(key)
        if isinstance(key, UnfitKey):
            jvm.refuse("a key whose class overrides equals but not hashCode")
        if isinstance(key, Unknown):
            jvm.refuse("a key that is a double, or text that is built while threads run")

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
        if version is not self._version:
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

    @java("toArray()", "toArray(Object[])", use=READS)
    def to_array(self, given: Any = None) -> Any:
        items = self._in_order()
        array = given
        if array is None or array.length < len(items):
            array = jvm.new_array(given, len(items))
        elif array.length > len(items):
            array.store(len(items), None)
        for index in range(len(items)):
            array.store(index, items[index])
        return array

    def _in_order(self) -> list[Any]:
        return self._listed()


@primitive
class Walk(JavaObject):
    """An iterator that begins with a copy of the items."""

    _label = "iterator"
    implements = ("java.util.Iterator",)

    _last: Any = None
    _can_remove = False
    _has_fetched = False

    def __init__(self, of: Any, version: Version | None) -> None:
        self._of, self._rest, self._version = of, of._listed(), version
        self._known = of._listed() if of._walks is Walks.WEAKLY_CONSISTENT else None

    def unguarded(self) -> Any:
        return self._of.unguarded()

    @java("hasNext()", use=READS)
    def has_next(self) -> bool:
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
