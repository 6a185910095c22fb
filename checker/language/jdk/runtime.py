"""What stand-ins can ask of the JVM that runs them, as methods of `jvm`."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn, Protocol, cast

from poolcheck.language.intrinsics import Foreign


class Jvm(Protocol):
    """Classes are named as in `java.lang.Thread$State`. All text has to be constant."""

    def invoke(self, receiver: object, signature: str, /, *arguments: object) -> Any: ...

    def create(self, cls: str, signature: str, /, *arguments: object) -> Any: ...

    def static(self, cls: str, name: str, /) -> Any:
        """The value of a static field."""

    def throw(self, cls: str, /) -> NoReturn: ...

    def refuse(self, what: str, /) -> NoReturn:
        """Stop the check, with the message that this cannot be checked."""

    def inexact(self, why: str, /) -> None:
        """Go on, but give no pass, since the real class can do more here than the stand-in."""

    def doubt(self, why: str, /) -> None:
        """As `inexact`, for a difference that shows even with one thread."""

    def note_change(self, thing: object, /) -> None:
        """Take a step that races with any other use of this plain collection."""

    def call_to_string(self, value: object, /) -> None: ...

    def has_own_to_string(self) -> bool:
        """Whether any object is made whose `toString` is not the JDK's."""

    def unknown(self, what: str, /) -> Any:
        """A value that can be passed around, and is refused when something depends on it."""

    def boxed_real(self) -> Any: ...

    def depends_on_time(self) -> bool:
        """Whether any code has a duration that the clock keeps, or reads the clock."""

    def some_text(self) -> Any:
        """A String of which nothing is known."""

    def assume(self, sentence: str, /) -> None:
        """Have the verdict say this."""

    def calculate(self, operator: str, left: Any, right: Any, /) -> Any:
        """Apply one of `ir.operators.MACHINE`."""

    def same(self, left: object, right: object, /) -> bool:
        """Java's `==`."""

    def is_instance(self, value: object, cls: str, /) -> bool: ...

    def has_method(self, receiver: object, signature: str, /) -> bool: ...

    def is_plain_mutex(self, synchronizer: object, /) -> bool:
        """Whether taking it is one fixed `compareAndSetState`, which only a release undoes."""

    def class_of(self, value: object, /) -> Any: ...

    def superclass_of(self, cls: str, /) -> Any: ...

    def calling_class(self) -> Any: ...

    def is_called_by_jdk(self) -> bool: ...

    def new_array(self, like: object, length: int, /) -> Any:
        """An array of the same class as `like`, or an `Object[]` if that is None."""

    def load_cell(self, array: object, index: int, /) -> Any: ...

    def store_cell(self, array: object, index: int, value: object, /) -> None: ...

    def field_handle(self, handle: type, cls: object, name: object, /) -> Any:
        """A `handle(field)`, for the field that a Class and a String name."""

    def load_field(self, field: object, /, *owner: object) -> Any: ...

    def store_field(self, field: object, value: object, /, *owner: object) -> None: ...

    def name_thread(self, thread: object, name: object, /) -> None:
        """Let traces call it by that String."""

    def scenario(self) -> Any:
        """The model, which is a `JavaScenario`."""

    def resume(self) -> Any:
        """Run the rest of `main`, or of the pool's factory, and give its result."""

    def needs_threads(self) -> None:
        """What follows cannot run as ordinary Python."""

    def is_observing(self) -> bool:
        """Whether this code runs for a property, and so can change nothing."""

    def at_once(self, function: Callable[..., Any], /, *arguments: object) -> Any:
        """Call it as part of the previous step."""

    def seconds(self, nanoseconds: int, /) -> float: ...

    def nanoseconds(self, seconds: float, /) -> int: ...

    def read_clock(self, unit: str, /) -> int:
        """`unit` is "milliseconds" or "nanoseconds"."""


running_jvm: ContextVar[Any] = ContextVar("running_jvm")


class _Running(Foreign):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(running_jvm.get(), name)


jvm = cast(Jvm, _Running())


class Unanswered(Exception):
    """A property has called a method that would have to wait for a lock."""


class JavaScenario:
    """What a model that drives Java code adds to `Model`."""

    threads_may_wait = False
    """The code's own threads may be left waiting at the end, as a pool's workers are."""
    default_handler: Any = None
    has_exited = False

    def keeps_early_interrupts(self) -> bool:
        return True

    def on_start(self) -> None:
        """Called in the step in which the code starts a thread. It may throw."""

    def on_end(self) -> None:
        """Called as such a thread ends."""
