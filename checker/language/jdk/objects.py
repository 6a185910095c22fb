"""The classes that the JVM itself knows: Object, String, Class, Enum, Throwable and arrays."""

import re
from typing import Any, ClassVar

from poolcheck.language.core import primitive
from poolcheck.language.intrinsics import cell, set_cell
from poolcheck.language.jdk.declarations import java, replaces, stands_for
from poolcheck.language.jdk.numbers import Int
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.waiting import WaitSet, of_milliseconds, take
from poolcheck.language.locks import Lock


@stands_for("java.lang.Object")
class JavaObject(Lock, WaitSet):
    """Every object is its own monitor."""

    extends: ClassVar[str] = "java.lang.Object"
    implements: ClassVar[tuple[str, ...]] = ()
    """These two place a class that stands for no real one, such as an iterator, among Java's."""
    inherits: ClassVar[tuple[str, ...]] = ()
    """The methods for which a superclass's bytecode serves, although the real class has its own."""
    may_be_overridden: ClassVar[bool] = True
    """False if the real methods may call each other where the stand-in's do not."""

    def enter_monitor(self) -> None:
        take(self)

    def exit_monitor(self) -> None:
        if not jvm.is_observing():
            self.release()

    @java("<init>()")
    def initialize(self) -> None:
        pass

    @java("equals(Object)")
    def equals(self, other: object) -> bool:
        return jvm.same(self, other)

    @java("hashCode()")
    def hash_code(self) -> Any:
        return jvm.unknown("an identity hash code")

    @java("getClass()")
    def get_class(self) -> Any:
        return jvm.class_of(self)

    @java("wait()", "wait(long)")
    def wait_on_monitor(self, milliseconds: int = 0) -> None:
        if milliseconds == 0:
            self._wait_on(self, None)
        else:
            self._wait_on(self, of_milliseconds(milliseconds))

    @java("notify()")
    def notify(self) -> None:
        self._notify(self, False)

    @java("notifyAll()")
    def notify_all(self) -> None:
        self._notify(self, True)


class OwnEquality:
    """A base of each class that overrides `equals`, so that Python's collections call that."""

    def __eq__(self, other: object) -> bool:
        return other is not None and bool(jvm.invoke(self, "equals(Object)", other))

    def __hash__(self) -> int:
        return 0


class UnfitKey(OwnEquality):
    """It overrides `equals` but not `hashCode`, so a hash table finds it only by luck."""


class LooseKey(OwnEquality):
    """Its hash code may change, or differ from that of an equal object."""

    _first_hash: Any = None


@primitive
class Unknown(OwnEquality, JavaObject):
    """A value that is not worked out, such as a double. Nothing may depend on it."""

    def __init__(self, name: str, what: str) -> None:
        self.name, self.what = name, what


@primitive
class Messenger(Unknown):
    """A logger, a StringBuilder or the like, whose methods do nothing."""


@primitive
class UnknownText(Messenger):
    """A String that is put together while threads run."""

    extends = "java.lang.String"

    def __init__(self, name: str, what: str, outline: str) -> None:
        """`outline` has the constant parts."""
        self.name, self.what, self.outline = name, what, outline


@stands_for("java.lang.String")
class Text(OwnEquality, JavaObject):
    extends = "java.lang.String"

    def __init__(self, value: str, literal: "Text | None" = None) -> None:
        """`literal` is the equal String from a class file, if this is not that one."""
        self.value = self.outline = value
        self._literal, self._length = literal or self, Int(len(value))
        code = sum(ord(unit) * pow(31, n, 2**32) for n, unit in enumerate(reversed(value)))
        is_number = re.fullmatch(r"[-+]?[0-9]{1,10}", value) and -(2**31) <= int(value) < 2**31
        self._number = Int(value) if is_number else None
        self._hash = Int((code + 2**31) % 2**32 - 2**31)

    @java("equals(Object)")
    def equals(self, other: Any) -> bool:
        if isinstance(other, Unknown):
            jvm.refuse("text that is built while threads run is compared")
        return isinstance(other, Text) and other._literal is self._literal

    @java("hashCode()")
    def hash_code(self) -> Any:
        return self._hash

    @java("length()")
    def length(self) -> int:
        return self._length

    @java("isEmpty()")
    def is_empty(self) -> bool:
        return self._length == 0

    @java("intern()")
    def intern(self) -> Any:
        return self._literal

    @java("toString()")
    def itself(self) -> Any:
        return self


@replaces("java.lang.Integer", "parseInt(String)")
def parse_int(text: object) -> Any:
    if isinstance(text, Unknown):
        jvm.doubt("text that is built while threads run may not be a number")
        return jvm.unknown("a number that is read from unknown text")
    if not isinstance(text, Text) or text._number is None:
        jvm.throw("java.lang.NumberFormatException")
    return text._number


@replaces("java.util.EnumMap", "getKeyUniverse(Class)")
@replaces("java.util.EnumSet", "getUniverse(Class)")
def constants_of(cls: Any) -> Any:
    return jvm.static(cls.qualified, "$VALUES")


