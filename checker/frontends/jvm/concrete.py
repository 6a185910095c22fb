"""Runs Java code as ordinary Python, to build the state in which the search begins."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from poolcheck.frontends.jvm.classes import JavaField, JavaType, Loader, Method, Unsupported
from poolcheck.frontends.jvm.classfile import FINAL, Reference
from poolcheck.frontends.jvm.constants import Constants, printable
from poolcheck.frontends.jvm.descriptors import BOX_CLASSES, class_in, is_reference, split
from poolcheck.frontends.jvm.frame import Frame
from poolcheck.frontends.jvm.machine import internal
from poolcheck.frontends.jvm.messaging import Messaging
from poolcheck.frontends.jvm.sites import Site, recorded_sites
from poolcheck.frontends.jvm.statics import Forbidden, Statics
from poolcheck.frontends.recursion import room_to_recurse
from poolcheck.ir.instants import MILLISECONDS, NANOSECONDS
from poolcheck.ir.operators import MACHINE, OPERATORS
from poolcheck.language.core import Interrupted, NeedsThreads, started_in_setup
from poolcheck.language.jdk.declarations import StandIn
from poolcheck.language.jdk.numbers import BOXES, Boxed, Int, Long
from poolcheck.language.jdk.objects import (
    JavaArray,
    Messenger,
    Text,
    Throwable,
    Unknown,
    UnknownText,
)
from poolcheck.language.jdk.runtime import running_jvm
from poolcheck.language.threads import Thread, acting_in_setup

DIALS = {"milliseconds": MILLISECONDS, "nanoseconds": NANOSECONDS}
CACHED_BOXES = range(-128, 128)
"""Two boxes of one such number are the same object. Of any other, they may or may not be."""
_MOST_OPERATIONS, _MOST_FRAMES = 400_000, 200
_BOXED_CLASSES = {cls: BOX_CLASSES[code] for code, cls in BOXES.items()}


class Pause(Exception):
    """The run has come to the place at which it was to stop."""

    def __init__(self, frames: list[Frame]) -> None:
        self.frames = frames


class Concrete(Messaging[Any]):
    def __init__(self, loader: Loader, model: object, thread: Thread, pause_at: int = 0) -> None:
        """`pause_at` counts the places at which translated code could take over, from 1."""
        super().__init__(loader, Constants())
        self.statics = Statics(self.constants, lambda method: self.run(method, ()))
        self.pauses_passed = 0
        self.thrown_after: dict[int, tuple[int, Throwable]] = {}
        """By the id of each exception, `pauses_passed` when it was first thrown."""
        self.lines_run: set[tuple[JavaType, int]] = set()
        self.sites_run: Counter[Site] = Counter()
        self._model, self._thread, self._pause_at = model, thread, pause_at
        self._frames: list[Frame] = []
        self._stand_ins = 0
        self._operations = 0
        self._is_observing = False

    @contextmanager
    def running(self, *, observing: bool = False) -> Iterator[None]:
        self._operations, self._is_observing = 0, observing
        with ExitStack() as undo, room_to_recurse():
            undo.callback(running_jvm.reset, running_jvm.set(self))
            undo.callback(acting_in_setup.reset, acting_in_setup.set(self._thread))
            undo.callback(started_in_setup.reset, started_in_setup.set([]))
            yield

    def tick(self, frame: Frame) -> None:
        """Called before each operation."""
        self._operations += 1
        if self._operations > _MOST_OPERATIONS:
            raise NeedsThreads
        if frame.can_pause:
            self.pauses_passed += 1
            if self.pauses_passed == self._pause_at:
                raise Pause(list(self._frames))
        if recorded_sites.get() and not self.statics.under_way and not self.statics.threads_run:
            self.sites_run[Site(frame.method, frame.index)] += 1
        if frame.method.owner.is_from_source:
            self.lines_run.add((frame.method.owner, frame.method.body.ops[frame.index].line))

    def note_thrown(self, thrown: Throwable) -> JavaType:
        self.thrown_after.setdefault(id(thrown), (self.pauses_passed, thrown))
        return self.loader.type_of(type(thrown))

    def usable(self, value: Any) -> Any:
        if isinstance(value, Unknown):
            self.stop(f"this depends on {value.what}")
        return value

    def number(self, value: Any) -> int:
        return int(self.usable(value))

    # Machine

    def lift(self, thing: object, name: str = "") -> Any:
        return thing

    def known(self, value: Any) -> object:
        return value

    def stop(self, cause: str) -> NoReturn:
        raise Unsupported(cause)

    def coerce(self, value: Any, descriptor: str) -> Any:
        if not isinstance(value, int) or is_reference(descriptor):
            return value
        return (
            bool(value) if descriptor == "Z" else Long(value) if descriptor == "J" else Int(value)
        )

    def box(self, value: Any, descriptor: str) -> Any:
        if value == -(2**63):
            raise NeedsThreads
        return value if isinstance(value, Unknown) else BOXES[descriptor](value)

    def arithmetic(self, name: str, descriptor: str, left: Any, right: Any) -> Any:
        if name in ("quot", "rem") and not self.number(right):
            self.throw("java.lang.ArithmeticException")
        for each in (left, right):
            if isinstance(each, Unknown):
                return each
            if (
                name not in ("add", "sub")
                and Long.type.instant(each)
                and self.constants.clocks_read
            ):
                raise NeedsThreads
        return self.calculate(f"{name}{64 if descriptor == 'J' else 32}", left, right)

    def concatenate(self, pieces: list[str], values: Sequence[Any], types: Sequence[str]) -> Any:
        parts = [*map(_as_text, values, types), ""]
        if None in parts:
            return super().concatenate(pieces, values, types)
        text = "".join(f"{piece}{part}" for piece, part in zip(pieces, parts, strict=True))
        return self.constants.text(text, self.constants.text(text))

    def with_type(self, value: Any, use: Callable[[Any, JavaType], Any]) -> Any:
        if value is None:
            self.throw("java.lang.NullPointerException")
        if isinstance(value, Boxed):
            return use(value, self.loader.named(_BOXED_CLASSES[type(value)]))
        return use(value, self.loader.type_of(type(value)))

    def is_instance(self, value: Any, cls: str, /) -> Any:
        if not isinstance(value, UnknownText):
            self.usable(value)
        return value is not None and self.with_type(value, lambda _, of: of.is_a(internal(cls)))

    def cast(self, value: Any, cls: str) -> Any:
        is_opaque = isinstance(value, Unknown) and not isinstance(value, UnknownText)
        if value is not None and not is_opaque and not self.is_instance(value, cls):
            self.throw("java.lang.ClassCastException")
        return value

    def initialize(self, of: JavaType) -> None:
        self.statics.initialize(of)

    def construct(
        self, of: JavaType, arguments: Sequence[Any], run: Callable[[Any], object]
    ) -> Any:
        if of.is_a("java/lang/AssertionError") and not self.statics.under_way:
            raise NeedsThreads  # Only the search can report it.
        self.statics.note_new(made := self.constants.blank(of))
        run(made)
        return made

    def run(self, method: Method, arguments: Sequence[Any]) -> Any:
        if len(self._frames) > _MOST_FRAMES:
            raise NeedsThreads
        is_direct = not (self._stand_ins or self.statics.under_way or self.statics.threads_run)
        is_plain = not self._frames or (
            not method.owner.is_jdk and method.owner.host is method.owner
        )
        can_pause = is_direct and is_plain and all(it.can_pause for it in self._frames[-1:])
        frame = Frame(self, method, can_pause=can_pause)
        frame.receive(arguments)
        self._frames.append(frame)
        try:
            return frame.run()
        finally:
            self._frames.pop()

    def run_stand_in(
        self, target: StandIn, call: Reference, arguments: Sequence[Any], is_static: bool
    ) -> Any:
        parameters, result = split(call.descriptor)
        given = list(arguments)
        for place, of in enumerate(parameters, not is_static):
            if of in BOXES:
                given[place] = self.coerce(self.number(given[place]), of)
        if not is_static:
            self.statics.expect_new(given[0])
        if call.name == "currentThread":
            self.statics.forbid_late("asks which thread runs it")
        self._stand_ins += 1
        try:
            return self.coerce(target.function(*given), result)
        except Interrupted:
            self.throw("java.lang.InterruptedException")
        except NeedsThreads:
            if self.statics.under_way and call.name.startswith("start"):
                raise Forbidden(self.statics.under_way[-1], "starts a thread") from None
            raise
        finally:
            self._stand_ins -= 1

    def load_field(self, field: JavaField, /, *owner: Any) -> Any:
        if not owner:
            return self.statics.load(field)
        if isinstance(thing := self._present(owner[0]), Boxed):
            return self.coerce(int(thing), field.descriptor)
        self.expect_own_field(field)
        if not field.has(FINAL):
            self.statics.expect_new(thing)
        return getattr(thing, field.attribute)

    def store_field(self, field: JavaField, value: Any, /, *owner: Any) -> None:
        value = self.coerce(value, field.descriptor)
        if not owner:
            self.statics.store(field, value)
            return
        self.expect_own_field(field)
        if isinstance(thing := self._present(owner[0]), Boxed):
            self.refuse("`new` of a boxed number")
        self.statics.expect_new(thing)
        vars(thing)[field.attribute] = value

    def load_cell(self, array: Any, index: Any, /) -> Any:
        self.statics.expect_new(array)
        return JavaArray.load(self._present(array), self.number(index))

    def store_cell(self, array: Any, index: Any, value: Any, /) -> None:
        self.statics.expect_new(array)
        component = self.loader.type_of(type(self._present(array))).name[1:]
        if is_reference(component) and value is not None and not isinstance(value, Unknown):
            if not self.is_instance(value, class_in(component)):
                array.load(self.number(index))
                self.throw("java.lang.ArrayStoreException")
        array.store(self.number(index), self.coerce(value, component))

    def length(self, array: Any) -> Any:
        return self._present(array).length

    def monitor(self, value: Any, enters: bool) -> None:
        if isinstance(value, Boxed):
            self.refuse("`synchronized` on a boxed number")
        (self._present(value).enter_monitor if enters else value.exit_monitor)()

    def caller(self) -> Method | None:
        return self._frames[-1].method if self._frames else None

    def _present(self, value: Any) -> Any:
        return self.with_type(self.usable(value), lambda it, _: it)

    # Jvm

    def throw(self, cls: str, /) -> NoReturn:
        raise self.constants.exception(self.loader.named(internal(cls))).with_traceback(None)

    def inexact(self, why: str, /) -> None:
        """With one thread, there is no difference."""

    def doubt(self, why: str, /) -> None:
        if all(it.is_from_source for it in self.statics.under_way[-1:]):
            raise NeedsThreads

    def note_change(self, thing: object, /) -> None:
        pass

    def shares_builders(self) -> bool:
        return True

    def has_own_to_string(self) -> bool:
        return any(vars(type(it)).get("has_own_to_string") for it in self.statics.made())

    def calculate(self, operator: str, left: Any, right: Any, /) -> Any:
        result = OPERATORS[operator](self.number(left), self.number(right))
        return Long(result) if MACHINE[operator][1] == 64 else Int(result)

    def same(self, left: Any, right: Any, /) -> bool:
        for one, other in ((left, right), (right, left)):
            if not (other is None and isinstance(one, Messenger)):
                self.usable(one)
        if not (isinstance(left, int) and isinstance(right, int)):
            return left is right
        if isinstance(left, Boxed) and left == right and int(left) not in CACHED_BOXES:
            raise NeedsThreads
        return left == right

    def name_thread(self, thread: Thread, name: object, /) -> None:
        if isinstance(name, Text) and name.value.strip():
            thread.name = printable(name.value)

    def scenario(self) -> object:
        return self._model

    def needs_threads(self) -> None:
        raise NeedsThreads

    def is_observing(self) -> bool:
        return self._is_observing

    def at_once(self, function: Callable[..., Any], /, *arguments: object) -> Any:
        return function(*arguments)

    def seconds(self, nanoseconds: int, /) -> float:
        return nanoseconds / 1e9

    def read_clock(self, unit: str, /) -> int:
        if self.constants.clocks_read and not (self.statics.under_way or self.statics.threads_run):
            raise NeedsThreads  # Time can pass between two readings.
        self.constants.clocks_read.add(unit)
        return Long(DIALS[unit].now)


def _as_text(value: Any, descriptor: str) -> str | None:
    if descriptor == "Z" or type(value) is BOXES["Z"]:
        return None if isinstance(value, Unknown) else str(bool(value)).lower()
    if isinstance(value, int):
        is_character = descriptor == "C" or type(value) is BOXES["C"]
        return chr(value) if is_character else None if Long.type.instant(value) else str(int(value))
    return value.value if isinstance(value, Text) else "null" if value is None else None
