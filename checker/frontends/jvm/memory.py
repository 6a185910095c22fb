"""Translates the creation of objects, and accesses to their fields and cells."""

from abc import ABC
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from itertools import dropwhile
from typing import Any

from poolcheck.frontends.jvm.classes import JavaField, JavaType
from poolcheck.frontends.jvm.classfile import STATIC, VOLATILE
from poolcheck.frontends.jvm.descriptors import OBJECT, class_in, is_reference
from poolcheck.frontends.jvm.operands import JavaCall, Operands
from poolcheck.frontends.jvm.races import Place, accessing
from poolcheck.frontends.jvm.sites import Site, recorded_sites
from poolcheck.frontends.jvm.statics import is_held
from poolcheck.frontends.translator.attributes import construction_of, load_attribute, read, write
from poolcheck.frontends.translator.boxes import in_form
from poolcheck.frontends.translator.builder import NO_CALL, PUBLISHED, Construction, ShownCall
from poolcheck.frontends.translator.construction import allocate, constructing
from poolcheck.frontends.translator.facts import Attribute
from poolcheck.frontends.translator.publication import let_escape
from poolcheck.frontends.translator.values import (
    Refusal,
    Static,
    Value,
    boolean,
    number,
    operand_of,
    shown,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import Unusable
from poolcheck.ir.goals import ASSERTIONS
from poolcheck.ir.ops import NULL, Const, Operand, StepKind, Var
from poolcheck.ir.types import INT, Kind
from poolcheck.language.jdk.objects import JavaArray
from poolcheck.language.jdk.texts import LocalBuilder

ENTER, EXIT = "__enter__", "__exit__"
"""How notes name the two ends of a `synchronized` block."""
_TRUSTED = ("java/util/concurrent/", "java/lang/", "jdk/", "sun/")
"""Where the JDK has races on purpose."""
_OPERATIONS = {
    "__getitem__": "read {}[]",
    "__setitem__": "write {}[]",
    ENTER: "lock {}",
    EXIT: "unlock {}",
}
_SHARED_BUILDER, _OWN_TO_STRING = "a StringBuilder is stored", "an object has its own toString"
_STORED = "is stored in a field or a cell"
_OPEN = "can be seen before its constructor returns"


class Memory(Operands, ABC):
    def initialize(self, of: JavaType) -> None:
        with self.concrete.running():
            self.concrete.initialize(of)

    def is_watched(self) -> bool:
        """Whether a race in the code that is being translated is the user's."""
        return (caller := self.caller()) is not None and not caller.owner.name.startswith(_TRUSTED)

    def note_stepping(self) -> None:
        if (sites := recorded_sites.get()) and not self.b.instant:
            sites.stepping.update(
                Site(it.method, it.index) for it in self.java_frames()[-1:] if it.method
            )

    # Objects

    def construct(
        self, of: JavaType, arguments: Sequence[Value], run: Callable[[Value], object]
    ) -> Value:
        b, caller = self.b, self.caller()
        if is_exception := of.is_a("java/lang/Throwable"):
            key: tuple[Hashable, ...] = tuple(
                it for it in arguments if isinstance(it, Const) and it.type.kinds
            )
        else:
            key = (b.site, *self._context())
        building = allocate(b, of.python_class, key, of.label, is_part=not is_exception)
        b.facts.collect((building.kind, "site"), b.site)
        if vars(of.python_class).get("has_own_to_string"):
            b.facts.collect(_OWN_TO_STRING)
        for field in of.instance_fields():
            zero = self.lift(self.constants.zero(field.descriptor))
            b.variables[building.number, field.attribute] = self._in_form(
                building.kind, field, zero
            )
        try:
            with constructing(b, building):
                run(building.target)
                self.expect_unpublished()
        except Refusal:
            self._open(building.kind)
            raise
        if (
            of.is_a("java/lang/AssertionError")
            and not b.observer
            and caller
            and not caller.owner.is_jdk
        ):
            self.note_stepping()
            b.emit(ops.Hit(ASSERTIONS))
        return building.target

    def _context(self) -> tuple[Hashable, ...]:
        """What tells apart the objects that one instruction makes: whose method it is in, or else
        who called the library's static factory.
        """
        context: list[Hashable] = []
        for frame in reversed(self.java_frames()):
            assert frame.method
            context.append((frame.method, frame.index))
            if isinstance(frame.receiver, (Var, Const)) and frame.receiver.type.kinds:
                kind = frame.receiver.type.kinds[0]
                return *context, self.b.facts.collected((kind, "site"))[0] if kind.dynamic else kind
            if not frame.method.owner.is_jdk:
                break
        return tuple(context)

    def publish_if_open(self, made: Value) -> None:
        """Call it once the constructor of the object's base class has run."""
        [kind] = operand_of(made, "constructed").type.kinds
        if self.b.facts.collected((self.b.heap.classes[kind], _OPEN)):
            let_escape(self.b, operand_of(made, "published"))

    def expect_unpublished(self) -> None:
        """An object's fields are variables during its constructor. If other threads can see it
        sooner, translate again, with its fields stored from the start.
        """
        for building in self.b.constructions:
            if (building.number, PUBLISHED) in self.b.variables:
                self._open(building.kind)

    def _open(self, kind: Kind) -> None:
        cls, facts = self.b.heap.classes[kind], self.b.facts
        if "java_type" in vars(cls) and not facts.collected((cls, _OPEN)):
            facts.collect((cls, _OPEN))
            facts.start_again()

    def _construction(self, owner: Operand) -> Construction | None:
        try:
            return construction_of(self.b, owner, owner.type.kinds[0])
        except Refusal:
            self._open(owner.type.kinds[0])
            raise

    # Fields

    def load_field(self, field: JavaField, /, *owner: Value) -> Value:
        if owner:
            return self.with_type(
                self.usable(owner[0]), lambda it, _: self._read(operand_of(it, "read"), field)
            )
        self.initialize(field.owner)
        if not is_held(field):
            return self.lift(self.concrete.statics.get(field), field.attribute)
        return self._read(self._holder(field), field)

    def store_field(self, field: JavaField, value: Value, /, *owner: Value) -> None:
        self.note_stored(value := self.coerce(value, field.descriptor))
        if owner:
            self.with_type(
                self.usable(owner[0]),
                lambda it, _: self._write(operand_of(it, "written"), field, value),
            )
        else:
            self.initialize(field.owner)
            self._write(self._holder(field), field, value)

    def _holder(self, field: JavaField) -> Operand:
        return operand_of(self.lift(self.concrete.statics.holders[field.owner]), "a class")

    def _in_form(self, kind: Kind, field: JavaField, value: Value) -> Value:
        return in_form(self.b, value, self.b.facts.forms[kind, field.attribute])

    def _attribute(self, owner: Operand, field: JavaField) -> Attribute:
        attribute = self.b.facts.attribute(owner.type.kinds[0], field.attribute)
        if attribute is None:
            self.refuse(str(self.caller()))
        return attribute

    def _place(self, owner: Operand, field: JavaField, writes: bool) -> Place | None:
        self.note_stepping()
        if field.has(VOLATILE) or not self.is_watched():
            return None
        if self.b.frame.hidden and writes:
            self.b.facts.collect((field, "is written through a handle"))
        elif not self.b.frame.hidden and self.b.facts.collected(
            (field, "is written through a handle")
        ):
            self.inexact(f"{field.name} is not volatile, and is written through a VarHandle")
        return Place(owner, field.name)

    def _read(self, owner: Operand, field: JavaField) -> Value:
        b = self.b
        if owner.type.scalar:
            return self.unbox(owner, field.descriptor)
        if not field.has(STATIC):
            self.expect_own_field(field)
        if building := self._construction(owner):
            value = b.variables[building.number, field.attribute]
            if isinstance(value, Unusable):
                b.facts.reform(building.kind, field.attribute, value)
            return value
        attribute = self._attribute(owner, field)
        if not attribute.fields[0].mutable:
            return read(b, owner, attribute)
        with accessing(
            b, self._place(owner, field, False), False, StepKind.READ, f"read {field.name}"
        ):
            return read(b, owner, attribute)

    def _write(self, owner: Operand, field: JavaField, value: Value) -> Value:
        b = self.b
        if not field.has(STATIC):
            self.expect_own_field(field)
        if building := self._construction(owner):
            b.variables[building.number, field.attribute] = self._in_form(
                building.kind, field, value
            )
            return NULL
        self._expect_own(owner)
        attribute = self._attribute(owner, field)
        with accessing(
            b, self._place(owner, field, True), True, StepKind.WRITE, f"write {field.name}"
        ):
            write(b, owner, attribute, value)
        return NULL

    def _expect_own(self, owner: Operand) -> None:
        if self.b.observer and not self.b.is_own(owner.type.kinds[0]):
            self.stop("a property calls this method, which changes the pool")

    # Arrays

    def _part(self, array: Value, name: str) -> Operand:
        with self.b.setting(frames=[*self.b.frames, self.new_frame(None)]):
            return operand_of(load_attribute(self.b, array, name), "a part")

    def length(self, array: Value) -> Value:
        return self.with_type(self.usable(array), lambda it, _: self._part(it, "length"))

    def load_cell(self, array: Value, index: Value, /) -> Value:
        b, place = self.b, self.number(index)

        def load(it: Value, of: JavaType) -> Value:
            items = self._part(it, "_items")
            b.facts.rely((items.type.kinds[0], "changes"))
            if items.type.kinds[0].dynamic or items.type.kinds[0] in b.facts.changed_lists:
                return self._on_cell(JavaArray.load, "__getitem__", it, place)
            known, at = self.known(items), place.value if isinstance(place, Const) else None
            if isinstance(known, list) and isinstance(at, int) and 0 <= at < len(known):
                return self.lift(known[at])
            return self.at_once(JavaArray.load, it, place)

        return self.with_type(self.usable(array), load)

    def store_cell(self, array: Value, index: Value, value: Value, /) -> None:
        place = self.number(index)
        self.note_stored(value)

        def checked(it: Operand, fits: bool) -> Value:
            return NULL if fits else self.throw("java.lang.ArrayStoreException")

        def store(it: Value, of: JavaType) -> Value:
            self._expect_own(operand_of(it, "written"))
            if is_reference(component := of.name[1:]) and component != OBJECT:
                self.by_class(value, class_in(component), NULL, checked)
            return self._on_cell(
                JavaArray.store, "__setitem__", it, place, self.coerce(value, component)
            )

        self.with_type(self.usable(array), store)

    def _on_cell(
        self, function: Any, name: str, array: Value, index: Operand, *value: Value
    ) -> Value:
        b, owner = self.b, operand_of(array, "indexed")
        place = Place(owner, cell=index) if self.is_watched() else None
        with (
            self.showing(name, owner, [index, *value]),
            accessing(b, place, bool(value), StepKind.CALL, ""),
        ):
            result = b.call(Static(function), array, index, *value)
            if not value and not b.quiet:
                b.emit(ops.ResultNote(name, shown(result)))
        return result

    # What stand-ins need too

    def showing(
        self,
        name: str,
        receiver: Operand,
        arguments: Sequence[Value],
        qualifier: str = "",
        *,
        locks: bool = False,
    ) -> AbstractContextManager[None]:
        """Have traces show the steps in the `with` block as one call."""
        b = self.b
        self.note_stepping()
        note = ops.CallNote(
            name, receiver, tuple(ops.Argument(shown(it)) for it in arguments), qualifier
        )
        owner = qualifier or "".join(kind.name for kind in receiver.type.kinds)
        operation = _OPERATIONS.get(name, f"{{}}.{name}()").format(owner)
        call = NO_CALL if name == "<init>" else ShownCall(StepKind.CALL, operation, note)
        frame = self.new_frame(None)
        frame.locks_callbacks = locks
        return b.setting(frames=[*b.frames, frame], shown_call=call)

    def at_once(self, function: Any, /, *arguments: Value) -> Value:
        b = self.b
        with b.setting(instant=True, quiet=True):
            return b.call(Static(function) if callable(function) else function, *arguments)

    def note_stored(self, value: Value) -> None:
        kinds = value.type.kinds if isinstance(value, (Var, Const)) else ()
        for kind in kinds:
            if self.b.heap.classes[kind] is LocalBuilder:
                self.b.facts.collect(_SHARED_BUILDER)
            elif getattr(self.b.heap.classes[kind], "is_iterator", False):
                self.b.facts.collect((kind, _STORED))

    def is_shared_iterator(self, receiver: Operand) -> bool:
        kind = receiver.type.kinds[0]
        if not getattr(self.b.heap.classes[kind], "is_iterator", False):
            return False
        return not kind.dynamic or bool(self.b.facts.collected((kind, _STORED)))

    def note_change(self, thing: Value, /) -> None:
        if self.is_watched():
            with accessing(
                self.b, Place(operand_of(thing, "changed")), True, StepKind.INTERNAL, ""
            ):
                pass

    def note_blocking(self) -> None:
        """Call it before anything that can wait for a lock."""
        frames = [it for it in self.b.frames if isinstance(it, JavaCall)]
        inner = list(dropwhile(lambda it: not it.locks_callbacks, frames))
        if any(it.method and not it.method.owner.is_jdk for it in inner):
            self.inexact("code that a collection calls can block while the collection is locked")

    def shares_builders(self) -> bool:
        return bool(self.b.facts.collected(_SHARED_BUILDER))

    def has_own_to_string(self) -> Value:
        is_made = bool(self.b.facts.collected(_OWN_TO_STRING))
        return boolean(is_made or self.concrete.has_own_to_string())

    def doubt(self, why: str, /) -> None:
        self.inexact(why)

    def inexact(self, why: str, /) -> None:
        if not self.b.observer:
            self.b.emit(ops.Choose(choice := self.b.register(INT), number(2)))
            self.b.when(choice, lambda: self.b.give_up(why))
