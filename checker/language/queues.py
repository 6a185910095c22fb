"""Blocking queues: bounded, unbounded, hand-off, transfer, by priority or delay, and channels."""

import heapq
import time
from queue import Empty, Full
from typing import Any, Generic, TypeVar, cast

from poolcheck.ir import tags
from poolcheck.language.core import atomic, primitive, remark
from poolcheck.language.intrinsics import admits_none, note, noted
from poolcheck.language.threads import end_wait, start_wait, wait_until

T = TypeVar("T")


@primitive
class _Waiter(Generic[T]):
    """A thread that waits at a hand-off queue, to give `item` or to be given one."""

    def __init__(self, item: T | None) -> None:
        self.item = item


@primitive
class BlockingQueue(Generic[T]):
    """A first-in, first-out queue between threads, with the methods of Java's and of Python's.

    With capacity None it is unbounded. With capacity 0 it is a hand-off queue: it holds nothing,
    and passes each item straight to a thread that is already waiting.
    """

    _unfinished: int = 0

    def __init__(self, capacity: int | None = None, *, maxsize: int | None = None) -> None:
        """`maxsize` is the capacity as `queue.Queue` takes it, where 0 means unbounded."""
        assert capacity is None or capacity >= 0, "a queue's capacity cannot be negative"
        self._capacity = maxsize if maxsize is not None and maxsize > 0 else capacity
        self._hands_off = capacity == 0
        """Whether a waiting taker is given an item directly."""
        self._items: list[T] = []
        self._takers: set[_Waiter[T]] = set()
        self._givers: set[_Waiter[T]] = set()

    def offer(self, item: T, timeout: float | None = None, *, timed: bool = False) -> bool:
        """Add the item if there is room, or if a timed wait finds some. True if it was added."""
        if timed or timeout is not None:
            return self._give(item, start_wait(timeout, timed))
        return self._offer(item)

    def put(self, item: T, block: bool = True, timeout: float | None = None) -> None:
        """Add the item, waiting for room. Raises `queue.Full` if it may not wait any longer."""
        if block and timeout is not None and timeout < 0:
            raise ValueError("the timeout is negative")
        if not (self._give(item, start_wait(timeout)) if block else self._offer(item)):
            raise Full

    def put_nowait(self, item: T) -> None:
        """Add the item, or raise `queue.Full`."""
        self.put(item, False)

    def poll(self, timeout: float | None = None, *, timed: bool = False) -> T | None:
        """Remove and return the first item, or None if there is none.

        A timed poll may first wait for one, and can be interrupted.
        """
        if timed or timeout is not None:
            return self._await_item(start_wait(timeout, timed), False)
        with atomic():
            return self._next()

    def take(self) -> T:
        """Remove and return the first item, waiting until there is one."""
        return cast(T, self._await_item(False, True))

    def get(self, block: bool = True, timeout: float | None = None) -> T:
        """As `take`, but raises `queue.Empty` if it may not wait any longer."""
        if block and timeout is not None and timeout < 0:
            raise ValueError("the timeout is negative")
        if block:
            return cast(T, self._await_item(start_wait(timeout), True))
        with atomic():
            if not self._items and not self._givers:
                raise Empty
            return self._surely(self._next())

    def get_nowait(self) -> T:
        """Remove and return the first item, or raise `queue.Empty`."""
        return self.get(False)

    @atomic
    def task_done(self) -> None:
        """Count one item as dealt with, for `join`."""
        note(self, "counted")
        if self._unfinished <= 0:
            raise ValueError("task_done() called too many times")
        self._unfinished -= 1

    @atomic
    def join(self) -> None:
        """Wait until `task_done` has been called for every item that was added."""
        note(self, "counted")
        wait_until(self._unfinished == 0, interruptible=True)

    @atomic
    def peek(self) -> T | None:
        """The first item, without removing it, or None if the queue is empty."""
        return self._items[0] if self._items else None

    @atomic
    def remove(self, item: T) -> bool:
        """Remove the first item that equals this one. True if there was one."""
        index = 0
        while index < len(self._items):
            if item == self._items[index]:
                removed = self._items.pop(index)
                if removed is not item:
                    remark("takes out {}, which is equal", removed, notable=True)
                return True
            index += 1
        return False

    @atomic
    def holds(self, item: T) -> bool:
        """Whether this very object is in the queue. It compares with `is`, not `==`."""
        return any(queued is item for queued in self._items)

    @atomic
    def snapshot(self) -> list[T]:
        """A new list of the items, taken in one step."""
        return list(self._items)

    @atomic
    def is_empty(self) -> bool:
        """Whether the queue holds no items. A hand-off queue is always empty."""
        return not self._items

    @atomic
    def empty(self) -> bool:
        """The same as `is_empty`."""
        return not self._items

    @atomic
    def full(self) -> bool:
        """Whether there is no room for another item."""
        return not self._has_room()

    @atomic
    def qsize(self) -> int:
        """The same as `len`."""
        return len(self._items)

    @atomic
    def __len__(self) -> int:
        return len(self._items)

    def _is_closed(self) -> bool:
        return False

    def _has_room(self) -> bool:
        return self._capacity is None or len(self._items) < self._capacity

    def _add(self, item: T) -> None:
        self._items.append(item)

    def _remove_next(self) -> T:
        return self._items.pop(0)

    def _count_one(self) -> None:
        if noted(self, "counted"):
            self._unfinished += 1

    @atomic
    def _offer(self, item: T) -> bool:
        if item is None:
            assert admits_none(self), "a queue cannot hold None"
            note(self, "holds None")
        if self._hands_off and self._takers:
            self._takers.pop().item = item
        elif self._has_room():
            self._add(item)
        else:
            return False
        self._count_one()
        return True

    def _give(self, item: T, timed: bool) -> bool:
        if self._capacity != 0:
            with atomic():
                if not wait_until(self._has_room(), timed=timed, interruptible=True):
                    return False
                self._offer(item)
                return True
        with atomic():
            if self._offer(item):
                end_wait(timed)
                return True
            giver = _Waiter(item)
            self._givers.add(giver)
            remark("waits for a taker", tag=tags.AWAITS_TAKER)
        with atomic():
            return self._meet(giver, self._givers, timed)

    def _next(self) -> T | None:
        if self._capacity != 0:
            return self._remove_next() if self._items else None
        if not self._givers:
            return None
        self._count_one()
        return self._givers.pop().item

    def _await_item(self, timed: bool, insists: bool) -> T | None:
        """If it `insists`, it raises Empty where it would give None for no item."""
        if not self._hands_off:
            with atomic():
                if wait_until(self._items, timed=timed, interruptible=True):
                    return self._remove_next()
        else:
            with atomic():
                if self._givers or self._items or self._is_closed():
                    end_wait(timed)
                    wait_until(True, interruptible=True)
                    return self._surely(self._next()) if insists else self._next()
                taker: _Waiter[T] = _Waiter(None)
                self._takers.add(taker)
                remark("waits for a hand-off", tag=tags.AWAITS_HAND_OFF)
            with atomic():
                if self._meet(taker, self._takers, timed):
                    return self._surely(taker.item) if insists else taker.item
        if insists:
            raise Empty
        return None

    def _surely(self, item: Any) -> T:
        """Tells the translator that the item is not None, unless None is ever queued."""
        assert item is not None or noted(self, "holds None")
        return cast(T, item)

    def _meet(self, waiter: _Waiter[T], waiting: set[_Waiter[T]], timed: bool) -> bool:
        if waiter not in waiting:
            end_wait(timed)
            return True
        waiting.remove(waiter)
        return wait_until(False, timed=timed, interruptible=True)


