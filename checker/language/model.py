"""The base class of models, and the options that make up a scenario."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from inspect import getattr_static
from types import FunctionType
from typing import Any, ClassVar, TypeVar, cast

from poolcheck.ir.goals import Fairness
from poolcheck.language.core import mark
from poolcheck.language.intrinsics import Foreign
from poolcheck.language.java import JavaClass, JavaDriver
from poolcheck.language.properties import Property, declared

T = TypeVar("T")

NAMESPACE = "__poolcheck_namespace__"
"""The name under which a model class keeps the globals of the module that defined it."""


@dataclass(frozen=True)
class Option:
    """What `option(...)` declares. See that function for the fields."""

    default: Any
    help: str = ""
    least: int = 0
    most: int = 64
    flag: str = ""
    none: str | None = None
    each: type[Enum] | None = None
    unlimited: bool | str = False
    fractional: bool = False
    paths: bool = False
    """The value is a path, or a list of them as in a class path."""


def option(
    default: T,
    help: str = "",
    *,
    least: int = 0,
    most: int = 64,
    flag: str = "",
    none: str | None = None,
    each: type[Enum] | None = None,
    unlimited: bool | str = False,
) -> T:
    """Declare a field that the scenario sets: a number, a switch or a member of an enumeration.

    A number lies between `least` and `most`. `flag` is the option's name on the command line, by
    default the field's. `none` is the word that stands for None there, such as "unbounded". With
    `each`, the option is repeatable, and its value is a tuple of members of that enumeration.

    An `unlimited` number can be given as `any`, which asks for a proof; see `spawn_many`. If
    `unlimited` is another option's flag, this one is `any` whenever that is.
    """
    if not (isinstance(default, int | float | Enum) or default is None or each):
        raise TypeError("an option's default is a number, a bool, a member of an Enum or None")
    fractional = isinstance(default, float)
    return cast(T, Option(default, help, least, most, flag, none, each, unlimited, fractional))


@dataclass(frozen=True)
class Expectation:
    """What `expect(...)` declares: a scenario, and the properties that it violates."""

    options: Mapping[str, Any]
    violates: tuple[str, ...] = ()


def expect(*violates: str, **options: Any) -> Expectation:
    """A scenario for `poolcheck regress`, in which exactly these properties are violated."""
    return Expectation(options, tuple(name.replace("_", "-") for name in violates))


class Model:
    """The base class of models: a concurrent algorithm, with the threads that use it.

    A subclass declares fields, starts threads in `setup`, and states properties with decorators
    such as `@always`. Pass it to `check` to explore every interleaving of its threads.
    """

    waived: ClassVar[Sequence[str]] = ()
    """The names of properties that this model does not promise."""

    expected: ClassVar[Sequence[Expectation]] = ()
    """The `expect(...)` scenarios that `poolcheck regress` checks. Subclasses do not inherit them,
    since a changed algorithm usually has other verdicts."""

    java: ClassVar[JavaClass] = JavaClass()
    """The Java class that this model describes, for `conform` and `replay --jvm`."""

    java_driver: ClassVar[JavaDriver | None] = None
    """The Java code that runs this model's scenario on that class."""

    abstract: ClassVar[bool] = True

    _guest: Foreign | None = None
    """Set by a front end for another language, whose code the model calls."""
    _built_in: ClassVar[Sequence[Property]] = ()
    """Properties that such a front end checks in the code that it translates."""

    assumed_fairness: Fairness = option(
        Fairness.WEAK, "What liveness may assume of the scheduler.", flag="fairness"
    )
    assumed_stall: float | None = option(
        1.0, "Seconds for which threads may be held up.", most=3600, flag="stall", none="any"
    )
    assumed_early_timeouts: int | None = option(
        None, "The most timeouts that end while another thread can move.", flag="early-timeouts"
    )

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        """Validate the subclass. With `abstract=True` it is only a base, and is never checked."""
        super().__init_subclass__()
        cls.abstract = abstract
        cls.expected = own = vars(cls).get("expected", ())
        if not isinstance(own, (list, tuple)) or not all(isinstance(it, Expectation) for it in own):
            raise TypeError("`expected` is a list of expect(...) calls; give a field another name")
        for name, value in vars(cls).items():
            if isinstance(value, (list, tuple)) and any(
                isinstance(it, Expectation) for it in value
            ):
                if name != "expected":
                    raise TypeError(f"`{name}` holds expectations, so it must be called `expected`")
        for name, value in vars(cls).items():
            named = name == "assumed_fairness"
            if isinstance(value, Fairness) != named or (name == "fairness" and value == "none"):
                raise TypeError("set a model's fairness as in `assumed_fairness = Fairness.STRONG`")
        if not isinstance(getattr_static(cls, "has_work_left"), FunctionType):
            raise TypeError("`has_work_left` has to be a plain method")
        if isinstance(cls.waived, str):
            cls.waived = (cls.waived,)
        setattr(cls, NAMESPACE, getattr(sys.modules.get(cls.__module__), "__dict__", {}))
        for base in cls.__mro__:
            for member in vars(base).values():
                if declared(member):
                    mark(member, "adopted")

    def setup(self) -> None:
        """Create the objects and start the threads. This is ordinary Python, and runs once.

        Raise ValueError to refuse a combination of options.
        """

    def validate_setup(self) -> None:
        """Runs after `setup`. A base class overrides it to check what its subclasses have set up.

        Raise an exception to report the model as faulty.
        """

    def has_work_left(self) -> bool:
        """Whether daemon threads still have work to do. If so, running for ever fails `progress`.

        Like a property, this may only read the state.
        """
        return False

    def describe_failure(self, has_ended: bool) -> str:
        """Open a trace with a sentence on its last state. This runs as ordinary Python.

        `has_ended` says that no thread can move any more.
        """
        return ""

    def outcome(self) -> str:
        """Describe an end state, for `--outcomes`. Like `setup`, this runs as ordinary Python."""
        options = options_of(type(self)).values()
        names = {name: None for cls in type(self).__mro__[::-1] for name in vars(cls)} | vars(self)
        skipped = {*vars(Model), *(name for name, _ in options)}
        values = {name: getattr(self, name) for name in names if name not in skipped}
        return " ".join(
            f"{name}={value.name if isinstance(value, Enum) else value}"
            for name, value in values.items()
            if isinstance(value, int | Enum | None) and not name.startswith("__")
        )


def options_of(model: type[Model]) -> dict[str, tuple[str, Option]]:
    """Map each option's command-line name to its field's name and its declaration.

    A subclass that assigns a plain value to the field changes the option's default.
    """
    found: dict[str, Option] = {}
    for cls in reversed(model.__mro__):
        for name, value in vars(cls).items():
            if isinstance(value, Option):
                found[name] = value
            elif name in found:
                found[name] = replace(found[name], default=value)
    own_first = sorted(found.items(), key=lambda it: it[0] in vars(Model))
    by_flag: dict[str, tuple[str, Option]] = {}
    for name, each in own_first:
        by_flag.setdefault(each.flag or name.replace("_", "-"), (name, each))
    return by_flag


def own_modules(model: type) -> set[str]:
    """The modules that define the model and its bases, except for bases that are `abstract`."""
    return {cls.__module__ for cls in model.__mro__ if not vars(cls).get("abstract", True)}
