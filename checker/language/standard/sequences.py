"""What `list`, `collections.deque` and tuples of unknown length mean in a model."""

from typing import Any, Self

from poolcheck.language.core import atomic, primitive
from poolcheck.language.intrinsics import cell, clear_cell, note, noted, set_cell, set_operation
from poolcheck.language.threads import current_thread


@primitive
class Cells:
    """The base of the collections that keep their items in an array."""

    _length: int = 0

    @atomic
    def __len__(self) -> int:
        return self._length

    @atomic
    def __contains__(self, item: object) -> bool:
        return self._find(item) >= 0

    @atomic
    def clear(self) -> None:
        """Remove all items."""
        while self._length > 0:
            self._pop(-1)

    @atomic
    def _item_at(self, index: int) -> Any:
        if index >= self._length:
            raise StopIteration
        return cell(self, index)

    def _insert(self, index: int, item: object) -> None:
        place = self._length
        while place > index:
            set_cell(self, place, cell(self, place - 1))
            place -= 1
        set_cell(self, place, item)
        self._length += 1

    @atomic
    def _pop(self, index: int) -> Any:
        place = self._place(index)
        item = cell(self, place)
        last = self._length - 1
        while place < last:
            set_cell(self, place, cell(self, place + 1))
            place += 1
        clear_cell(self, last)
        self._length = last
        return item

    def _place(self, index: int) -> int:
        place = index + self._length if index < 0 else index
        if place < 0 or place >= self._length:
            raise IndexError
        return place

    def _find(self, item: object) -> int:
        place = 0
        while place < self._length:
            if cell(self, place) in (item,):
                return place
            place += 1
        return -1


@primitive
class Walked(Cells):
    """A collection that raises RuntimeError in the loops over it, if it changes meanwhile."""

    _walkers: frozenset[Any] = frozenset()

    @atomic
    def _begin_walk(self) -> Any:
        """Gives whether this thread is in a loop over it already."""
        note(self, "walked")
        is_nested = set_operation("has", self._walkers, current_thread())
        self._walkers = set_operation("with", self._walkers, current_thread())
        return is_nested

    def _end_walk(self, is_nested: bool) -> None:
        if not is_nested:
            self._walkers = set_operation("without", self._walkers, current_thread())

    def _check_walk(self) -> None:
        if not set_operation("has", self._walkers, current_thread()):
            raise RuntimeError("it changed during a loop over it")

    def _disturb(self) -> None:
        if noted(self, "walked"):
            self._walkers = Walked._walkers


@primitive
class Sequence(Cells):
    """What lists, deques and tuples have in common."""

    __hash__ = None  # type: ignore[assignment]

    @atomic
    def __getitem__(self, index: int) -> Any:
        return cell(self, self._place(index))

    @atomic
    def __getslice__(self, start: int | None, stop: int | None, stride: int | None) -> Any:
        if isinstance(self, Deque):
            raise TypeError("a deque cannot be sliced")
        return self._copy(start, stop, stride)

    def _copy(self, start: int | None, stop: int | None, stride: int | None) -> Any:
        stride = 1 if stride is None else stride
        if stride == 0:
            raise ValueError("slice step cannot be zero")
        place, end = self._bound(start, stride, False), self._bound(stop, stride, True)
        part = type(self)()
        while place < end if stride > 0 else place > end:
            part._insert(part._length, cell(self, place))
            place += stride
        return part

    @atomic
    def index(self, item: object) -> int:
        """The index of the first equal item. Raises ValueError if there is none."""
        place = self._find(item)
        if place < 0:
            raise ValueError
        return place

    @atomic
    def count(self, item: object) -> int:
        return sum(cell(self, place) in (item,) for place in range(self._length))

    @atomic
    def __add__(self, other: Any) -> Any:
        if not self._is_like(other):
            raise TypeError("sequences of different types are added")
        both = self._copy(None, None, None)
        for item in list(other):
            both._insert(both._length, item)
        return both

    @atomic
    def __mul__(self, times: int) -> Any:
        repeated = type(self)()
        for place in range(self._length * times):
            repeated._insert(place, cell(self, place % self._length))
        return repeated

    def __rmul__(self, times: int) -> Any:
        return self * times

    @atomic
    def __eq__(self, other: Any) -> bool:
        if not self._is_like(other) or len(other) != self._length:
            return False
        return all(cell(self, place) in (other[place],) for place in range(self._length))

    def _is_like(self, other: object) -> bool:
        return isinstance(other, type(self))

    def _bound(self, given: int | None, stride: int, is_end: bool) -> int:
        lowest = 0 if stride > 0 else -1
        highest = self._length + lowest
        if given is None:
            return highest if is_end == (stride > 0) else lowest
        return max(lowest, min(highest, given + self._length if given < 0 else given))


@primitive
class Tuple(Sequence):
    """A tuple whose length is not known until the model runs."""

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    def _is_like(self, other: object) -> bool:
        return isinstance(other, tuple)


