"""Lists, deques and the queues that do not block."""

from typing import Any

from poolcheck.language.core import atomic, maybe, primitive
from poolcheck.language.crowds import Bag
from poolcheck.language.jdk.declarations import CHANGES, READS, SCANS, java, replaces, stands_for
from poolcheck.language.jdk.iterators import NO_SUCH_ELEMENT, Collection, Walk, Walks, elements
from poolcheck.language.jdk.objects import JavaObject
from poolcheck.language.jdk.runtime import jvm

MOST = 2**31 - 1


def compare(comparator: object, left: object, right: object) -> Any:
    if comparator is None:
        return jvm.invoke(left, "compareTo(Object)", right)
    return jvm.invoke(comparator, "compare(Object,Object)", left, right)


@primitive
class Sequence(Collection):
    """The methods of a Deque, which are most of a List's and a Queue's too."""

    _capacity: int | None = None
    _least_room = 0

    @java("<init>()", "<init>(int)")
    def initialize(self, *room: int) -> None:
        self._expect_room_for(room, self._least_room)
        self._items: list[Any] = []

    @java("<init>(Collection)")
    def copy_of(self, other: object) -> None:
        self._items, self._version = [], None
        for item in elements(other):
            self.add(item)

    @java("size()", use=READS)
    def size(self) -> int:
        return len(self._items)

    @java("isEmpty()", use=READS)
    def is_empty(self) -> bool:
        return not self._items

    @java("contains(Object)", use=READS)
    def contains(self, item: object) -> bool:
        return self.index_of(item) >= 0

    @java("indexOf(Object)", use=READS)
    def index_of(self, item: object) -> int:
        for place in range(len(self._items)):
            if item == self._items[place]:
                return place
        return -1

    @java("offer(Object)", "offerLast(Object)", use=CHANGES)
    def offer(self, item: object) -> bool:
        return self._offer_at(MOST, item)

    @java("offerFirst(Object)", use=CHANGES)
    def offer_first(self, item: object) -> bool:
        return self._offer_at(0, item)

    @java("add(Object)", "addLast(Object)", use=CHANGES)
    def add(self, item: object) -> bool:
        return self._expect_room(self.offer(item))

    @java("addFirst(Object)", "push(Object)", use=CHANGES)
    def add_first(self, item: object) -> None:
        self._expect_room(self.offer_first(item))

    @java("poll()", "pollFirst()", use=CHANGES)
    def poll(self) -> Any:
        return self._take_at(0) if self._items else None

    @java("pollLast()", use=CHANGES)
    def poll_last(self) -> Any:
        return self._take_at(-1) if self._items else None

    @java("remove()", "removeFirst()", "pop()", use=CHANGES)
    def remove_first(self) -> Any:
        self._expect_items()
        return self._take_at(0)

    @java("removeLast()", use=CHANGES)
    def remove_last(self) -> Any:
        self._expect_items()
        return self._take_at(-1)

    @java("peek()", "peekFirst()", use=READS)
    def peek(self) -> Any:
        return self._items[0] if self._items else None

    @java("peekLast()", use=READS)
    def peek_last(self) -> Any:
        return self._items[-1] if self._items else None

    @java("element()", "getFirst()", use=READS)
    def first(self) -> Any:
        self._expect_items()
        return self._items[0]

    @java("getLast()", use=READS)
    def last(self) -> Any:
        self._expect_items()
        return self._items[-1]

    @java("remove(Object)", "removeFirstOccurrence(Object)", use=CHANGES)
    def _discard(self, item: object) -> bool:
        if (place := self.index_of(item)) < 0:
            return False
        self._take_at(place)
        return True

    @java("clear()", use=CHANGES)
    def clear(self) -> None:
        self._items.clear()
        self._changed()

    def forget_order(self) -> None:
        """If it is unbounded and still empty, make it a queue that a proof can handle."""
        if not self._items and (self._capacity is None or self._capacity == MOST):
            vars(self).update(_items=Bag(), _capacity=None)

    def _listed(self) -> list[Any]:
        return list(self._items)

    def _has_room(self) -> bool:
        return self._capacity is None or len(self._items) < self._capacity

    def _offer_at(self, place: int, item: object) -> bool:
        self._admit(item)
        if not self._has_room():
            return False
        if place == MOST:
            self._items.append(item)
        else:
            self._items.insert(place, item)
        self._changed()
        return True

    def _take_at(self, place: int) -> Any:
        self._changed()
        return self._items.pop(place)

    def _expect_room(self, was_added: bool) -> bool:
        if not was_added:
            jvm.throw("java.lang.IllegalStateException")
        return True

    def _expect_items(self) -> None:
        if not self._items:
            jvm.throw(NO_SUCH_ELEMENT)


@stands_for("java.util.ArrayDeque")
class ArrayDeque(Sequence):
    _takes_null = False
    _throws_for_certain = False
    _least_room = -MOST - 1


@stands_for(
    "java.util.concurrent.ConcurrentLinkedQueue", "java.util.concurrent.ConcurrentLinkedDeque"
)
class ConcurrentQueue(ArrayDeque):
    inherits = tuple(it for it in Collection.inherits if it != "addAll")

    _walks = Walks.WEAKLY_CONSISTENT
    _is_lock_free = True

    @java("size()", use=SCANS)
    def size(self) -> int:
        return len(self._scanned() if self.is_scanned_in_steps() else self._items)

    @java("clear()")
    def clear(self) -> None:
        self._clear_in_steps()

    @java("addAll(Collection)")
    def add_all(self, other: object) -> bool:
        if jvm.same(self, other):
            jvm.throw("java.lang.IllegalArgumentException")
        items = elements(other)
        with atomic():
            for item in items:
                self._admit(item)
            for item in items:
                self._items.append(item)
            return len(items) > 0


