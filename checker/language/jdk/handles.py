"""VarHandles and atomic field updaters. Each knows its field from the moment it is made."""

from typing import Any

from poolcheck.language.core import primitive
from poolcheck.language.jdk.atomics import AtomicAccess
from poolcheck.language.jdk.declarations import java, replaces
from poolcheck.language.jdk.objects import ClassObject, JavaObject
from poolcheck.language.jdk.runtime import jvm

_HANDLES, _ATOMIC = "java.lang.invoke.MethodHandles", "java.util.concurrent.atomic"


@primitive
class FieldHandle(AtomicAccess):
    extends = "java.lang.invoke.VarHandle"

    def __init__(self, field: object, is_long: bool) -> None:
        self._field, self._is_long = field, is_long

    def _load(self, place: Any) -> Any:
        return jvm.load_field(self._field, *place)

    def _store(self, place: Any, value: object) -> None:
        jvm.store_field(self._field, value, *place)

    def _sum(self, old: int, amount: int) -> Any:
        if self._is_long:
            return jvm.calculate("add64", old, amount)
        return jvm.calculate("add32", old, amount)

    @java("get")
    def plain_get(self, *place: object) -> Any:
        return self.get_weakly(*place)

    @java("set")
    def plain_set(self, *arguments: object) -> None:
        self.set_weakly(*arguments)


@primitive
class CellHandle(FieldHandle):
    def _load(self, place: Any) -> Any:
        return jvm.load_cell(*place)

    def _store(self, place: Any, value: object) -> None:
        jvm.store_cell(place[0], place[1], value)


@primitive
class ReferenceUpdater(FieldHandle):
    extends = f"{_ATOMIC}.AtomicReferenceFieldUpdater"

    def plain_get(self, *place: object) -> Any:
        return self.get(*place)

    def plain_set(self, *arguments: object) -> None:
        self.set(*arguments)


@primitive
class IntegerUpdater(ReferenceUpdater):
    extends = f"{_ATOMIC}.AtomicIntegerFieldUpdater"


@primitive
class LongUpdater(ReferenceUpdater):
    extends = f"{_ATOMIC}.AtomicLongFieldUpdater"


@replaces(ReferenceUpdater.extends, "newUpdater")
def reference_updater(cls: object, of: object, name: object) -> Any:
    return jvm.field_handle(ReferenceUpdater, cls, name)


@replaces(IntegerUpdater.extends, "newUpdater")
def integer_updater(cls: object, name: object) -> Any:
    return jvm.field_handle(IntegerUpdater, cls, name)


@replaces(LongUpdater.extends, "newUpdater")
def long_updater(cls: object, name: object) -> Any:
    return jvm.field_handle(LongUpdater, cls, name)


@primitive
class Lookup(JavaObject):
    extends = f"{_HANDLES}$Lookup"

    def __init__(self, cls: object) -> None:
        self._class = cls

    @java("lookupClass()")
    def lookup_class(self) -> Any:
        return self._class

    @java("findVarHandle", "findStaticVarHandle")
    def find(self, cls: object, name: object, of: object) -> Any:
        return jvm.field_handle(FieldHandle, cls, name)


@replaces(_HANDLES, "lookup()")
def lookup() -> Any:
    return Lookup(jvm.calling_class())


@replaces(_HANDLES, "privateLookupIn")
def private_lookup(cls: object, caller: object) -> Any:
    return Lookup(cls)


@replaces(_HANDLES, "arrayElementVarHandle")
def cell_handle(cls: ClassObject) -> Any:
    return CellHandle(None, cls.qualified == "[J")


@replaces(
    "java.lang.invoke.VarHandle",
    *(f"{it}Fence" for it in ("full", "acquire", "release", "loadLoad", "storeStore")),
)
def fence() -> None:
    pass
