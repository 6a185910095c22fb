"""Values, their types, and the objects that hold them.

Objects are grouped into kinds: those of one class that play one part, such as "the run lock of a
worker". A kind's objects either all exist from the start, or are created while the model runs.
An object and the parts that its constructor creates form a family, and share one slot number.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from poolcheck.ir.instants import (
    FORGOTTEN,
    INFINITY,
    MILLISECONDS,
    MONOTONIC,
    NANOSECONDS,
    NOW,
    SECOND,
    WALL,
    Dial,
)

MAX_SIZE = 7
LARGEST_INT = 2**61 - 1
"""The magnitude beyond which a number is out of bounds, even in the middle of a step."""


class CollectionRole(Enum):
    """Which built-in collection the objects of a kind are."""

    SEQUENCE = auto()
    """A list or a deque. It has a LENGTH field and an ITEMS field."""
    SET = auto()
    """It has a MEMBERS field."""
    VALUE_SET = auto()
    """A set that is kept as a sequence is."""
    MAPPING = auto()
    """Its keys are kept as a sequence's items are, and it has a VALUES field too."""


@dataclass(eq=False, repr=False)
class Kind:
    """The objects of one class that play one part in the model."""

    number: int
    """Its index in `Program.kinds`."""
    name: str
    """For display only."""
    labels: list[str] = field(default_factory=list)
    """The name of each object that exists in the initial state. Empty for a dynamic kind."""
    shown_labels: dict[int, str] = field(default_factory=dict)
    """By slot, what a trace shows in place of a label. A saved schedule has the label."""
    parent: Kind | None = None
    """For a part of a dynamic object: the kind whose constructor creates the part."""
    holder: Kind | None = None
    """For objects of the initial state: the kind in whose field they were first found."""
    primitive: bool = False
    """Traces show calls on such objects, rather than reads and writes of their fields."""
    collection: CollectionRole | None = None
    is_single: bool = False
    """For a dynamic family: a run creates at most one such object."""
    is_clock: bool = False
    """Its one object is a thread that stands for the passing of time."""
    template: str | None = None
    """For objects that only wrap a value, such as a tuple: how that is shown.

    It has a `{n}` for the field whose `part` is n.
    """

    @property
    def is_root(self) -> bool:
        """Whether this is the kind of the model object itself."""
        return self.number == 0

    @property
    def dynamic(self) -> bool:
        """Whether its objects are created while the model runs, rather than by its setup."""
        return not self.labels

    @property
    def family(self) -> Kind:
        """The outermost kind that this one is a part of; itself, if it has no parent."""
        return self.parent.family if self.parent else self

    def __repr__(self) -> str:
        return self.name


class Ref(NamedTuple):
    """A reference to an object. The slot tells apart the objects of one kind."""

    kind: Kind
    slot: int

    @property
    def order(self) -> tuple[int, int]:
        """A sort key that is the same in every process."""
        return self.kind.number, self.slot


Datum: TypeAlias = int | Ref | frozenset[Ref] | None
"""A value at run time: a number, a reference, a set of references, or None."""


def refs_in(datum: Datum) -> frozenset[Ref]:
    if isinstance(datum, Ref):
        return frozenset((datum,))
    return datum if isinstance(datum, frozenset) else frozenset()


def renamed(datum: Datum, renaming: Mapping[Ref, Ref]) -> Datum:
    if isinstance(datum, Ref):
        return renaming.get(datum, datum)
    if isinstance(datum, frozenset):
        return frozenset(renaming.get(member, member) for member in datum)
    return datum


@dataclass(frozen=True, eq=False)
class Scalar:
    """A type whose values are integers. For bool and enumerations, `members` names each value."""

    name: str
    members: Mapping[int, str] = field(default_factory=dict)
    numeric: bool = True
    flags: bool = False
    """A value may be a set of bit flags, on which operators such as `~` differ from an int's."""
    scale: int = 1
    """A fixed-point number is stored as this many times its value."""
    dials: tuple[Dial, ...] = ()
    """The clocks whose instants it can hold. Those change as time passes."""
    bits: int = 0
    """For a machine integer, whose arithmetic wraps around: its width."""

    def instant(self, value: object) -> int | None:
        return next(filter(None, (dial.instant(value) for dial in self.dials)), None)

    def show(self, value: int, elapsed: int = 0) -> str:
        """An instant is shown in seconds since the run began, which was `elapsed` ago."""
        if instant := self.instant(value):
            seconds = (instant - NOW + elapsed) / SECOND
            return "long ago" if instant < NOW - FORGOTTEN // 2 else f"t={seconds:.12g}"
        if self.scale == 1:
            return self.members.get(value) or str(value)
        return f"{value * math.inf if abs(value) > INFINITY // 2 else value / self.scale:.12g}"


