"""Java's values during translation: numbers, references, their types and their exceptions."""

from __future__ import annotations

import ast
from abc import ABC
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

from poolcheck.frontends.jvm.classes import JavaType, Method, Unsupported
from poolcheck.frontends.jvm.concrete import CACHED_BOXES, DIALS, Concrete
from poolcheck.frontends.jvm.constants import printable
from poolcheck.frontends.jvm.descriptors import BOX_CLASSES
from poolcheck.frontends.jvm.flow import flow_of
from poolcheck.frontends.jvm.machine import internal
from poolcheck.frontends.jvm.messaging import Messaging
from poolcheck.frontends.translator.boxes import both_opened, opened
from poolcheck.frontends.translator.builder import Builder, InlinedCall
from poolcheck.frontends.translator.scalars import (
    compute,
    each_group,
    each_kind,
    identical,
    if_none,
)
from poolcheck.frontends.translator.source import Source, as_definition
from poolcheck.frontends.translator.values import FALSE, Static, Value, boolean, number, operand_of
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.instants import LONGEST, Dial
from poolcheck.ir.operators import MACHINE
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.position import Position
from poolcheck.ir.types import BOOL, INT_32, LONG, Kind, Ref, Type
from poolcheck.language.jdk.numbers import BOXES
from poolcheck.language.jdk.objects import Messenger, Text, Unknown, UnknownText

_BOXED_CLASSES = {cls.type.scalar: BOX_CLASSES[code] for code, cls in BOXES.items()}
_NO_SOURCE = Source(
    "",
    (),
    as_definition(ast.Lambda(ast.arguments([], [], None, [], [], None, []), ast.Constant(None))),
    "",
)


def _no_function() -> None:
    pass


@dataclass(eq=False)
class JavaCall(InlinedCall):
    method: Method | None = None
    """None for the frame that stands between Java code and a stand-in."""
    index: int = 0
    """Of the operation that is being translated."""
    arguments: tuple[Value, ...] = ()
    locks_callbacks: bool = False
    """The real method holds a lock while it calls the user's code, and the stand-in does not."""

    def is_in_open_loop(self, position: Position) -> bool:
        return self.method is not None and self.index in flow_of(self.method.body).in_loops


