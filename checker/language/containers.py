"""What `list`, `collections.deque` and `set` mean in a model. Each operation is one step."""

from typing import Any

from poolcheck.language.core import atomic, only_in_threads, primitive


def cell(owner: object, index: int, /) -> Any:
    """Read an element of the owner's array. Each sequence has one, which grows as needed."""
    only_in_threads("cell")


def set_cell(owner: object, index: int, value: object, /) -> None:
    """Write an element of the owner's array."""
    only_in_threads("set_cell")


def clear_cell(owner: object, index: int, /) -> None:
    """Reset an unused element of the owner's array, so that it does not make states differ."""
    only_in_threads("clear_cell")


def set_operation(operator: str, members: frozenset[Any], /, *member: object) -> Any:
    """Apply one of the IR's operators on sets: "with", "without", "has" or "size"."""
    only_in_threads("set_operation")


def identity_operation(operator: str, members: frozenset[Any], /, *member: object) -> Any:
    """As `set_operation`, for a set that goes by identity even if its members define `__eq__`."""
    only_in_threads("identity_operation")


def any_member(members: frozenset[Any], /) -> Any:
    """Any member of a non-empty set: the search tries each."""
    only_in_threads("any_member")


@primitive
class Sequence:
    """The methods that a model's `list` and `deque` have in common."""

    _length: int = 0

    @atomic
    def append(self, item: object) -> None:
        """Add the item at the end."""
        set_cell(self, self._length, item)
        self._length += 1

    @atomic
    def extend(self, items: Any) -> None:
        """Add all the items at the end, in one step."""
        assert items is not self, "a list cannot be extended by itself"
        for item in items:
            self.append(item)

    @atomic
    def insert(self, index: int, item: object) -> None:
        """Put the item before the one at this index."""
        place = self._length
        while place > max(0, index + self._length if index < 0 else index):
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

    @atomic
    def index(self, item: object) -> int:
        """The index of the first equal item. Raises ValueError if there is none."""
        place = self._find(item)
        if place < 0:
            raise ValueError
        return place

    @atomic
    def remove(self, item: object) -> None:
        """Remove the first equal item. Raises ValueError if there is none."""
        self._pop(self.index(item))

    @atomic
    def clear(self) -> None:
        """Remove all items."""
        while self._length > 0:
            self._pop(-1)

    @atomic
    def __len__(self) -> int:
        return self._length

    @atomic
    def __contains__(self, item: object) -> bool:
        return self._find(item) >= 0

    @atomic
    def __getitem__(self, index: int) -> Any:
        return cell(self, self._place(index))

    @atomic
    def __setitem__(self, index: int, item: object) -> None:
        set_cell(self, self._place(index), item)

    @atomic
    def _item_at(self, index: int) -> Any:
        if index >= self._length:
            raise StopIteration
        return cell(self, index)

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
class List(Sequence):
    """What `list` means in a model's threads."""

    @atomic
    def pop(self, index: int = -1) -> Any:
        """Remove and return the item at this index. Raises IndexError if there is none."""
        return self._pop(index)


@primitive
class Deque(Sequence):
    """What `collections.deque` means in a model's threads."""

    @atomic
    def appendleft(self, item: object) -> None:
        """Add the item at the front."""
        self.insert(0, item)

    @atomic
    def pop(self) -> Any:
        """Remove and return the last item. Raises IndexError if there is none."""
        return self._pop(-1)

    @atomic
    def popleft(self) -> Any:
        """Remove and return the first item. Raises IndexError if there is none."""
        return self._pop(0)


@primitive
class Set:
    """What `set` means in a model's threads. Its members are objects that compare by identity."""

    _members: frozenset[Any] = frozenset()

    @atomic
    def add(self, member: object) -> None:
        """Add the object, unless it is a member already."""
        self._members = set_operation("with", self._members, member)

    @atomic
    def discard(self, member: object) -> None:
        """Remove the object if it is a member."""
        self._members = set_operation("without", self._members, member)

    @atomic
    def remove(self, member: object) -> None:
        """Remove the object. Raises KeyError if it is not a member."""
        if member not in self:
            raise KeyError
        self.discard(member)

    @atomic
    def pop(self) -> Any:
        """Remove and return any member: the search tries each. Raises KeyError if there is none."""
        if not self:
            raise KeyError
        member = any_member(self._members)
        self.discard(member)
        return member

    @atomic
    def clear(self) -> None:
        """Remove all members."""
        self._members = Set._members

    @atomic
    def __len__(self) -> Any:
        return set_operation("size", self._members)

    @atomic
    def __contains__(self, member: object) -> Any:
        return set_operation("has", self._members, member)

    @atomic
    def __iter__(self) -> frozenset[Any]:
        return self._members

    @atomic
    def _unchanged(self, members: frozenset[Any]) -> None:
        if self._members != members:
            raise RuntimeError("the set changed while it was being walked")
