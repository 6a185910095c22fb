"""Scenarios with any number of threads, for which poolcheck attempts a proof."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar, TypeVarTuple

from poolcheck.ir import tags
from poolcheck.language.core import (
    Ghost,
    atomic,
    guard,
    maybe,
    primitive,
    remark,
    spuriously,
    unprovable,
)
from poolcheck.language.intrinsics import any_member, set_operation
from poolcheck.language.queues import BlockingQueue, TransferQueue
from poolcheck.language.threads import spawn

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class AnyNumber:
    """The type of ANY. It refuses to act as a number, since no one answer would be right."""

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(
            "a number that is `any` can only be given to spawn_many, or tested with `is`"
        )

    __eq__ = __bool__ = __index__ = __iter__ = __len__ = _refuse
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return "any"


ANY: Any = AnyNumber()
"""The value of an option that was given as `any`. Test for it with `is`."""


def spawn_many(
    count: int,
    target: Callable[[*Arguments], object],
    *args: *Arguments,
    name: str | None = None,
    daemon: bool = False,
) -> None:
    """In `setup`, start this many threads that each call `target(*args)`.

    If the count is an option that was given as `any`, there is any number of them from one up.
    """
    if count is ANY:
        spawn(_arrive, target, args, name, daemon, name="arrivals", daemon=True)
    for _ in range(0 if count is ANY else count):
        spawn(target, *args, name=name, daemon=daemon)


@primitive
def _arrive(target: Any, args: Any, name: str | None, daemon: bool) -> None:
    is_first = True
    while True:
        with atomic():
            if not is_first:
                spuriously()
            spawn(target, *args, name=name, daemon=daemon)
        is_first = False


@primitive
def maybe_again() -> bool:
    """Like `maybe`, for a loop that has any number of rounds, but not infinitely many."""
    remark("may go round again", tag=tags.FINITELY_OFTEN)
    return maybe()


@primitive
class Roster(Generic[T]):
    """Stands for a tuple of objects, such as all tasks, where there is any number of them.

    Only properties can walk it, with `all`, `any` or `sum`.
    """

    _enrolled: Ghost[frozenset[T]] = frozenset()
    _awaited: Ghost[frozenset[T]] = frozenset()

    def enrol(self, member: T) -> None:
        """Add a new object that a thread is about to use."""
        self._enrolled = set_operation("with", self._enrolled, member)

    def expect(self, member: T) -> None:
        """Add a new object that stands for those which are yet to be enrolled.

        `at_end` properties do not see it, since by then they all have been.
        """
        self._awaited = set_operation("with", self._awaited, member)

    def __iter__(self) -> Any:
        return iter(ANY)


@primitive
class Bag:
    """In place of an unbounded queue's list. It may give its items in any order."""

    _members: frozenset[Any] = frozenset()

    def append(self, item: object) -> None:
        if isinstance(item, int | tuple | str | None) or callable(item):
            unprovable("an unbounded queue holds something other than objects")
        if item in self:
            unprovable("an object is in an unbounded queue twice")
        self._members = set_operation("with", self._members, item)

    def insert(self, index: int, item: object) -> None:
        self.append(item)

    def pop(self, index: int) -> Any:
        item = any_member(self._members)
        self._members = set_operation("without", self._members, item)
        return item

    def __getitem__(self, index: int) -> Any:
        return any_member(self._members)

    def __contains__(self, item: object) -> Any:
        return set_operation("has", self._members, item)

    def __len__(self) -> Any:
        return set_operation("size", self._members)


@primitive
class _UnorderedQueue(BlockingQueue[T]):
    """Does all that a queue can do, and more: it has forgotten the order of its items."""

    _items: Any

    @atomic
    def remove(self, item: T) -> bool:
        if self._items and maybe():
            taken = self._items.pop(0)
            guard(item == taken)
            return True
        guard(item not in self._items or not item == item)  # noqa: SIM201
        return False

    @atomic
    def holds(self, item: T) -> bool:
        return item in self._items


@primitive
class _UnorderedTransferQueue(_UnorderedQueue[T], TransferQueue[T]):
    pass


def forget_order(queue: object) -> None:
    """If it is an unbounded queue that is still empty, make it one that a proof can handle."""
    unordered = {BlockingQueue: _UnorderedQueue, TransferQueue: _UnorderedTransferQueue}
    if isinstance(queue, BlockingQueue) and type(queue) in unordered:
        if queue._capacity is None and not queue._items:
            vars(queue)["_items"], queue.__class__ = Bag(), unordered[type(queue)]