@stands_for("java.lang.Class")
class ClassObject(JavaObject):
    extends = "java.lang.Class"

    def __init__(self, name: str, qualified: str, has_assertions: bool) -> None:
        self.name, self.qualified, self._has_assertions = name, qualified, has_assertions
        self._is_array = qualified.startswith("[")

    @java("desiredAssertionStatus()")
    def has_assertions(self) -> bool:
        return self._has_assertions

    @java("isInstance(Object)")
    def is_instance(self, value: object) -> bool:
        return jvm.is_instance(value, self.qualified)

    @java("getSuperclass()")
    def superclass(self) -> Any:
        return jvm.superclass_of(self.qualified)

    @java("isArray()")
    def is_array(self) -> bool:
        return self._is_array

    @java("getClassLoader()")
    def loader(self) -> Any:
        return jvm.unknown("a class loader")


@stands_for("java.lang.Enum")
class EnumConstant(JavaObject):
    @java("<init>(String,int)")
    def named(self, name: Text, ordinal: int) -> None:
        self.name, self._name, self._ordinal = name.value, name, ordinal

    @java("name()", "toString()")
    def get_name(self) -> Any:
        return self._name

    @java("ordinal()")
    def ordinal(self) -> int:
        return self._ordinal

    @java("compareTo")
    def compare_to(self, other: Any) -> Any:
        return jvm.calculate("sub32", self._ordinal, jvm.invoke(other, "ordinal()"))

    @java("hashCode()")
    def hash_code(self) -> Any:
        return super().hash_code()


@stands_for("java.lang.Throwable")
class Throwable(JavaObject, Exception):
    extends = "java.lang.RuntimeException"

    _message: Any = None
    _cause: Any = None

    def __init__(self) -> None:
        self._message = jvm.some_text()

    @java(
        "<init>()",
        "<init>(String)",
        "<init>(String,Throwable)",
        "<init>(String,Throwable,boolean,boolean)",
    )
    def with_message(self, message: Any = None, cause: Any = None, *settings: bool) -> None:
        self._message, self._cause = message, cause

    @java("<init>(Throwable)")
    def with_cause(self, cause: Any) -> None:
        self.with_message(None if cause is None else jvm.some_text(), cause)

    @java("getMessage()")
    def message(self) -> Any:
        return self._message

    @java("getCause()")
    def cause(self) -> Any:
        return self._cause

    @java("initCause(Throwable)")
    def set_cause(self, cause: Any) -> Any:
        self._cause = cause
        return self

    @java("fillInStackTrace()", "addSuppressed(Throwable)", "setStackTrace", "printStackTrace")
    def ignore(self, *details: object) -> Any:
        return self

    @java("getStackTrace()", "getSuppressed()")
    def details(self) -> Any:
        return jvm.unknown("a stack trace or a suppressed exception")


@replaces("java.lang.NullPointerException", "getMessage()")
def helpful_message(exception: Throwable) -> Any:
    return jvm.some_text() if exception._message is None else exception._message


@primitive
class JavaArray(JavaObject):
    def fill(self, length: int, zero: object) -> None:
        if length < 0:
            jvm.throw("java.lang.NegativeArraySizeException")
        self.length = length
        items = []
        for _ in range(length):
            items.append(zero)
        self._items = items

    def load(self, index: int) -> Any:
        return cell(self._items, self._checked(index))

    def store(self, index: int, value: object) -> None:
        set_cell(self._items, self._checked(index), value)

    def _checked(self, index: int) -> int:
        if index < 0 or index >= self.length:
            jvm.throw("java.lang.ArrayIndexOutOfBoundsException")
        return index

    @java("clone()")
    def clone(self) -> Any:
        return copy_of(self, self.length)


@replaces(
    "java.util.Arrays",
    *(f"copyOf({it}[],int)" for it in ("Object", "int", "long", "boolean")),
)
def copy_of(array: Any, length: int) -> Any:
    if array is None:
        jvm.throw("java.lang.NullPointerException")
    copy = jvm.new_array(array, length)
    for index in range(min(length, array.length)):
        jvm.at_once(JavaArray.store, copy, index, jvm.load_cell(array, index))
    return copy


@replaces("java.util.Arrays", "copyOf(Object[],int,Class)")
def copy_as(array: Any, length: int, cls: Any) -> Any:
    if cls.qualified != "[Ljava.lang.Object;":
        jvm.refuse("copying an array into one of another class")
    copy = jvm.new_array(None, length)
    copy_between(array, 0, copy, 0, min(length, array.length))
    return copy


@replaces("java.lang.System", "arraycopy")
def copy_between(source: Any, start: int, target: Any, first: int, count: int) -> None:
    if source is None or target is None:
        jvm.throw("java.lang.NullPointerException")
    if (
        min(start, first, count) < 0
        or start + count > source.length
        or first + count > target.length
    ):
        jvm.throw("java.lang.ArrayIndexOutOfBoundsException")
    for place in range(count):
        # An array may be copied onto itself.
        offset = place if first <= start else count - 1 - place
        jvm.store_cell(target, first + offset, jvm.load_cell(source, start + offset))
