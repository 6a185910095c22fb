"""The atomic variables. Methods such as `updateAndGet` are read from the real classes."""

from typing import Any

from poolcheck.language.core import atomic, maybe, spuriously
from poolcheck.language.jdk.declarations import java, stands_for
from poolcheck.language.jdk.numbers import Int, Long
from poolcheck.language.jdk.objects import JavaObject
from poolcheck.language.jdk.runtime import jvm

_PACKAGE = "java.util.concurrent.atomic"


def weakly() -> None:
    if not jvm.is_called_by_jdk():
        jvm.inexact("an access is weaker than volatile, and only volatile ones are explored")


class AtomicAccess(JavaObject):
    """The operations of atomics and of handles. A handle's arguments begin with a place."""

    def _load(self, place: Any) -> Any:
        raise NotImplementedError

    def _store(self, place: Any, value: object) -> None:
        raise NotImplementedError

    def _sum(self, old: int, amount: int) -> Any:
        raise NotImplementedError

    @java("getVolatile")
    @atomic
    def get(self, *place: object) -> Any:
        return self._load(place)

    @java("setVolatile")
    @atomic
    def set(self, *arguments: object) -> None:
        self._store(arguments[:-1], arguments[-1])

    @java("getAndSet")
    @atomic
    def get_and_set(self, *arguments: object) -> Any:
        old = self._load(arguments[:-1])
        self._store(arguments[:-1], arguments[-1])
        return old

    @java("compareAndSet")
    @atomic
    def compare_and_set(self, *arguments: object) -> bool:
        if not jvm.same(self._load(arguments[:-2]), arguments[-2]):
            return False
        self._store(arguments[:-2], arguments[-1])
        return True

    @java("compareAndExchange")
    @atomic
    def compare_and_exchange(self, *arguments: object) -> Any:
        old = self._load(arguments[:-2])
        self.compare_and_set(*arguments)
        return old

    @java("getAndAdd")
    @atomic
    def get_and_add(self, *arguments: Any) -> Any:
        old = self._load(arguments[:-1])
        self._store(arguments[:-1], self._sum(old, arguments[-1]))
        return old

    @java("addAndGet")
    def add_and_get(self, *arguments: Any) -> Any:
        return self._sum(self.get_and_add(*arguments), arguments[-1])

    @java("getAndIncrement")
    def get_and_increment(self, *place: object) -> Any:
        return self.get_and_add(*place, 1)

    @java("getAndDecrement")
    def get_and_decrement(self, *place: object) -> Any:
        return self.get_and_add(*place, -1)

    @java("incrementAndGet")
    def increment_and_get(self, *place: object) -> Any:
        return self.add_and_get(*place, 1)

    @java("decrementAndGet")
    def decrement_and_get(self, *place: object) -> Any:
        return self.add_and_get(*place, -1)

    @java("weakCompareAndSetVolatile")
    @atomic
    def may_compare_and_set(self, *arguments: object) -> bool:
        if not jvm.is_called_by_jdk() and maybe():  # The JDK itself always tries again.
            spuriously()
            return False
        return self.compare_and_set(*arguments)

    @java("getPlain", "getOpaque", "getAcquire")
    @atomic
    def get_weakly(self, *place: object) -> Any:
        weakly()
        return self.get(*place)

    @java("setPlain", "setOpaque", "setRelease", "lazySet")
    @atomic
    def set_weakly(self, *arguments: object) -> None:
        weakly()
        self.set(*arguments)

    @java(*(f"weakCompareAndSet{mode}" for mode in ("", "Plain", "Acquire", "Release")))
    @atomic
    def compare_and_set_weakly(self, *arguments: object) -> bool:
        weakly()
        return self.may_compare_and_set(*arguments)


@stands_for(f"{_PACKAGE}.AtomicReference")
class AtomicReference(AtomicAccess):
    _value: Any = None

    @java("<init>")
    def initialize(self, *value: object) -> None:
        if value:
            self._value = value[0]

    @java("get()")
    def get_value(self) -> Any:
        return self.get()

    @java("set")
    def set_value(self, value: object) -> None:
        self.set(value)

    def _load(self, place: Any) -> Any:
        return self._value

    def _store(self, place: Any, value: object) -> None:
        self._value = value


@stands_for(f"{_PACKAGE}.AtomicBoolean")
class AtomicBoolean(AtomicReference):
    _value = False


@stands_for(f"{_PACKAGE}.AtomicInteger")
class AtomicInteger(AtomicReference):
    _value: Any = Int(0)

    def _sum(self, old: int, amount: int) -> Any:
        return jvm.calculate("add32", old, amount)


@stands_for(f"{_PACKAGE}.AtomicLong")
class AtomicLong(AtomicReference):
    _value: Any = Long(0)

    def _sum(self, old: int, amount: int) -> Any:
        return jvm.calculate("add64", old, amount)

    @java("longValue()")
    def long_value(self) -> Any:
        return self.get()


@stands_for(f"{_PACKAGE}.LongAdder")
class LongAdder(AtomicLong):
    """The real sum is no snapshot, but while it only grows it is a value that the adder has had."""

    @java("add(long)")
    @atomic
    def add(self, amount: int) -> None:
        if amount < 0:
            jvm.inexact("a LongAdder is decreased, so its sum may be a value that it never had")
        self.get_and_add(amount)

    @java("sum()")
    def total(self) -> Any:
        return self.get()

    @java("reset()")
    def reset(self) -> None:
        self.set(AtomicLong._value)