@primitive
class PriorityQueue(BlockingQueue[T]):
    """A queue that gives its least item first, by `<`, as `heapq` does."""

    def _add(self, item: Any) -> None:
        heapq.heappush(self._items, item)  # type: ignore[type-var]

    def _remove_next(self) -> T:
        return heapq.heappop(self._items)  # type: ignore[type-var]

    @atomic
    def remove(self, item: T) -> bool:
        """Remove the first item that equals this one. True if there was one."""
        was_there = super().remove(item)
        heapq.heapify(self._items)  # type: ignore[type-var]
        return was_there


@primitive
class DelayQueue(Generic[T]):
    """An unbounded queue whose items can be taken only once they are due, earliest first."""

    def __init__(self) -> None:
        self._items: list[T] = []
        self._due: list[float] = []

    @atomic
    def put(self, item: T, delay: float = 0.0) -> None:
        """Add an item that is due in so many seconds."""
        due = time.monotonic() + delay
        place = sum(other <= due for other in self._due)
        self._items.insert(place, item)
        self._due.insert(place, due)

    @atomic
    def poll(self) -> T | None:
        """Remove and return the earliest item if it is due, and otherwise None."""
        return self._remove_first() if self._due and self._due[0] <= time.monotonic() else None

    def take(self) -> T:
        """Remove and return the earliest item, waiting until one is due."""
        while True:
            with atomic():
                wait_until(self._due, interruptible=True)
                first = self._due[0]
                if (delay := first - time.monotonic()) <= 0:
                    return self._remove_first()
            wait_until(not self._due or self._due[0] != first, timeout=delay, interruptible=True)

    @atomic
    def remove(self, item: T) -> bool:
        """Remove the first item that equals this one, due or not. True if there was one."""
        if item not in self._items:
            return False
        del self._due[self._items.index(item)]
        self._items.remove(item)
        return True

    @atomic
    def is_empty(self) -> bool:
        """Whether the queue holds no items, due or not."""
        return not self._items

    @atomic
    def __len__(self) -> int:
        return len(self._items)

    def _remove_first(self) -> T:
        del self._due[0]
        return self._items.pop(0)


