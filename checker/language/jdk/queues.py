"""The blocking queues."""

from typing import Any

from poolcheck.language.core import Interrupted, atomic, primitive
from poolcheck.language.jdk.declarations import CHANGES, READS, java, stands_for
from poolcheck.language.jdk.iterators import Collection, Container, Walks
from poolcheck.language.jdk.lists import MOST, PriorityQueue, Sequence
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.waiting import (
    LateWait,
    begin_wait,
    may_use_permit,
    nanoseconds,
    start_timer,
)
from poolcheck.language.queues import BlockingQueue, TransferQueue
from poolcheck.language.threads import Thread

_PACKAGE = "java.util.concurrent"
_THROUGH_OFFER_AND_POLL = ("add", "remove()", "element")
"""AbstractQueue has these, and a subclass may override what they call."""


class Draining:
    @java("drainTo")
    def drain_to(self: Any, target: Any, most: int = MOST) -> int:
        if target is None:
            jvm.throw("java.lang.NullPointerException")
        if jvm.same(self, target):
            jvm.throw("java.lang.IllegalArgumentException")
        is_plain = isinstance(target, Container) and target.unguarded() is not None
        count = 0
        with atomic():
            while count < most and (item := self.poll()) is not None:
                if not is_plain:
                    jvm.doubt("drainTo is one step, but other threads could see this target fill")
                jvm.invoke(target, "add(Object)", item)
                count += 1
        if is_plain and count > 0:
            jvm.note_change(target)
        return count


@stands_for(f"{_PACKAGE}.LinkedBlockingQueue")
class LinkedBlockingQueue(Draining, Sequence):
    inherits = (*Collection.inherits, *_THROUGH_OFFER_AND_POLL)
    may_be_overridden = True

    _walks = Walks.WEAKLY_CONSISTENT
    _takes_null = False

    @java("<init>(int,boolean)")
    def initialize(self, *room: int) -> None:
        self._expect_room_for(room, 1)
        self._items, self._capacity = [], room[0] if room else MOST

    @java("remainingCapacity()", use=READS)
    def remaining_capacity(self) -> Any:
        return jvm.calculate(
            "sub32", MOST if self._capacity is None else self._capacity, self.size()
        )

    @java("put", "putLast", "offer(Object,long,TimeUnit)", "offerLast(Object,long,TimeUnit)")
    def put(self, item: object, *timeout: Any) -> bool:
        self._admit(item)
        wait = self._begin_wait(timeout)
        with atomic():
            return wait.until(self._has_room()) and self.offer(item)

    @java("take", "takeFirst", "poll(long,TimeUnit)", "pollFirst(long,TimeUnit)")
    def take(self, *timeout: Any) -> Any:
        return self._await_item(0, timeout)

    def _begin_wait(self, timeout: Any) -> Any:
        return begin_wait(nanoseconds(*timeout)) if timeout else begin_wait()

    def _await_item(self, place: int, timeout: Any) -> Any:
        wait = self._begin_wait(timeout)
        with atomic():
            if not wait.until(len(self._items) > 0) and timeout:
                return None
            return self._take_at(place)


@stands_for(f"{_PACKAGE}.ArrayBlockingQueue")
class ArrayBlockingQueue(LinkedBlockingQueue):
    locks_callbacks = ("forEach", "removeIf", "removeAll", "retainAll")


@stands_for(f"{_PACKAGE}.LinkedBlockingDeque")
class LinkedBlockingDeque(LinkedBlockingQueue):
    may_be_overridden = False

    def _begin_wait(self, timeout: Any) -> Any:
        """A call with no timeout looks at the interrupt flag only if it has to wait."""
        wait = super()._begin_wait(timeout)
        return wait if timeout else LateWait(wait)

    @java("putFirst", "offerFirst(Object,long,TimeUnit)")
    def put_first(self, item: object, *timeout: Any) -> bool:
        self._admit(item)
        wait = self._begin_wait(timeout)
        with atomic():
            return wait.until(self._has_room()) and self.offer_first(item)

    @java("takeLast", "pollLast(long,TimeUnit)")
    def take_last(self, *timeout: Any) -> Any:
        return self._await_item(-1, timeout)


@stands_for(f"{_PACKAGE}.PriorityBlockingQueue")
class PriorityBlockingQueue(PriorityQueue, LinkedBlockingQueue):
    may_be_overridden = False
    locks_callbacks = (*ArrayBlockingQueue.locks_callbacks, "put")
    _walks = Walks.SNAPSHOT

    def remaining_capacity(self) -> Any:
        return MOST

    def initialize(self, *room: int) -> None:
        self._expect_room_for(room, 1)
        self._items = []

    @atomic
    def put(self, item: object, *timeout: Any) -> bool:
        return self.offer(item)


@primitive
class HandingOver(Draining, Collection):
    """A queue that gives an item straight to a thread that waits for one."""

    inherits = (*Collection.inherits, *_THROUGH_OFFER_AND_POLL)

    _walks = Walks.WEAKLY_CONSISTENT
    _takes_null = False
    _queue: Any

    @java("offer(Object)", use=CHANGES)
    def offer(self, item: object) -> Any:
        self._admit(item)
        return self._queue.offer(item)

    @java("poll()", use=CHANGES)
    def poll(self) -> Any:
        return self._queue.poll()

    @java("take()", "poll(long,TimeUnit)")
    def take(self, *timeout: Any) -> Any:
        jvm.needs_threads()
        may_use_permit()
        if timeout:
            return self._queue._await_item(start_timer(nanoseconds(*timeout)), False)
        return self._queue.take()

    @java("size()", use=READS)
    def size(self) -> int:
        return len(self._queue)

    @java("isEmpty()", use=READS)
    def is_empty(self) -> Any:
        return self._queue.is_empty()

    @java("peek()", use=READS)
    def peek(self) -> Any:
        return self._queue.peek()

    @java("remove(Object)", use=CHANGES)
    def _discard(self, item: object) -> Any:
        return self._queue.remove(item)

    def _listed(self) -> Any:
        return self._queue.snapshot()


@stands_for(f"{_PACKAGE}.SynchronousQueue")
class SynchronousQueue(HandingOver):
    @java("<init>")
    def initialize(self, *fair: bool) -> None:
        self._queue = BlockingQueue(0)

    @java("put(Object)", "offer(Object,long,TimeUnit)")
    def put(self, item: object, *timeout: Any) -> Any:
        jvm.needs_threads()
        self._admit(item)
        may_use_permit()
        if self._queue._give(item, start_timer(nanoseconds(*timeout)) if timeout else False):
            return True
        if Thread.interrupted():
            raise Interrupted
        return False


@stands_for(f"{_PACKAGE}.LinkedTransferQueue")
class LinkedTransferQueue(HandingOver):
    may_be_overridden = True
    _is_lock_free = True

    @java("<init>()")
    def initialize(self) -> None:
        self._queue = TransferQueue()

    @java("put(Object)", "offer(Object,long,TimeUnit)", use=CHANGES)
    def put(self, item: object, *timeout: Any) -> Any:
        return self.offer(item)

    @java("tryTransfer(Object)", use=CHANGES)
    def try_transfer(self, item: object) -> Any:
        self._admit(item)
        return self._queue.try_transfer(item)