class Operands(Messaging[Value], ABC):
    def __init__(self, b: Builder, concrete: Concrete) -> None:
        super().__init__(concrete.loader, concrete.constants)
        self.b, self.concrete = b, concrete

    def new_frame(self, method: Method | None, receiver: Value | None = None) -> JavaCall:
        function: Any = _no_function
        return JavaCall(
            next(self.b.numbers),
            function,
            _NO_SOURCE,
            receiver,
            self.b.site,
            not method,
            called_at=self.b.position,
            ownership=(not method.owner.is_jdk) + method.owner.is_from_source if method else 0,
            method=method,
            locks_callbacks=bool(method and method.name in self.locking_methods(receiver)),
        )

    def locking_methods(self, receiver: Value | None) -> Collection[str]:
        kinds = receiver.type.kinds if isinstance(receiver, (Var, Const)) else ()
        return getattr(self.b.heap.classes[kinds[0]], "locks_callbacks", ()) if kinds else ()

    def java_frames(self) -> list[JavaCall]:
        return [it for it in self.b.frames if isinstance(it, JavaCall) and it.method]

    def caller(self) -> Method | None:
        return next((it.method for it in reversed(self.java_frames())), None)

    def lift(self, thing: object, name: str = "") -> Value:
        return self.b.heap.lift(thing, name)

    def known(self, value: Value) -> object:
        if isinstance(value, Const) and isinstance(ref := value.value, Ref):
            things = self.b.heap.instances.get(ref.kind)
            return things and things[ref.slot]
        return value.value if isinstance(value, Static) else None

    def stop(self, cause: str) -> NoReturn:
        self.fail(Unsupported(cause))

    def fail(self, error: Unsupported) -> NoReturn:
        """Make it an error to get here. That is shown at the user's own line."""
        b, frames, cause = self.b, self.java_frames(), error.cause
        position = b.position
        for frame, called in pairwise(frames):
            assert frame.method and called.method
            if called.method.owner.is_jdk and not frame.method.owner.is_jdk:
                position = frame.method.position(frame.method.body.ops[frame.index].line)
                cause = (
                    error.cause
                    if str(called.method) in cause
                    else f"in {called.method}, {error.cause}"
                )
        if not (frames and frames[-1].method and frames[-1].method.owner.is_jdk):
            position, cause = b.position, error.cause
        b.end(ops.Fault(position, cause, error.repair))
        raise DeadEnd

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except Unsupported as error:
            self.fail(error)

    # Numbers

    def usable(self, value: Value, allowed: type | tuple[type, ...] = ()) -> Value:
        """The value, on the paths where it is not `Unknown`."""
        b, kinds = self.b, value.type.kinds if isinstance(value, (Var, Const)) else ()
        classes = b.heap.classes
        unknown = [
            it
            for it in kinds
            if issubclass(classes[it], Unknown) and not issubclass(classes[it], allowed)
        ]
        if not unknown:
            return value
        rest = tuple(it for it in kinds if it not in unknown)

        def of_group(it: Operand) -> Value:
            if it.type.kinds != rest:
                self.stop(f"this depends on {b.heap.instances[it.type.kinds[0]][0].what}")
            return it

        groups = [*((it,) for it in unknown), *[rest] * bool(rest)]
        present = operand_of(value, "used")
        return if_none(b, present, lambda: NULL, lambda it: each_group(b, it, groups, of_group))

    def number(self, value: Value) -> Operand:
        return operand_of(opened(self.b, self.usable(value), lambda it: it), "a number")

    def coerce(self, value: Value, descriptor: str) -> Value:
        if not isinstance(value, (Var, Const)) or not value.type.numeric:
            return value
        if descriptor == "J" and value.type != LONG:
            return self._retyped(value, LONG)
        if descriptor == "Z" and value.type != BOOL:
            return compute(self.b, "lt", BOOL, number(0), value)
        return value

    def box(self, value: Value, descriptor: str) -> Value:
        b = self.b
        if isinstance(self.known(value), Unknown):
            return value
        plain = self.number(value)
        if descriptor == "J":  # The engines use this number for null.
            b.when(
                identical(b, plain, Const(-(2**63), LONG)),
                lambda: b.give_up("Long.MIN_VALUE is boxed"),
            )
        return self._retyped(plain, BOXES[descriptor].type)

    def unbox(self, value: Operand, descriptor: str) -> Operand:
        return self._retyped(value, {"J": LONG, "Z": BOOL}.get(descriptor, INT_32))

    def _retyped(self, value: Operand, to: Type) -> Operand:
        return compute(self.b, "or64", to, value, number(0))

    def calculate(self, operator: str, left: Value, right: Value, /) -> Value:
        result = LONG if MACHINE[operator][1] == 64 else INT_32
        return compute(self.b, operator, result, self.number(left), self.number(right))

    def arithmetic(self, name: str, descriptor: str, left: Value, right: Value) -> Value:
        b = self.b
        if name in ("quot", "rem"):
            is_zero = identical(b, right := self.number(right), number(0))
            b.when(is_zero, lambda: self.throw("java.lang.ArithmeticException"))
        for each in (left, right):
            if isinstance(self.known(each), Unknown):
                return each
        operands = self.number(left), self.number(right)
        if name in ("add", "sub"):
            self.note_spans(*operands)
        else:
            self._expect_no_instant(*operands)
        return self.calculate(f"{name}{64 if descriptor == 'J' else 32}", *operands)

    def _dials(self, operands: tuple[Operand, ...]) -> list[Dial]:
        """Those of the clocks that are read, if the operands can be instants."""
        if not any(it.type.timed for it in operands):
            return []
        return [DIALS[str(unit)] for unit in self.b.facts.collected("clocks")]

    def note_spans(self, *operands: Operand) -> None:
        """Tell the clock of constants that are added to a time or compared with one."""
        self._expect_one_clock(operands)
        constants = [it.value for it in operands if isinstance(it, Const)]
        for dial in self._dials(operands) if len(constants) == 1 else ():
            assert isinstance(constants[0], int)
            if (span := abs(constants[0]) * dial.microseconds // dial.units) < LONGEST:
                self.b.facts.time.note_span(span)

    def _expect_no_instant(self, *operands: Operand) -> None:
        """Only a number near a clock's reading moves with time, so it cannot be scaled or cut."""
        b = self.b
        for dial in self._dials(operands):
            for each in (it for it in operands if it.type.timed):
                cause = "a clock's reading is scaled or cut short, and not a difference of two"
                b.when(self._is_on(dial, each), partial(b.give_up, cause))

    def _expect_one_clock(self, operands: tuple[Operand, ...]) -> None:
        b = self.b
        units = self.constants.clocks_read | {*map(str, b.facts.collected("clocks"))}
        dials = [DIALS[it] for it in sorted(units)]
        if len(dials) == 2 and all(it.type.timed for it in operands):
            cause = (
                "readings of nanoTime and currentTimeMillis are compared, which may go either way"
            )
            for order in (dials, dials[::-1]):
                b.when(
                    compute(b, "and", BOOL, *map(self._is_on, order, operands)),
                    partial(b.give_up, cause),
                )

    def _is_on(self, dial: Dial, value: Operand) -> Operand:
        is_after = compute(self.b, "lt", BOOL, Const(dial.earliest, LONG), value)
        is_before = compute(self.b, "lt", BOOL, value, Const(dial.latest, LONG))
        return compute(self.b, "and", BOOL, is_after, is_before)

    # References

    def type_of(self, value: Operand) -> JavaType:
        """For an operand of one kind, or a boxed number."""
        if value.type.scalar in _BOXED_CLASSES:
            return self.loader.named(_BOXED_CLASSES[value.type.scalar])
        if value.type.scalar:
            self.refuse("a number that a VarHandle would box")
        return self.loader.type_of(self.b.heap.classes[value.type.kinds[0]])

    def _by_null(
        self, value: Value, null: Callable[[], Value], use: Callable[[Operand], Value]
    ) -> Value:
        def present(it: Operand) -> Value:
            with self.refusing():
                return use(it)

        return opened(
            self.b, value, lambda it: if_none(self.b, operand_of(it, "used"), null, present)
        )

    def with_type(self, value: Value, use: Callable[[Value, JavaType], Value]) -> Value:
        def of_one(it: Operand, *_: Kind) -> Value:
            with self.refusing():
                return use(it, self.type_of(it))

        def present(it: Operand) -> Value:
            return of_one(it) if it.type.scalar else each_kind(self.b, it, of_one)

        return self._by_null(value, partial(self.throw, "java.lang.NullPointerException"), present)

    def by_class(
        self, value: Value, cls: str, null: Value, use: Callable[[Operand, bool], Value]
    ) -> Value:
        """Pass on the value, and whether it is such an instance. An opaque one always is."""

        def fits(kind: Kind) -> bool:
            own = self.b.heap.classes[kind]
            is_opaque = issubclass(own, Unknown) and own is not UnknownText
            return is_opaque or self.loader.type_of(own).is_a(cls)

        def present(it: Operand) -> Value:
            if it.type.scalar:
                return use(it, self.type_of(it).is_a(cls))
            fitting = tuple(filter(fits, it.type.kinds))
            others = tuple(kind for kind in it.type.kinds if kind not in fitting)
            if not (fitting and others):
                return use(it, not others)
            groups = sorted([fitting, others], key=len)
            return each_group(self.b, it, groups, lambda one: use(one, one.type.kinds == fitting))

        return self._by_null(value, lambda: null, present)

    def is_instance(self, value: Value, cls: str, /) -> Value:
        value = self.usable(value, UnknownText)
        return self.by_class(value, internal(cls), FALSE, lambda _, fits: boolean(fits))

    def cast(self, value: Value, cls: str) -> Value:
        def checked(it: Operand, fits: bool) -> Value:
            return it if fits else self.throw("java.lang.ClassCastException")

        return self.by_class(value, cls, NULL, checked)

    def same(self, left: Value, right: Value, /) -> Operand:
        b, allowed = self.b, (Messenger,) if NULL in (left, right) else ()
        left, right = self.usable(left, allowed), self.usable(right, allowed)

        def compare(first: Value, second: Value) -> Operand:
            one, other = operand_of(first, "compared"), operand_of(second, "compared")
            if one.type.numeric != other.type.numeric:
                self.refuse("a number that a VarHandle would box")
            if one.type.join(other.type) is None and not one.type.numeric:
                return compute(b, "and", BOOL, identical(b, one, NULL), identical(b, other, NULL))
            is_equal = identical(b, one, other)
            if one.type.unbounded and other.type.scalar and not one.type.numeric:
                b.when(is_equal, lambda: if_none(b, one, lambda: NULL, self._expect_cached))
            return is_equal

        if NULL in (left, right):
            return compare(left, right)
        return operand_of(both_opened(b, left, right, compare), "tested")

    def _expect_cached(self, box: Operand) -> None:
        cause = "two boxes of one large number are compared with ==, which may go either way"
        for low, high in ((box, number(CACHED_BOXES[0])), (number(CACHED_BOXES[-1]), box)):
            self.b.when(compute(self.b, "lt", BOOL, low, high), partial(self.b.give_up, cause))

    # Exceptions

    def throw(self, cls: str, /) -> NoReturn:
        """For exceptions that could come from almost anywhere; see `ops.Fault.needs_unwinding`."""
        b, name = self.b, cls.rpartition(".")[2]
        if b.facts.unwinds or b.observer:
            self.throw_object(self.lift(self.constants.exception(self.loader.named(internal(cls)))))
        repair = "Run `poolcheck check` on this scenario to see how it comes about."
        b.end(ops.Fault(b.position, f"{name} is thrown", repair, needs_unwinding=True))
        raise DeadEnd

    def throw_object(self, value: Value, *, is_noted: bool = True) -> NoReturn:
        b = self.b

        def destination(kind: Kind) -> object:
            cls = b.heap.classes[kind]
            scope = next((it for it in reversed(b.scopes) if it.catches(cls)), None)
            return kind if is_noted or not scope else scope.exits.setdefault(cls, Label())

        def leave(exception: Operand) -> Value:
            kind = exception.type.kinds[0]
            cls = b.heap.classes[kind]
            if is_noted and not b.observer:
                where = b.origin() or b.position
                b.emit(ops.RaiseNote(cls.__name__, self._message_of(kind), position=where))
            b.leave(cls, exception)
            raise DeadEnd

        def present(exception: Operand) -> Value:
            groups: dict[object, tuple[Kind, ...]] = {}
            for kind in exception.type.kinds:
                key = destination(kind)
                groups[key] = (*groups.get(key, ()), kind)
            return each_group(b, exception, [*groups.values()], leave)

        self._by_null(
            self.usable(value), partial(self.throw, "java.lang.NullPointerException"), present
        )
        raise DeadEnd

    def _message_of(self, exception: Kind) -> str:
        attribute = self.b.facts.attribute(exception, "_message")
        fixed = attribute.fixed[0] if attribute else None
        message = self.known(fixed) if isinstance(fixed, Const) else None
        if isinstance(message, Text):
            return printable(message.value)
        return message.name[1:-1].removeprefix("…") if isinstance(message, UnknownText) else ""
