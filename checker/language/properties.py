"""Declaring properties, and the facts about a run that they can ask for."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, Literal, TypeAlias, TypeVar, overload

from poolcheck.language.core import only_in_threads, started_in_setup

Method: TypeAlias = Callable[..., Any]
P = TypeVar("P", bound=Callable[..., bool])

_DECLARATION = "__poolcheck_property__"
DECLARED_HERE = "__poolcheck_properties__"
"""The name under which a module lists every property that was declared in it."""


@dataclass(frozen=True)
class Property:
    name: str
    form: Literal["always", "at_end", "sometimes"]
    function: Any = None
    """A plain function; None for the properties that are built into the search."""
    meaning: str = ""
    default: bool = True
    before: Method | None = None
    after: Method | None = None
    run: object = field(default=None, compare=False)
    """Tells apart the times that its module was run."""


def declared(function: object) -> Property | None:
    found = vars(function).get(_DECLARATION) if isinstance(function, FunctionType) else None
    return found if isinstance(found, Property) else None


def _module_run() -> object:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_code


@dataclass(frozen=True)
class _Declarer:
    form: Literal["always", "at_end", "sometimes"]

    @overload
    def __call__(self, function: P, /) -> P: ...
    @overload
    def __call__(
        self, /, *, default: bool = True, before: Method | None = None, after: Method | None = None
    ) -> Callable[[P], P]: ...
    def __call__(
        self,
        function: P | None = None,
        /,
        *,
        default: bool = True,
        before: Method | None = None,
        after: Method | None = None,
    ) -> P | Callable[[P], P]:
        if (before and after) or (self.form == "at_end" and (before or after)):
            raise TypeError("a property has one moment: give at_end, before= or after=, not two")
        if not isinstance(before or after, FunctionType | None):
            raise TypeError("before= and after= take a method, as in after=Task.run")

        def declare(function: P) -> P:
            if not isinstance(function, FunctionType) or declared(function):
                raise TypeError(f"put @{self.form} on a plain function that is no property yet")
            if function.__name__ == "<lambda>" or started_in_setup.get(None) is not None:
                raise TypeError("declare a property with `def`, in the model or its module")
            name = function.__name__.replace("_", "-")
            meaning = " ".join((function.__doc__ or "").split("\n\n")[0].split())
            found = Property(
                name, self.form, function, meaning, default, before, after, _module_run()
            )
            function.__globals__.setdefault(DECLARED_HERE, []).append(found)
            setattr(function, _DECLARATION, found)
            return function

        return declare if function is None else declare(function)


always = _Declarer("always")
"""True in every state or, with `before=` or `after=`, at every call of that method."""

at_end = _Declarer("at_end")
"""True in every state in which no thread can move."""

sometimes = _Declarer("sometimes")
"""True in at least one state or, with `before=` or `after=`, at one call of that method."""


def in_flight(method: Method, /) -> int:
    """How many calls have begun and not ended: of `pool.execute`, or of any `Worker.run`."""
    only_in_threads("in_flight")


def finished(method: Method, /) -> bool:
    """Whether a call of the method has ended, by returning or by raising."""
    only_in_threads("finished")


def taken(method: Method, code: str, outcome: bool = True, /, *, here: bool = False) -> bool:
    """Whether this statement of the method has run, or this condition has had this outcome.

    It asks about any thread at any time so far. With `here=True`, in an `after=` property, it
    asks about the call that has just ended.
    """
    only_in_threads("taken")