@replaces("io.netty.util.internal.PlatformDependent", "newMpscQueue()")
def new_mpsc_queue() -> Any:
    """The real one is built on Unsafe."""
    return jvm.create("java.util.concurrent.ConcurrentLinkedQueue", "<init>()")


@stands_for("java.util.ArrayList")
class ArrayList(Sequence):
    inherits = (*Collection.inherits, "replaceAll")

    @java("get(int)", use=READS)
    def get(self, index: int) -> Any:
        return self._items[self._checked(index, 0)]

    @java("set(int,Object)", use=CHANGES)
    def set(self, index: int, item: object) -> Any:
        old, self._items[index] = self.get(index), item
        return old

    @java("add(int,Object)", use=CHANGES)
    def insert(self, index: int, item: object) -> None:
        self._offer_at(self._checked(index, 1), item)

    @java("remove(int)", use=CHANGES)
    def remove_at(self, index: int) -> Any:
        return self._take_at(self._checked(index, 0))

    @java("sort(Comparator)", use=CHANGES)
    def sort(self, comparator: object) -> None:
        for end in range(1, len(self._items)):
            place, item = end, self._items.pop(end)
            while place > 0 and compare(comparator, item, self._items[place - 1]) < 0:
                place -= 1
            self._items.insert(place, item)
        self._changed()

    @java("listIterator()", use=READS)
    def iterator(self) -> Any:
        return ListWalk(self, self._current_version())

    def _goes_on_at(self, place: int) -> bool:
        return place != len(self._items)

    def _checked(self, index: int, beyond: int) -> int:
        if index < 0 or index >= len(self._items) + beyond:
            self._out_of_bounds()
        return index

    def _out_of_bounds(self) -> None:
        jvm.throw("java.lang.IndexOutOfBoundsException")


@stands_for("java.util.LinkedList")
class LinkedList(ArrayList):
    def _goes_on_at(self, place: int) -> bool:
        return place < len(self._items)


@stands_for("java.util.concurrent.CopyOnWriteArrayList")
class CopyOnWriteArrayList(ArrayList):
    inherits = ("forEach",)
    _walks = Walks.SNAPSHOT

    def iterator(self) -> Any:
        return Walk(self, None)

    @java("addIfAbsent(Object)", use=CHANGES)
    def add_if_absent(self, item: object) -> bool:
        return not self.contains(item) and self.add(item)

    def _out_of_bounds(self) -> None:
        jvm.throw("java.lang.ArrayIndexOutOfBoundsException")


@primitive
class ListWalk(JavaObject):
    _label = "iterator"
    implements = ("java.util.ListIterator",)
    is_iterator = True

    _next = 0
    _can_remove = False

    def __init__(self, of: ArrayList, version: object) -> None:
        self._of, self._version = of, version

    def unguarded(self) -> Any:
        return self._of

    @java("hasNext()", use=READS)
    def has_next(self) -> bool:
        if jvm.is_called_by_jdk():  # `forEach` and the like check after the last item too.
            self._of._expect_version(self._version)
        return self._of._goes_on_at(self._next)

    @java("next()", use=READS)
    def next(self) -> Any:
        self._of._expect_version(self._version)
        if self._next >= self._of.size():
            jvm.throw(NO_SUCH_ELEMENT)
        self._next, self._can_remove = self._next + 1, True
        return self._of.get(self._next - 1)

    @java("set(Object)", use=CHANGES)
    def set(self, item: object) -> None:
        self._expect_item()
        self._of.set(self._next - 1, item)

    @java("remove()", use=CHANGES)
    def remove(self) -> None:
        self._expect_item()
        self._next, self._can_remove = self._next - 1, False
        self._of.remove_at(self._next)
        self._version = self._of._current_version()

    def _expect_item(self) -> None:
        if not self._can_remove:
            jvm.throw("java.lang.IllegalStateException")
        self._of._expect_version(self._version)


@stands_for("java.util.PriorityQueue")
class PriorityQueue(Sequence):
    """It is kept sorted. Items that tie may come in any order."""

    _takes_null = False
    _is_ordered = False
    _least_room = 1
    _comparator: Any = None

    @java("<init>(Comparator)", "<init>(int,Comparator)")
    def ordered_by(self, *arguments: object) -> None:
        self._expect_room_for(arguments[:-1], 1)
        self._items, self._comparator = [], arguments[-1]

    def offer(self, item: object) -> bool:
        self._admit(item)
        if self._comparator is None and not jvm.is_instance(item, "java.lang.Comparable"):
            jvm.throw("java.lang.ClassCastException")
        place = len(self._items)
        while place > 0:
            order = compare(self._comparator, item, self._items[place - 1])
            if order > 0 or (order == 0 and maybe()):
                break
            place -= 1
        return self._offer_at(place, item)

    def _in_order(self) -> list[Any]:
        walk = Walk(self, None)
        return [walk._pick() for _ in self._items]
