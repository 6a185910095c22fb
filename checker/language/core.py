"""The small core on which locks, queues and all other primitives are written.

The translator recognises these functions and turns their calls into instructions; see its
`intrinsics.py`. Their bodies run only where a model is ordinary Python: in `setup` and `outcome`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from types import FunctionType
from typing import Annotated, Any, NoReturn, TypeAlias, TypeVar, overload

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

started_in_setup: ContextVar[list[Any]] = ContextVar("started_in_setup")
"""Collects the threads that `setup` starts. It is unset outside `setup`."""

GHOST = "poolcheck.ghost"

Ghost: TypeAlias = Annotated[T, GHOST]
"""Annotates a field that only properties and asserts may read, as in `runs: Ghost[int] = 0`.

Assigning to it is no step of its own, but part of the thread's previous step.
"""


class Interrupted(Exception):
    """Raised by a blocking call whose thread was interrupted. The interrupt flag is then clear."""


class ExpectedError(Exception):
    """The base of exceptions that may end a thread without that being a violation."""


class NeedsThreads(RuntimeError):
    """Ordinary Python, such as `setup`, has come to something that only a search can do."""


def only_in_threads(name: str) -> NoReturn:
    """Raise the error for calling the named function from ordinary Python, such as `setup`."""
    raise NeedsThreads(f"{name}() works only in code that a thread or a property runs")


def marked(function: object, name: str) -> bool:
    """Whether `mark` has put this mark, such as "atomic", on the function or class itself."""
    return f"__poolcheck_{name}__" in getattr(function, "__dict__", ())


def mark(function: F, name: str) -> F:
    """Put a mark on a function or class for the translator to find, and return it."""
    setattr(function, f"__poolcheck_{name}__", True)
    return function


@overload
def atomic() -> AbstractContextManager[None]:
    """`with atomic():` makes the block a single step, which no other thread can interrupt."""


@overload
def atomic(function: F, /) -> F:
    """`@atomic` makes each call of the function a single step."""


def atomic(function: F | None = None, /) -> F | AbstractContextManager[None]:
    """Make a function (`@atomic`) or a block (`with atomic():`) a single step."""
    return nullcontext() if function is None else mark(function, "atomic")


def primitive(subject: F) -> F:
    """Make traces show a function, or a class's methods, as calls, and hide the lines inside.

    It does not make them atomic.
    """
    for member in vars(subject).values() if isinstance(subject, type) else ():
        function = getattr(member, "__func__", getattr(member, "fget", member))
        if isinstance(function, FunctionType):
            mark(function, "primitive")
    return mark(subject, "primitive")


def guard(condition: object, /) -> None:
    """Block the current step until the condition is true.

    Use it inside an atomic block: while the step is blocked, none of it has happened.
    """
    if not condition:
        raise NeedsThreads("this call would wait for ever, since no thread runs until setup ends")


def choose(*options: T) -> T:
    """Return any one of the options. The search tries each of them."""
    only_in_threads("choose")


def maybe() -> bool:
    """Return True or False. The search tries both."""
    only_in_threads("maybe")


def spuriously() -> None:
    """Mark the current atomic step as one that may happen but need not, like a spurious wake-up.

    A thread that has only such steps left still counts as blocked.
    """
    only_in_threads("spuriously")


def remark(text: str, /, *values: object, notable: bool = False, tag: str = "") -> None:
    """Add words to this step in a trace. Each `{}` in the text stands for one of the values.

    A notable step is also named in the sentence that opens the trace. A tag is never shown:
    it is the name by which a Java driver recognises the remark, whatever its wording.
    """


def locking(function: F) -> F:
    """Declare that a function takes or releases a lock.

    The reductions trust this, and a wrong use could hide a bug, so it is not part of the public
    API.
    """
    return mark(function, "locking")


def hold(lock: object, change: str, /) -> None:
    """Record that this thread's hold on a lock changes: "take", "drop", "suspend" or "resume".

    See `ir.ops.Hold`.
    """


def unprovable(cause: str, /) -> None:
    """Stop a proof that gets here, since the model has left what the method covers."""
    only_in_threads("unprovable")