@primitive
class TransferQueue(BlockingQueue[T]):
    """An unbounded queue that can also tell whether a taker is waiting, as in Java."""

    def __init__(self) -> None:
        super().__init__()
        self._hands_off = True

    @atomic
    def try_transfer(self, item: T) -> bool:
        """Give the item to a taker that is already waiting, if there is one."""
        return bool(self._takers) and self.offer(item)


@primitive
class _ChannelBuffer(BlockingQueue[T]):
    closed: bool = False

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self._hands_off = True

    def _is_closed(self) -> bool:
        return self.closed

    def _has_room(self) -> bool:
        assert not self.closed, "sent on a closed channel"
        return super()._has_room()


@primitive
class Channel(Generic[T]):
    """A channel as in Go. With capacity 0, a send waits until a receive takes its item."""

    def __init__(self, capacity: int = 0) -> None:
        self._buffer: _ChannelBuffer[T] = _ChannelBuffer(capacity)

    def send(self, item: T) -> None:
        """Send the item, waiting for room or a receiver.

        On a closed channel, an assertion fails.
        """
        self._buffer.put(item)

    def try_send(self, item: T) -> bool:
        """Send the item if that needs no waiting. True if it was sent."""
        return self._buffer.offer(item)

    def receive(self, timeout: float | None = None, *, timed: bool = False) -> T | None:
        """The next item, waiting for one. None if it is closed and empty, or the wait expires."""
        return self._buffer._await_item(start_wait(timeout, timed), False)

    def try_receive(self) -> T | None:
        """The next item if that needs no waiting, and otherwise None."""
        return self._buffer.poll()

    @atomic
    def close(self) -> None:
        """Close the channel and wake its receivers.

        An assertion fails if it is already closed, or if a thread is sending.
        """
        assert not self._buffer.closed, "closed a channel twice"
        assert not self._buffer._givers, "closed a channel on which a thread is sending"
        self._buffer.closed = True
        self._buffer._takers.clear()
