"""What building a message does besides giving text, which is not worked out.

It calls `toString`, reads collections and arrays, changes a StringBuilder, and can throw.
"""

from typing import Any

from poolcheck.language.core import primitive
from poolcheck.language.jdk.declarations import READS, java, replaces
from poolcheck.language.jdk.iterators import Container, elements
from poolcheck.language.jdk.objects import JavaObject, Messenger, Text, Unknown, UnknownText
from poolcheck.language.jdk.runtime import jvm


@primitive
class StringBuilder(JavaObject):
    """It has no contents, but two threads can race on it."""

    _label = "stringBuilder"
    extends = "java.lang.StringBuilder"

    def unguarded(self) -> Any:
        return self

    def use(self) -> None:
        pass

    @java("toString()", use=READS)
    def text(self) -> Any:
        return jvm.some_text()


@primitive
class LocalBuilder(Messenger):
    """It stands for every StringBuilder, as long as the code stores none in a field or a cell."""


@primitive
class BoxedReal(Unknown):
    """A Float or a Double."""


@replaces("java.lang.Double", "valueOf(double)")
@replaces("java.lang.Float", "valueOf(float)")
def box_real(value: object) -> Any:
    return jvm.boxed_real()


@replaces("java.lang.String", "valueOf(Object)")
def text_of(value: object) -> Any:
    if value is not None:
        jvm.call_to_string(value)
    return plain_text(value)


def plain_text(value: object) -> Any:
    return value if isinstance(value, (Text, UnknownText)) else jvm.some_text()


def text_of_cells(array: Any) -> None:
    if array is not None and not isinstance(array, Unknown):
        for index in range(array.length):
            cell = jvm.load_cell(array, index)
            if jvm.is_instance(array, "[Ljava.lang.Object;"):
                text_of(cell)


def text_of_supplied(supplier: object) -> None:
    jvm.invoke(supplier, "get()")


def text_of_collection(collection: object) -> Any:
    if jvm.has_own_to_string() or not isinstance(collection, Container):
        for item in elements(collection):
            text_of(item)
    elif collection.unguarded() is not None:
        jvm.invoke(collection, "size()")
    return jvm.some_text()


def text_of_map(entries: object) -> Any:
    text_of_collection(jvm.invoke(entries, "keySet()"))
    return text_of_collection(jvm.invoke(entries, "values()"))


def expect_natural(count: Any) -> None:
    if isinstance(count, Unknown) or count < 0:
        jvm.doubt("a length of text may be negative")


def expect_within(text: object, *bounds: Any) -> None:
    """Of text that is not a constant, only the start is known to exist."""
    last = 0
    for bound in (*bounds, text._length if isinstance(text, Text) else 0):
        if isinstance(bound, Unknown) or bound < last:
            jvm.doubt("an index into text may be out of bounds")
            return
        last = bound


def expect_integer(value: object) -> None:
    is_number = _may_be_real(value) or jvm.is_instance(value, "java.lang.Number")
    if not is_number or isinstance(value, BoxedReal):
        jvm.throw("java.util.IllegalFormatConversionException")


def expect_real(value: object) -> None:
    if not _may_be_real(value):
        jvm.throw("java.util.IllegalFormatConversionException")


def _may_be_real(value: object) -> bool:
    return value is None or (isinstance(value, Unknown) and not isinstance(value, Messenger))
