"""What Java code acts on. V is a value: a Python object before threads start, and later an operand.

`Concrete` and `Symbolic` are the two machines. Besides this, each implements `jdk.runtime.Jvm`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NoReturn, TypeVar

from poolcheck.frontends.jvm.classes import JavaField, JavaType, Loader, Method, Unsupported
from poolcheck.frontends.jvm.classfile import Reference
from poolcheck.frontends.jvm.constants import Constants
from poolcheck.frontends.jvm.descriptors import (
    BOX_CLASSES,
    OBJECT,
    STRING,
    signature,
    split,
)
from poolcheck.frontends.jvm.linking import Target, declared, find, resolve, select
from poolcheck.frontends.jvm.messages import is_message, is_messenger
from poolcheck.frontends.jvm.mutexes import is_plain_mutex
from poolcheck.language.jdk.declarations import StandIn
from poolcheck.language.jdk.numbers import BOXES
from poolcheck.language.jdk.objects import JavaArray, Unknown
from poolcheck.language.jdk.threads import sleep_for_any_time

V = TypeVar("V")

UNBOXED = {BOX_CLASSES[code]: code for code in BOXES}
_NUMBER_TO_TEXT = {(name, f"({of}){STRING}") for name in ("valueOf", "toString") for of in "IJ"}
_SLEEPS = [
    Reference(it, "sleep", "(J)V") for it in ("java/lang/Thread", "java/util/concurrent/TimeUnit")
]


def internal(name: object) -> str:
    if not isinstance(name, str):
        raise Unsupported("a Class that is not a constant cannot be checked")
    return name.replace(".", "/")


class Machine(ABC, Generic[V]):
    def __init__(self, loader: Loader, constants: Constants) -> None:
        self.loader, self.constants = loader, constants

    @abstractmethod
    def lift(self, thing: object, name: str = "") -> V: ...

    @abstractmethod
    def known(self, value: V) -> object:
        """The Python object that a value was lifted from, if that is certain."""

    @abstractmethod
    def stop(self, cause: str) -> NoReturn:
        """End the check here with an error."""

    @abstractmethod
    def coerce(self, value: V, descriptor: str) -> V:
        """Give a number the type that the descriptor names."""

    @abstractmethod
    def box(self, value: V, descriptor: str) -> V: ...

    @abstractmethod
    def arithmetic(self, name: str, descriptor: str, left: V, right: V) -> V: ...

    @abstractmethod
    def with_type(self, value: V, use: Callable[[V, JavaType], V]) -> V:
        """Pass on the value with its class, or throw NullPointerException."""

    @abstractmethod
    def is_instance(self, value: V, cls: str, /) -> V: ...

    @abstractmethod
    def cast(self, value: V, cls: str) -> V: ...

    @abstractmethod
    def initialize(self, of: JavaType) -> None:
        """Run the class's static initializer, unless it has run."""

    @abstractmethod
    def construct(self, of: JavaType, arguments: Sequence[V], run: Callable[[V], object]) -> V:
        """Make an object, and pass it to its constructor `run`."""

    @abstractmethod
    def run(self, method: Method, arguments: Sequence[V]) -> V: ...

    @abstractmethod
    def run_stand_in(
        self, target: StandIn, call: Reference, arguments: Sequence[V], is_static: bool
    ) -> V: ...

    @abstractmethod
    def load_field(self, field: JavaField, /, *owner: V) -> V: ...

    @abstractmethod
    def store_field(self, field: JavaField, value: V, /, *owner: V) -> None: ...

    @abstractmethod
    def load_cell(self, array: V, index: V, /) -> V: ...

    @abstractmethod
    def store_cell(self, array: V, index: V, value: V, /) -> None: ...

    @abstractmethod
    def length(self, array: V) -> V: ...

    @abstractmethod
    def monitor(self, value: V, enters: bool) -> None: ...

    @abstractmethod
    def caller(self) -> Method | None:
        """The innermost method that is running from bytecode."""

    @abstractmethod
    def doubt(self, why: str, /) -> None: ...

    @abstractmethod
    def shares_builders(self) -> bool:
        """Whether a StringBuilder may be seen by two threads."""

    @abstractmethod
    def message(self, how: str, call: Reference, arguments: Sequence[V]) -> V:
        """Carry out a call that logs, or builds text."""

    @abstractmethod
    def new_messenger(self, cls: str, announce: Callable[[V], None]) -> None: ...

    @abstractmethod
    def call_on_unknown(self, call: Reference, arguments: Sequence[V]) -> V: ...

    @abstractmethod
    def count_arguments(self, call: Reference, before: Sequence[V], count: int) -> None:
        """For a message's variable arguments.

        `before` has the one before them, such as a format.
        """

    @abstractmethod
    def use_argument(self, call: Reference, before: Sequence[V], index: int, value: V) -> None: ...

    @abstractmethod
    def put_into_text(self, values: Sequence[V], types: Sequence[str]) -> None:
        """Do what the `toString` of each does."""

    def concatenate(self, pieces: list[str], values: Sequence[V], types: Sequence[str]) -> V:
        return self.lift(self.constants.unknown_text("…".join(pieces)))

    @abstractmethod
    def throw(self, cls: str, /) -> NoReturn: ...

    def refuse(self, what: str, /) -> NoReturn:
        self.stop(f"{what} cannot be checked")

    def call(self, how: str, call: Reference, arguments: Sequence[V]) -> V:
        """`how` is "static", "special" or "virtual"."""
        if call[1:] in _NUMBER_TO_TEXT and call.owner.startswith("java/lang/"):
            return self.concatenate(["", ""], arguments, split(call.descriptor)[0])
        if call in _SLEEPS and isinstance(self.known(arguments[-1]), Unknown):
            shown = Reference("java/lang/Thread", "sleep", f"({OBJECT})V")
            return self.run_stand_in(StandIn(sleep_for_any_time), shown, arguments[-1:], True)
        if is_message(call):
            return self.message(how, call, arguments)
        if call.owner in UNBOXED and call[1:] == (
            "valueOf",
            f"({UNBOXED[call.owner]})L{call.owner};",
        ):
            return self.box(arguments[0], UNBOXED[call.owner])
        named, wanted = self.loader.named(call.owner), signature(*call[1:])
        if how == "static":
            target = resolve(named, wanted, call.descriptor)
            if isinstance(target, Method) and not target.owner.is_jdk:
                self.initialize(target.owner)
            return self._enter(target, call, arguments, is_static=True)

        def on(receiver: V, of: JavaType) -> V:
            if of.stand_in and issubclass(of.stand_in, Unknown):
                return self.call_on_unknown(call, [receiver, *arguments[1:]])
            if how == "special":
                target = resolve(named, wanted, call.descriptor)
            else:
                target = select(of, named, *call[1:])
            return self._enter(target, call, [receiver, *arguments[1:]], is_static=False)

        return self.with_type(arguments[0], on)

    def new(self, call: Reference, arguments: Sequence[V], announce: Callable[[V], None]) -> None:
        """Call a constructor. `announce` gets the object before that runs."""
        caller = self.caller()
        if is_messenger(call.owner):
            self.new_messenger(call.owner, announce)
        elif call.owner in UNBOXED and caller and caller.owner.name == call.owner:
            announce(self.box(arguments[0], UNBOXED[call.owner]))
        else:
            of = self.loader.named(call.owner)
            target = resolve(of, signature(*call[1:]), call.descriptor)

            def run(made: V) -> None:
                announce(made)
                self._enter(target, call, [made, *arguments], is_static=False)

            if not of.is_jdk:
                self.initialize(of)
            self.construct(of, arguments, run)

    def array(self, of: JavaType, length: V) -> V:
        zero = self.lift(self.constants.zero(of.name[1:]))
        call = Reference(of.name, "<init>", f"(I{OBJECT})V")

        def run(made: V) -> None:
            self.run_stand_in(StandIn(JavaArray.fill), call, [made, length, zero], False)

        return self.construct(of, (), run)

    def expect_own_field(self, field: JavaField) -> None:
        """The fields of a class that has a stand-in do not exist."""
        if field.owner.stand_in:
            self.refuse(str(self.caller()))

    def _enter(
        self, target: Target, call: Reference, arguments: Sequence[V], *, is_static: bool
    ) -> V:
        if isinstance(target, Method):
            return self.run(target, arguments)
        return self.run_stand_in(target, call, arguments, is_static)

    # The part of `Jvm` that is the same for both machines.

    def invoke(self, receiver: V, wanted: str, /, *arguments: V) -> V:
        def on(it: V, of: JavaType) -> V:
            found = (declared(each, wanted) for each in of.supertypes.values())
            if (method := next(filter(None, found), None)) is None:
                self.stop(f"{of.simple_name} has no method {wanted}")
            given = map(self.coerce, arguments, split(method.descriptor)[0])
            call = Reference(method.owner.name, method.name, method.descriptor)
            if of.stand_in and issubclass(of.stand_in, Unknown):
                return self.call_on_unknown(call, [it, *given])
            return self._enter(resolve(of, wanted), call, [it, *given], is_static=False)

        return self.with_type(receiver, on)

    def create(self, cls: str, wanted: str, /, *arguments: V) -> V:
        constructor, made = declared(self.loader.named(internal(cls)), wanted), list[V]()
        assert constructor, wanted
        given = [*map(self.coerce, arguments, split(constructor.descriptor)[0])]
        self.new(Reference(internal(cls), "<init>", constructor.descriptor), given, made.append)
        return made[-1]

    def static(self, cls: str, name: str, /) -> V:
        return self.load_field(self.loader.named(internal(cls)).field(name))

    def unknown(self, what: str, /) -> V:
        return self.lift(self.constants.unknown(what))

    def boxed_real(self) -> V:
        return self.lift(self.constants.boxed_real)

    def some_text(self) -> V:
        return self.lift(self.constants.unknown_text("…"))

    def assume(self, sentence: str, /) -> None:
        self.constants.assumptions[sentence] = None

    def has_method(self, receiver: V, wanted: str, /) -> V:
        return self.with_type(receiver, lambda _, of: self.lift(find(of, wanted) is not None))

    def is_plain_mutex(self, receiver: V, /) -> V:
        return self.with_type(receiver, lambda _, of: self.lift(is_plain_mutex(of)))

    def class_of(self, value: V, /) -> V:
        return self.with_type(value, lambda _, of: self.lift(self.constants.class_object(of)))

    def superclass_of(self, cls: str, /) -> V:
        parents = self.loader.named(internal(cls)).lineage[1:2]
        return self.lift(next(map(self.constants.class_object, parents), None))

    def calling_class(self) -> V:
        caller = self.caller()
        assert caller
        return self.lift(self.constants.class_object(caller.owner.host))

    def is_called_by_jdk(self) -> V:
        return self.lift(bool((caller := self.caller()) and caller.owner.is_jdk))

    def new_array(self, like: Any, length: V, /) -> V:
        if like is None or like == self.lift(None):
            return self.array(self.loader.named(f"[{OBJECT}"), length)
        return self.with_type(like, lambda _, of: self.array(of, length))

    def field_handle(self, handle: Any, cls: V, name: V, /) -> V:
        owner, text = (
            getattr(self.known(it), key, None) for it, key in ((cls, "qualified"), (name, "value"))
        )
        if not (isinstance(owner, str) and isinstance(text, str)):
            self.refuse("a handle for a field that is not named by constants")
        return self.lift(
            self.constants.handle(handle, self.loader.named(internal(owner)).field(text))
        )
