"""Translates Java's calls: bytecode is copied in, and a stand-in shows as one call."""

from collections.abc import Sequence
from contextlib import suppress

from poolcheck.frontends.jvm.classes import JavaType, Method
from poolcheck.frontends.jvm.classfile import STATIC, Reference
from poolcheck.frontends.jvm.concrete import DIALS
from poolcheck.frontends.jvm.descriptors import descriptor_of, simple_name, split
from poolcheck.frontends.jvm.memory import ENTER, EXIT, Memory
from poolcheck.frontends.jvm.races import Place, accessing
from poolcheck.frontends.jvm.ticks import MILLISECOND
from poolcheck.frontends.jvm.walker import Walker
from poolcheck.frontends.translator.attributes import call_method
from poolcheck.frontends.translator.builder import MAX_CALLS
from poolcheck.frontends.translator.inlining import MAX_DEPTH, MAX_RECURSION
from poolcheck.frontends.translator.scalars import compute
from poolcheck.frontends.translator.values import (
    TRUE,
    Refusal,
    Static,
    Value,
    boolean,
    number,
    operand_of,
    pointer,
    shown,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, Const, Operand, StepKind
from poolcheck.ir.types import FLOAT, INT, LONG
from poolcheck.language.core import Interrupted
from poolcheck.language.jdk.declarations import StandIn, Use
from poolcheck.language.jdk.numbers import BOXES
from poolcheck.language.jdk.objects import Text, UnknownText
from poolcheck.language.threads import the_clock

_BLOCKING = ("lock", "acquire", "await", "take", "join", "park", "wait")
"""How the names of the library's blocking methods begin."""
_JDK_RECURSION, _CONSTANT_RECURSION = 2, 24


class Symbolic(Memory):
    def run(self, method: Method, arguments: Sequence[Value]) -> Value:
        receiver = None if method.has(STATIC) else arguments[0]
        self._limit_recursion(method, arguments)
        return Walker(self, method, receiver).run(arguments)

    def _limit_recursion(self, method: Method, arguments: Sequence[Value]) -> None:
        b = self.b
        if next(b.numbers) > MAX_CALLS:
            raise OverflowError

        def outline(given: Sequence[Value]) -> list[object]:
            """Calls on other kinds of object, or with other constants, may well end."""
            return [it if isinstance(it, Const) else getattr(it, "type", None) for it in given]

        earlier = [it.arguments for it in self.java_frames() if it.method is method]
        alike = sum(outline(each) == outline(arguments) for each in earlier)
        most = _JDK_RECURSION if method.owner.is_jdk else MAX_RECURSION
        if alike >= most or len(earlier) >= _CONSTANT_RECURSION:
            b.give_up(f"{method.shown} recurses more than {len(earlier)} deep")
            raise DeadEnd
        if len(b.frames) > MAX_DEPTH:
            b.give_up(f"calls nest more than {MAX_DEPTH} deep")
            raise DeadEnd

    def run_stand_in(
        self, target: StandIn, call: Reference, arguments: Sequence[Value], is_static: bool
    ) -> Value:
        b, (parameters, returned) = self.b, split(call.descriptor)
        first = 0 if is_static else 1
        given = list(arguments)
        for place, of in enumerate(parameters, first):
            if of in BOXES:
                given[place] = self.coerce(self.number(given[place]), of)
            elif not is_static:
                self.note_stored(given[place])
        receiver = NULL if is_static else operand_of(given[0], "called")
        qualifier = simple_name(descriptor_of(call.owner)) if is_static else ""
        is_array, steps, done = call.owner[0] == "[" and call.name == "<init>", b.steps, Label()
        locking = self.locking_methods(receiver)
        if (
            call.name.startswith(_BLOCKING)
            or (locking and target.use is Use.CHANGES)
            or call.name in locking
        ):
            self.note_blocking()
        if call.name == "next" and self.is_shared_iterator(receiver):
            self.note_change(receiver)
        locks = call.name in locking or target.use is not Use.NONE
        with (
            self.showing(call.name, receiver, given[first:], qualifier, locks=locks),
            b.setting(instant=b.instant or is_array),
        ):
            with b.scope(lambda way: way is Interrupted) as exits:
                if isinstance(
                    outcome := b.attempt(lambda: self._body(target, receiver, given)), Refusal
                ):
                    raise DeadEnd
                result = self.coerce(outcome, returned)
                if returned != "V" and b.steps > steps:
                    b.emit(ops.ResultNote(call.name, shown(result)))
                b.goto(done, NULL if returned == "V" else result)
            with suppress(DeadEnd):
                b.arrive(exits.get(Interrupted, Label()))
                of_interrupt = self.loader.named("java/lang/InterruptedException")
                self.throw_object(self.lift(self.constants.exception(of_interrupt)), is_noted=False)
        result = b.arrive(done)
        if call.name == "<init>":
            self.publish_if_open(receiver)
        return result

    def _body(self, target: StandIn, receiver: Operand, arguments: list[Value]) -> Value:
        b = self.b
        if target.use is Use.NONE or (
            target.use is Use.SCANS and call_method(b, receiver, "is_scanned_in_steps") == TRUE
        ):
            return b.call(Static(target.function), *arguments)
        if target.use is Use.CHANGES and (table := self._counted_late(receiver)) != NULL:
            return call_method(b, table, "change", Static(target.function), *arguments)
        guarded = (
            operand_of(call_method(b, receiver, "unguarded"), "guarded")
            if self.is_watched()
            else NULL
        )
        is_one = len(guarded.type.kinds) == 1 and not guarded.type.optional
        if not is_one and guarded != NULL:
            self.refuse("an iterator that is used for collections of different sorts")
        with accessing(
            b, Place(guarded) if is_one else None, target.use is Use.CHANGES, StepKind.CALL, ""
        ):
            return b.call(Static(target.function), *arguments)

    def _counted_late(self, receiver: Operand) -> Value:
        cls = self.b.heap.classes[receiver.type.kinds[0]]
        has_any = hasattr(cls, "counted_late")
        return call_method(self.b, receiver, "counted_late") if has_any else NULL

    def monitor(self, value: Value, enters: bool) -> None:
        def on(it: Value, of: JavaType) -> Value:
            if (lock := operand_of(it, "locked")).type.scalar:
                self.refuse("`synchronized` on a boxed number")
            if enters:
                self.note_blocking()
            with self.showing(ENTER if enters else EXIT, lock, ()):
                return call_method(self.b, lock, "enter_monitor" if enters else "exit_monitor")

        self.with_type(self.usable(value), on)

    # The rest of `Jvm`

    def name_thread(self, thread: Value, name: Value, /) -> None:
        [kind], text = operand_of(thread, "named").type.kinds, self.known(name)
        if kind.dynamic and not kind.parent and isinstance(text, (Text, UnknownText)):
            words = vars(text)["name"][1:-1].partition("…")[0]
            kind.name = words.rstrip("0123456789").strip(" -_#") or kind.name

    def scenario(self) -> Value:
        return pointer(self.b.heap.root)

    def needs_threads(self) -> None:
        pass

    def depends_on_time(self) -> Value:
        return boolean(self.b.facts.time.is_needed())

    def is_observing(self) -> Value:
        return boolean(self.b.observer)

    def seconds(self, nanoseconds: Value, /) -> Value:
        b, tick = self.b, self.b.facts.time.tick
        padded = compute(b, "add64", INT, self.number(nanoseconds), number(tick * 1000 - 1))
        ticks = compute(b, "quot64", INT, padded, number(tick * 1000))
        b.facts.time.note_numbers(length := compute(b, "mul64", FLOAT, ticks, number(tick)))
        return length

    def nanoseconds(self, seconds: Value, /) -> Value:
        return self.calculate("mul64", seconds, number(1000))

    def read_clock(self, unit: str, /) -> Value:
        b = self.b
        b.facts.collect("clocks", unit)
        is_coarse = b.facts.time.tick == MILLISECOND
        if unit == "nanoseconds" and is_coarse and self.is_watched():
            self.assume(
                "Since the code also uses currentTimeMillis, time passes in whole milliseconds."
            )
        with b.one_step(StepKind.CALL):
            if unit == "milliseconds" and not is_coarse:
                self.inexact("a library reads currentTimeMillis, and the program nanoTime")
            return self.from_now_on(Const(DIALS[unit].now, LONG))

    def from_now_on(self, instant: Const) -> Value:
        """In a register, an instant moves into the past as time passes. This races with that."""
        with self.b.setting(frames=[*self.b.frames, self.new_frame(None)], instant=True):
            beat = call_method(self.b, self.b.call(Static(the_clock)), "read")
            return self.calculate("add64", beat, instant)
