"""Static fields, and the initializers that give them their first values.

An initializer always runs as ordinary Python, even if it is first needed after threads have
started. That is right only if it touches nothing that those threads can change, which is checked.
"""

from collections.abc import Callable
from typing import Any

from poolcheck.frontends.jvm.classes import JavaField, JavaType, Method, Unsupported
from poolcheck.frontends.jvm.classfile import FINAL, STATIC, SYNTHETIC
from poolcheck.frontends.jvm.constants import Constants
from poolcheck.frontends.jvm.decoder import constant
from poolcheck.frontends.jvm.descriptors import is_reference
from poolcheck.frontends.jvm.messages import is_message
from poolcheck.language.core import NeedsThreads
from poolcheck.language.jdk.handles import FieldHandle, Lookup
from poolcheck.language.jdk.objects import ClassObject, EnumConstant, Text, Throwable, Unknown

_DO_IT_ELSEWHERE = "Do that in a method, or use the class before the first thread starts."
_ONLY_FIELDS = (
    "Some of the library's static initializers could not be run to their end. They are taken to "
    "do no more than set their class's fields, on which nothing here depends."
)


class Forbidden(Unsupported):
    """An initializer does something that cannot be left out."""

    def __init__(self, of: JavaType, action: str, repair: str = _DO_IT_ELSEWHERE) -> None:
        super().__init__(f"the static initializer of {of.simple_name} {action}", repair)


class Holder:
    """Has a class's static fields as attributes, except for final references."""

    def __init__(self, name: str) -> None:
        self.name = name


def is_immutable(value: object) -> bool:
    return value is None or isinstance(
        value, (int, Text, Unknown, ClassObject, EnumConstant, Lookup, FieldHandle)
    )


def is_held(field: JavaField) -> bool:
    return not (field.has(FINAL) and is_reference(field.descriptor))


class Statics:
    def __init__(self, constants: Constants, run: Callable[[Method], object]) -> None:
        self._constants, self._run = constants, run
        self.holders: dict[JavaType, Holder] = {}
        self.finals: dict[JavaField, Any] = {}
        self.under_way: list[JavaType] = []
        self.threads_run = False
        self._forbidden: dict[JavaType, Forbidden] = {}
        self._old: dict[int, object] = {}
        """By id, the objects that were made before the initializers that are under way."""
        self._new: dict[int, object] = {}

    def initialize(self, of: JavaType) -> None:
        if of in self._forbidden:
            raise self._forbidden[of]
        if of in self.holders:
            self._refuse_circle(of)
            return
        self.holders[of] = Holder(of.simple_name)
        fields = [each for each in of.fields.values() if each.has(STATIC)]
        for field in fields:
            self._set(field, self._first_value(field))
        if not self.under_way:
            self._old, self._new = self._old | self._new, {}
        self.under_way.append(of)
        try:
            self._run_initializer(of)
        except Forbidden as error:
            self._forbidden[of] = error
            raise
        except Unsupported as error:
            may_do_more = (of.is_from_source or not of.is_jdk) and _may_do_more(of)
            if may_do_more and of.is_from_source:
                self._forbidden[of] = Forbidden(of, f"cannot be run: {error.cause}", error.repair)
                raise self._forbidden[of] from None
            if may_do_more:
                self._constants.assumptions[_ONLY_FIELDS] = None
            for field in fields:
                if not (
                    field.constant
                    or (field.has(FINAL) and self.get(field) and is_immutable(self.get(field)))
                ):
                    self._set(field, self.failure(of, error))
        finally:
            self.under_way.pop()

    def failure(self, of: JavaType, error: Unsupported) -> Unknown:
        what = f"a value from the static initializer of {of.simple_name}, in which {error.cause}"
        if "static initializer" in error.cause:  # Name the first failure, and not each one since.
            what = error.cause.removeprefix("this depends on ")
        return self._constants.unknown(what)

    def get(self, field: JavaField) -> Any:
        return (
            vars(self.holders[field.owner])[field.attribute]
            if is_held(field)
            else self.finals[field]
        )

    def load(self, field: JavaField) -> Any:
        self.initialize(field.owner)
        if not field.has(FINAL):
            self._expect_own(field)
        return self.get(field)

    def store(self, field: JavaField, value: object) -> None:
        self.initialize(field.owner)
        self._expect_own(field)
        if (field.owner.name, field.name) == ("java/util/ImmutableCollections", "REVERSE"):
            value = self._constants.unknown("the order of an immutable map, which is random")
        if field.has(SYNTHETIC):  # An enum's array of constants never changes.
            self._new.pop(id(value), None)
        self._set(field, value)

    def note_new(self, made: object) -> None:
        if not (self.under_way and self.under_way[-1].is_jdk):
            self._new[id(made)] = made

    def made(self) -> list[object]:
        return [*self._old.values(), *self._new.values()]

    def expect_new(self, thing: object) -> None:
        """Call it before using a part of the object that can change."""
        if id(thing) in self._old and not is_immutable(thing):
            self.forbid_late(f"uses a {type(thing).__name__} that threads can change")

    def forbid_late(self, action: str) -> None:
        if self.threads_run and self.under_way and not self.under_way[-1].is_jdk:
            raise Forbidden(self.under_way[-1], action)

    def _expect_own(self, field: JavaField) -> None:
        if field.owner not in self.under_way and not field.owner.is_jdk:
            self.forbid_late(f"uses {field.name}, which threads can change")

    def _refuse_circle(self, of: JavaType) -> None:
        """Two threads could deadlock, each in one of the two initializers."""
        if of in self.under_way[:-1] and _initializer(of) and self.under_way[-1].is_from_source:
            if self.under_way[-1] not in of.lineage or of is not self.under_way[-2]:
                self.forbid_late(f"needs that of {of.simple_name}, which needs it")

    def _run_initializer(self, of: JavaType) -> None:
        for parent in of.lineage[1:2]:
            if not parent.is_jdk:
                self.initialize(parent)
        try:
            if method := _initializer(of):
                self._run(method)
        except NeedsThreads:
            raise Unsupported("the code makes a choice, waits, or runs for too long") from None
        except Throwable as thrown:
            if not of.is_jdk:
                raise Forbidden(of, f"throws {type(thrown).__name__}", "") from None
            raise Unsupported(f"{type(thrown).__name__} is thrown") from None

    def _set(self, field: JavaField, value: object) -> None:
        if is_held(field):
            setattr(self.holders[field.owner], field.attribute, value)
        else:
            self.finals[field] = value

    def _first_value(self, field: JavaField) -> object:
        if field.constant and field.owner.file:
            name, value, *_ = constant(field.owner.file, field.constant)
            if name != "unknown":
                return self._constants.text(value) if name == "text" else value
        return self._constants.zero(field.descriptor)


def _initializer(of: JavaType) -> Method | None:
    return of.methods.get(("<clinit>", "()V"))


def _may_do_more(of: JavaType) -> bool:
    """Whether its initializer may do more than set the class's own fields."""
    method = _initializer(of)
    for op in method.body.ops if method else ():
        if op.name == "put_static" and op.arguments[0].owner != of.name:
            return True
        if op.name == "invoke":
            call = op.arguments[1]
            is_own = not is_message(call) and not call.owner.startswith(("java/", "["))
            if is_own or call.name.startswith(("start", "execute", "submit", "schedule")):
                return True
    return False