INTEGER = Scalar("int")
INTEGER_OR_FLAGS = Scalar("int", flags=True)
FIXED_POINT = Scalar("float", scale=SECOND, dials=(MONOTONIC, WALL))
INTEGER_64 = Scalar("long", dials=(MILLISECONDS, NANOSECONDS), bits=64)
INTEGER_32 = Scalar("int", bits=32)
BOOLEAN = Scalar("bool", {0: "False", 1: "True"})


class Type(NamedTuple):
    """A scalar, a reference to an object of one of `kinds`, or a set of such references.

    If it is `optional`, None is a value too.
    """

    scalar: Scalar | None = None
    kinds: tuple[Kind, ...] = ()
    optional: bool = False
    is_set: bool = False

    @property
    def numeric(self) -> bool:
        return self.scalar is not None and self.scalar.numeric

    @property
    def timed(self) -> bool:
        return self.scalar is not None and bool(self.scalar.dials)

    def instant(self, value: object) -> int | None:
        """None unless this value of the type is an instant."""
        return self.scalar.instant(value) if self.scalar else None

    @property
    def unbounded(self) -> bool:
        """Whether it is a number with no declared range, unlike a bool or an enumeration."""
        return self.scalar is not None and not self.scalar.members

    def required(self) -> Type:
        return self._replace(optional=False)

    def join(self, other: Type) -> Type | None:
        """The least type that holds both, or None if they cannot share a variable."""
        if self == other:
            return self
        scalar = self.scalar or other.scalar
        if self.scalar and other.scalar and self.scalar is not other.scalar:
            if not (self.numeric and other.numeric) or self.timed or other.timed:
                return None
            scalar = INTEGER_OR_FLAGS if self.scalar.flags or other.scalar.flags else INTEGER
            scalar = INTEGER_32 if self.scalar.bits or other.scalar.bits else scalar
        kinds = tuple(sorted({*self.kinds, *other.kinds}, key=lambda kind: kind.number))
        if scalar and kinds:
            return None
        return Type(scalar, kinds, self.optional or other.optional, self.is_set or other.is_set)


NOTHING = Type()
NONE = Type(optional=True)
INT = Type(INTEGER)
FLOAT = Type(FIXED_POINT)
LONG = Type(INTEGER_64)
INT_32 = Type(INTEGER_32)
BOOL = Type(BOOLEAN)


def reference(kind: Kind) -> Type:
    return Type(kinds=(kind,))


class FieldRole(Enum):
    """What a field is for. Where only display or an analysis needs to know, this tells it."""

    PLAIN = auto()
    LENGTH = auto()
    """The number of items in a sequence."""
    ITEMS = auto()
    """The array that holds a sequence's items."""
    MEMBERS = auto()
    """The members of a set."""
    VALUES = auto()
    """The array that holds a mapping's values, each at the index of its key."""
    BOOKKEEPING = auto()
    """It serves a primitive, and means nothing to the user."""
    VALUE = auto()
    """The value that a primitive such as an atomic wraps. It is shown under its owner's name."""
    LOCK_OWNER = auto()
    """The thread that holds a lock, or None."""
    LOCK_REENTRIES = auto()
    """How many more times than once the owner has taken a lock."""
    STARTED = auto()
    """Whether a thread has been started."""
    INTERRUPTED = auto()
    """A thread's interrupt flag."""
    ROSTER = auto()
    """The ghost set of all objects of some sort, where a scenario has any number of them."""
    PROBE = auto()
    """A counter or flag that the front end adds so that a property can watch calls."""


@dataclass(eq=False, repr=False)
class Field:
    """One variable, or one array, in every object of a kind."""

    kind: Kind
    name: str
    """Its name in the source. The parts of a tuple share one name."""
    type: Type = NOTHING
    mutable: bool = False
    """False if it keeps the value that it was created with; reading it is then no step."""
    array: bool = False
    ghost: bool = False
    """Only properties and asserts read it, so it cannot affect what threads do."""
    is_size: bool = False
    """It is a scenario's size, such as a capacity, from 1 to MAX_SIZE.

    It is constant, but is kept in the state so that scenarios with other sizes can reuse the
    program.
    """
    initial: dict[tuple[int, int], Datum] = field(default_factory=dict)
    """The initial value by (slot, array index). The index is 0 unless the field is an array."""
    role: FieldRole = FieldRole.PLAIN
    part: int | None = None
    """A tuple is stored as one field for each of its values. This says which, counting from 0."""
    part_name: str = ""
    """Its name in a NamedTuple."""

    @property
    def subscript(self) -> str:
        """What follows the name on display: "[1]" or ".idle" for a part of a tuple."""
        if self.part_name:
            return f".{self.part_name}"
        return "" if self.part is None else f"[{self.part}]"

    def __repr__(self) -> str:
        return f"{self.kind.name}.{self.name}{self.subscript}"
