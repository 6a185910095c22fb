"""The objects of which one run has a single copy: literals, classes and unknown values."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from poolcheck.frontends.jvm.classes import JavaField, JavaType
from poolcheck.frontends.jvm.descriptors import is_reference
from poolcheck.language.jdk.numbers import Int, Long
from poolcheck.language.jdk.objects import ClassObject, Messenger, Text, Unknown, UnknownText
from poolcheck.language.jdk.texts import BoxedReal, LocalBuilder

T = TypeVar("T")
_LONGEST_SHOWN = 40
_MAYBE_MESSAGE = "the message of an exception from the library, which may be null"


def printable(text: str) -> str:
    """Java's text with its surrogates joined."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _quoted(text: str) -> str:
    shown = printable(text[:_LONGEST_SHOWN]) + "…" * (len(text) > _LONGEST_SHOWN)
    return f'"{repr(shown)[1:-1]}"'


class Constants:
    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}
        self.messenger = Messenger("logger", "a logger or a StringBuffer")
        self.local_builder = LocalBuilder("stringBuilder", "a StringBuilder")
        self.boxed_real = BoxedReal("?", "a float or a double")
        self.assumptions: dict[str, None] = {}
        self.clocks_read: set[str] = set()

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        found: T = self._made[key]
        return found

    def text(self, value: str, literal: Text | None = None) -> Text:
        """With `literal`, a new String that equals it."""
        made = Text(value, literal) if literal else self.once((Text, value), lambda: Text(value))
        vars(made)["name"] = _quoted(value)
        return made

    def unknown(self, what: str) -> Unknown:
        return self.once((Unknown, what), lambda: Unknown("?", what))

    def unknown_text(self, outline: str) -> UnknownText:
        what = "text that is built while threads run"
        return self.once(
            (UnknownText, outline), lambda: UnknownText(_quoted(outline), what, outline)
        )

    def class_object(self, of: JavaType) -> ClassObject:
        name, qualified = f"{of.simple_name}.class", of.name.replace("/", ".")
        key = of if of.host is not of else of.name
        return self.once((ClassObject, key), lambda: ClassObject(name, qualified, not of.is_jdk))

    def handle(self, cls: Any, field: JavaField) -> object:
        return self.once((cls, field), lambda: cls(field, field.descriptor == "J"))

    def exception(self, of: JavaType) -> Any:
        """What the JVM or a stand-in throws. It has no cause, and its message is not known."""

        def make() -> object:
            made = self.blank(of)
            made.name, made._message = of.simple_name, self.unknown(_MAYBE_MESSAGE)
            return made

        return self.once((Exception, of), make)

    def blank(self, of: JavaType) -> Any:
        """A new object, whose constructor has not run."""
        made = of.python_class.__new__(of.python_class)
        vars(made).update({it.attribute: self.zero(it.descriptor) for it in of.instance_fields()})
        return made

    def zero(self, descriptor: str) -> object:
        if descriptor in ("F", "D"):
            return self.unknown("a float or a double")
        if is_reference(descriptor):
            return None
        return False if descriptor == "Z" else Long(0) if descriptor == "J" else Int(0)