@primitive
class MutableSequence(Sequence):
    """What lists and deques have in common."""

    @atomic
    def append(self, item: object) -> None:
        """Add the item at the end."""
        set_cell(self, self._length, item)
        self._length += 1

    @atomic
    def extend(self, items: Any) -> None:
        """Add all the items at the end, in one step."""
        is_itself = items is self
        for item in list(items) if is_itself else items:
            self.append(item)

    def __iadd__(self, items: Any) -> Self:
        self.extend(items)
        return self

    @atomic
    def __imul__(self, times: int) -> Self:
        repeated = self * times
        self.clear()
        self.extend(repeated)
        return self

    @atomic
    def insert(self, index: int, item: object) -> None:
        """Put the item before the one at this index."""
        self._insert(max(0, index + self._length if index < 0 else index), item)

    @atomic
    def remove(self, item: object) -> None:
        """Remove the first equal item. Raises ValueError if there is none."""
        self._pop(self.index(item))

    @atomic
    def reverse(self) -> None:
        for place in range(self._length // 2):
            self[place], self[-1 - place] = self[-1 - place], self[place]

    @atomic
    def __setitem__(self, index: int, item: object) -> None:
        set_cell(self, self._place(index), item)

    @atomic
    def __delitem__(self, index: int) -> None:
        self._pop(index)


@primitive
class List(MutableSequence):
    """What `list` means in a model's threads."""

    @atomic
    def pop(self, index: int = -1) -> Any:
        """Remove and return the item at this index. Raises IndexError if there is none."""
        return self._pop(index)

    @atomic
    def copy(self) -> Any:
        return self._copy(None, None, None)

    @atomic
    def __setslice__(self, start: int | None, stop: int | None, items: Any) -> None:
        copied, place = list(items), self._bound(start, 1, False)
        self.__delslice__(start, stop)
        for offset, item in enumerate(copied):
            self._insert(place + offset, item)

    @atomic
    def __delslice__(self, start: int | None, stop: int | None) -> None:
        place = self._bound(start, 1, False)
        for _ in range(place, self._bound(stop, 1, True)):
            self._pop(place)

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        """As in CPython, the list seems empty to other threads while the keys are computed."""
        if key is None:
            with atomic():
                _sort(self, None, reverse)
            return
        with atomic():
            items = self.copy()
            self.clear()
        try:
            keys = [key(item) for item in items]
            with atomic():
                _sort(keys, items, reverse)
        finally:
            with atomic():
                was_changed = self._length > 0
                self.clear()
                self.extend(items)
        if was_changed:
            raise ValueError("list modified during sort")

    @atomic
    def _item_before(self, index: int) -> Any:
        if not 0 < index <= self._length:
            raise StopIteration
        return cell(self, index - 1)


@primitive
def _sort(keys: Any, items: Any, reverse: bool) -> None:
    """A stable insertion sort of the keys, which moves any items along with them."""
    for end in range(1, len(keys)):
        at = end
        while at > 0 and (keys[at - 1] < keys[at] if reverse else keys[at] < keys[at - 1]):
            keys[at - 1], keys[at] = keys[at], keys[at - 1]
            if items is not None:
                items[at - 1], items[at] = items[at], items[at - 1]
            at -= 1


@primitive
class Deque(MutableSequence, Walked):
    """What `collections.deque` means in a model's threads."""

    def __init__(self, maxlen: int | None = None) -> None:
        if maxlen is not None and maxlen < 0:
            raise ValueError("maxlen must be non-negative")
        self.maxlen = maxlen

    @atomic
    def append(self, item: object) -> None:
        """Add the item at the end. If that is one too many, drop the first."""
        self._insert(self._length, item)
        if self.maxlen is not None and self._length > self.maxlen:
            self._pop(0)

    @atomic
    def appendleft(self, item: object) -> None:
        """Add the item at the front. If that is one too many, drop the last."""
        self._insert(0, item)
        if self.maxlen is not None and self._length > self.maxlen:
            self._pop(-1)

    @atomic
    def insert(self, index: int, item: object) -> None:
        if self.maxlen is not None and self._length >= self.maxlen:
            raise IndexError("deque already at its maximum size")
        super().insert(index, item)

    @atomic
    def extendleft(self, items: Any) -> None:
        for item in list(items):
            self.appendleft(item)

    @atomic
    def pop(self) -> Any:
        """Remove and return the last item. Raises IndexError if there is none."""
        return self._pop(-1)

    @atomic
    def popleft(self) -> Any:
        """Remove and return the first item. Raises IndexError if there is none."""
        return self._pop(0)

    @atomic
    def rotate(self, places: int = 1) -> None:
        for _ in range(places % self._length if self._length else 0):
            self._insert(0, self._pop(-1))

    @atomic
    def copy(self) -> Any:
        copied = Deque(self.maxlen)
        copied.extend(self)
        return copied

    def _insert(self, index: int, item: object) -> None:
        self._disturb()
        super()._insert(index, item)

    def _pop(self, index: int) -> Any:
        item = super()._pop(index)
        self._disturb()
        return item
