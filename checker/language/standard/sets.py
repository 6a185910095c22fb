"""What `set` means in a model. The translator picks one of two classes by what is put in it."""

from collections import deque
from typing import Any

from poolcheck.language.core import atomic, guard, primitive
from poolcheck.language.intrinsics import (
    any_below,
    any_member,
    cell,
    expect_hashable,
    expect_member,
    set_operation,
)
from poolcheck.language.standard.sequences import Walked


@primitive
class SetAlgebra:
    __hash__ = None  # type: ignore[assignment]

    @atomic
    def remove(self: Any, member: object) -> None:
        """Remove the member. Raises KeyError if it is none."""
        if member not in self:
            raise KeyError
        self.discard(member)

    @atomic
    def update(self: Any, members: Any) -> None:
        for member in list(members):
            self.add(member)

    @atomic
    def difference_update(self: Any, members: Any) -> None:
        for member in list(members):
            self.discard(member)

    @atomic
    def copy(self: Any) -> Any:
        return set(self)

    @atomic
    def union(self: Any, other: Any) -> Any:
        both = set(self)
        both.update(other)
        return both

    @atomic
    def intersection(self: Any, other: Any) -> Any:
        return {member for member in self if member in other}

    @atomic
    def difference(self: Any, other: Any) -> Any:
        return {member for member in self if member not in other}

    @atomic
    def issubset(self: Any, other: Any) -> bool:
        return all(member in other for member in self)

    @atomic
    def issuperset(self: Any, other: Any) -> bool:
        return all(member in self for member in other)

    @atomic
    def isdisjoint(self: Any, other: Any) -> bool:
        return not any(member in other for member in self)

    @atomic
    def __eq__(self: Any, other: object) -> bool:
        return isinstance(other, set) and len(self) == len(other) and self.issubset(other)

    @atomic
    def __lt__(self: Any, other: Any) -> bool:
        return len(self) < len(other) and self.issubset(other)

    @atomic
    def symmetric_difference(self: Any, other: Any) -> Any:
        return self.difference(other).union([member for member in other if member not in self])

    @atomic
    def intersection_update(self: Any, other: Any) -> None:
        self.difference_update(self.difference(other))

    @atomic
    def symmetric_difference_update(self: Any, other: Any) -> None:
        common = self.intersection(other)
        self.update(other)
        self.difference_update(common)

    def __ior__(self: Any, other: Any) -> Any:
        self.update(_set(other))
        return self

    def __isub__(self: Any, other: Any) -> Any:
        self.difference_update(_set(other))
        return self

    def __iand__(self: Any, other: Any) -> Any:
        self.intersection_update(_set(other))
        return self

    def __ixor__(self: Any, other: Any) -> Any:
        self.symmetric_difference_update(_set(other))
        return self

    def __or__(self, other: Any) -> Any:
        return self.union(_set(other))

    def __and__(self, other: Any) -> Any:
        return self.intersection(_set(other))

    def __sub__(self, other: Any) -> Any:
        return self.difference(_set(other))

    def __xor__(self, other: Any) -> Any:
        return self.symmetric_difference(_set(other))

    def __le__(self, other: Any) -> bool:
        return self.issubset(_set(other))


@primitive
def _set(operand: Any) -> Any:
    if isinstance(operand, (list, tuple, dict, deque)):
        raise TypeError("a set's operators take only sets")
    return operand


@primitive
class Set(SetAlgebra):
    """A set of objects that compare by identity."""

    _members: frozenset[Any] = frozenset()

    @atomic
    def add(self, member: object) -> None:
        """Add the object, unless it is a member already."""
        expect_member(self, member)
        self._members = set_operation("with", self._members, member)

    @atomic
    def discard(self, member: object) -> None:
        """Remove the object if it is a member."""
        self._members = set_operation("without", self._members, member)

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


@primitive
class ValueSet(SetAlgebra, Walked):
    """A set of anything else: numbers, text, tuples, or objects that define `__eq__`."""

    @atomic
    def add(self, member: object) -> None:
        expect_hashable(member)
        if self._find(member) < 0:
            # Numbers are kept in order, so that equal sets of them make equal states.
            place = self._length
            while place > 0 and _is_below(member, cell(self, place - 1)):
                place -= 1
            self._insert(place, member)
            self._disturb()

    @atomic
    def discard(self, member: object) -> None:
        if (place := self._find(member)) >= 0:
            self._pop(place)

    @atomic
    def pop(self) -> Any:
        """Remove and return any member: the search tries each. Raises KeyError if there is none."""
        if self._length == 0:
            raise KeyError
        return self._pop(any_below(self._length))

    def _pop(self, index: int) -> Any:
        self._disturb()
        return super()._pop(index)

    def _unvisited(self, visited: int) -> tuple[Any, int]:
        """Any member whose bit is not yet set in `visited`, and that mask with it set."""
        if visited + 1 == 1 << self._length:
            raise StopIteration
        place = any_below(self._length)
        guard(not visited >> place & 1)
        return cell(self, place), visited | 1 << place


@primitive
def _is_below(first: object, second: object) -> bool:
    return isinstance(first, int) and isinstance(second, int) and first < second
