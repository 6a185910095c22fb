"""Instructions and blocks.

A thread's code is a graph of blocks. A `Step` terminator is the only place where another thread
can get in; all that runs between two of them is one atomic step. Calls are inlined, and an
exception is a plain edge to the code that handles its class.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple, TypeAlias, assert_never

from poolcheck.ir.position import Position
from poolcheck.ir.types import NONE, Datum, Field, Kind, Type


class Var(NamedTuple):
    """A thread-local register, with the type that it is known to have at this use."""

    number: int
    type: Type


@dataclass(frozen=True, slots=True)
class Const:
    value: Datum
    type: Type


Operand: TypeAlias = Var | Const

NULL = Const(None, NONE)


@dataclass(slots=True)
class Copy:
    """Puts the value of `source` into the register `dest`."""

    dest: Var
    source: Operand


@dataclass(slots=True)
class Compute:
    """Applies one of `ir.operators.OPERATORS`."""

    dest: Var
    operator: str
    operands: tuple[Operand, ...]


@dataclass(slots=True)
class Load:
    """Reads a field of the object `owner`. An array field also takes an index."""

    dest: Var
    field: Field
    owner: Operand
    index: Operand | None = None
    hidden: bool = False
    """The access is inside a primitive or ghost code, so a trace does not show it."""
    locking: bool = False
    """The access is part of taking or releasing a lock."""
    observing: bool = False
    """The read is made by a property or a ghost assignment, not by the modelled algorithm."""
    tidying: bool = False
    """The access only serves to reset a value that can no longer matter, so it cannot race."""


@dataclass(slots=True)
class Store:
    """Writes a field of the object `owner`. `hidden`, `locking` and `tidying` are as in `Load`."""

    field: Field
    owner: Operand
    value: Operand
    index: Operand | None = None
    hidden: bool = False
    locking: bool = False
    constructing: bool = False
    """The write initializes a new object, which no other thread can see yet."""
    tidying: bool = False


@dataclass(slots=True)
class New:
    """Creates an object, and the rest of its family, in the lowest free slot."""

    dest: Var
    kind: Kind


@dataclass(slots=True)
class Relative:
    """Gives the object of `kind` that has the same family and slot as `source`.

    This is how code gets from an object to a part that its constructor created, such as a worker's
    lock, without storing a reference.
    """

    dest: Var
    source: Operand
    kind: Kind


@dataclass(slots=True)
class IsKind:
    """Gives 1 if the object `source` is of this kind, and otherwise 0."""

    dest: Var
    source: Operand
    kind: Kind


@dataclass(slots=True)
class Choose:
    """A nondeterministic choice, of which the search tries every result.

    `source` is a non-empty set, giving any member, or a count n, giving any number from 0 to n - 1.
    """

    dest: Var
    source: Operand


@dataclass(slots=True)
class Start:
    """Starts a thread, which then stands at the first step of its kind's routine."""

    thread: Operand


@dataclass(slots=True)
class Hold:
    """Tells analyses and traces that this thread's hold on a lock has changed.

    "take" and "drop" add and remove one hold. "suspend" gives up all of them, for a wait on a
    condition, and "resume" gets them back. The lock's fields are changed by ordinary stores.
    """

    lock: Operand
    change: Literal["take", "drop", "suspend", "resume"]


@dataclass(slots=True)
class Spurious:
    """Marks the step as optional, like a spurious wake-up.

    The search takes it, but a state whose only possible steps are spurious still counts as an end
    state.
    """


@dataclass(slots=True)
class Idle:
    """Asks whether any other thread could have moved when this step began.

    It gives 0 if one could, 1 if none could and all are daemons, and otherwise 2. Spurious moves do
    not count, nor does spinning: coming back to the same state within MAX_SPIN steps, with no
    choice. For the purpose of this question, another thread's `Idle` gives 0. The step must be able
    to block.
    """

    dest: Var


@dataclass(slots=True)
class NextInstant:
    """Gives the earliest instant after this one in any variable, or else INFINITY.

    Those variables are fields and, unless `in_fields`, the registers of other threads.
    """

    dest: Var
    after: Operand
    in_fields: bool = False


@dataclass(slots=True)
class Shift:
    """Adds `amount` to each variable that holds an instant from `low` to `high`.

    Those are as for `NextInstant`. It races only with reading the clock, so it must come with a
    store to the field that is read then.
    """

    low: Operand
    high: Operand
    amount: Operand


@dataclass(slots=True)
class Hit:
    """Reports the goal of this name: a property is violated, or a `sometimes` is reached."""

    name: str
    labels: tuple[str, ...] = ()
    operands: tuple[Operand, ...] = ()
    """The property's arguments, which a trace shows under the names in `labels`."""


@dataclass(slots=True)
class Cover:
    """Records for coverage that a source line ran, or that the named property was evaluated."""

    site: Position | str


@dataclass(frozen=True, slots=True)
class TupleOf:
    """Several values that a trace shows in parentheses, as one argument or one result."""

    items: tuple[Shown, ...]
    template: str = ""
    """How to show them instead, with a `{n}` for item n."""

    def spelled(self, items: list[str]) -> str:
        return self.template.format(*items) if self.template else f"({', '.join(items)})"


Shown: TypeAlias = Var | Const | TupleOf
"""A value as a note shows it."""


def flattened(value: Shown) -> list[Operand]:
    """The operands in a shown value, from left to right."""
    if isinstance(value, TupleOf):
        return [operand for item in value.items for operand in flattened(item)]
    return [value]


class Argument(NamedTuple):
    value: Shown
    keyword: str = ""
    """The parameter's name, if the caller gave it."""


@dataclass(slots=True)
class CallNote:
    """Records that this step is a call of a primitive or of an atomic function, or part of one."""

    method: str
    receiver: Operand
    """The constant None for a function that is no method."""
    arguments: tuple[Argument, ...] = ()
    qualifier: str = ""
    """The class that a static method is called through, as in `Thread.interrupted()`."""


@dataclass(slots=True)
class ResultNote:
    """Records what the step's latest call of `method` returned."""

    method: str
    value: Shown


@dataclass(slots=True)
class RaiseNote:
    """Records that an exception is raised. The jump to its handler is an ordinary edge."""

    exception: str
    """The name of its class."""
    message: str = ""
    is_interrupt: bool = False
    """It is the exception with which a blocking call answers an interrupt."""
    position: Position | None = field(default=None, compare=False)
    """The innermost line of the user's own."""


@dataclass(slots=True)
class Remark:
    """Free text for a trace, with a `{}` for each operand."""

    text: str
    operands: tuple[Operand, ...] = ()
    notable: bool = False
    """The step is also named in the sentence that opens the trace."""
    tag: str = ""
    """What code recognises the remark by: one of `ir.tags`, or a model's own."""


Instruction: TypeAlias = (
    Copy
    | Compute
    | Load
    | Store
    | New
    | Relative
    | IsKind
    | Choose
    | Start
    | Hold
    | Spurious
    | Idle
    | NextInstant
    | Shift
    | Hit
    | Cover
    | CallNote
    | ResultNote
    | RaiseNote
    | Remark
)


@dataclass(slots=True)
class Jump:
    target: Block


@dataclass(slots=True)
class Repeat:
    """A jump back to the head of a loop. One step may make at most MAX_REPEATS of them."""

    target: Block
    position: Position


@dataclass(slots=True)
class Branch:
    """Goes to `yes` if the condition is not 0, and otherwise to `no`."""

    condition: Operand
    yes: Block
    no: Block
    test: str = field(default="", compare=False)
    """For a sentence: the test in the source that it comes from, in backticks, or else its place.
    """


class StepKind(Enum):
    """The construct in the source that a step comes from."""

    READ = auto()
    WRITE = auto()
    CALL = auto()
    """A call of a primitive or of an atomic function, or one part of such a call."""
    ATOMIC_BLOCK = auto()
    WAIT = auto()
    COPY = auto()
    """Copying a whole collection."""
    NEXT_ITEM = auto()
    """Advancing a loop over a collection."""
    INTERNAL = auto()
    """Nothing in the source: the checker added the step, and lists of steps leave it out."""


Probe: TypeAlias = Literal["before", "after"] | None
"""Marks a step that was added to observe the model, such as entering a watched call.

It says whether the step comes before or after the step of the model that it belongs with.
"""


@dataclass(slots=True, eq=False)
class Step:
    """Ends the current step. The other fields describe the next one, which runs from `target`."""

    target: Block
    position: Position
    kind: StepKind
    operation: str = ""
    """For display only, such as "read size". An INTERNAL step has none."""
    probe: Probe = None
    daemon: bool = False
    """Whether a thread that is about to take this step is a daemon."""
    origin: Position | None = None
    """If `position` is in a library: the innermost line of the user's own that is running."""

    @property
    def own_position(self) -> Position:
        return self.origin or self.position


@dataclass(slots=True)
class Blocked:
    """The step cannot be taken now, and all that it did is undone."""

    on_lock: bool = False
    """It waits for a lock. To wait there for ever is a deadlock even for a daemon."""


@dataclass(slots=True)
class Exit:
    """The routine ends."""


@dataclass(slots=True)
class Fault:
    """Stops the check with a ModelError: the model is faulty, which is no property violation."""

    position: Position
    cause: str
    repair: str
    needs_unwinding: bool = False
    """True if this replaces code that was left out to keep the program small: the exception
    handling after a misused primitive. If it is reached, the model is translated again with that
    code.
    """
    is_limit: bool = False
    """The model is sound, but has gone beyond what can be checked. The search drops this move and
    goes on, and then has no pass to give."""


Terminator: TypeAlias = Jump | Repeat | Branch | Step | Blocked | Exit | Fault


@dataclass(eq=False, repr=False, slots=True)
class Block:
    """A basic block: instructions that run in order, and one terminator."""

    instructions: list[Instruction] = field(default_factory=list)
    end: Terminator = field(default_factory=Exit)

    def successors(self) -> tuple[Block, ...]:
        end = self.end
        if isinstance(end, Branch):
            return end.yes, end.no
        if isinstance(end, (Jump, Step, Repeat)):
            return (end.target,)
        if isinstance(end, (Exit, Blocked, Fault)):
            return ()
        assert_never(end)


# These two run for every instruction in every pass, and isinstance is faster than `match`.


def operands(op: Instruction | Terminator) -> tuple[Operand, ...]:
    """Everything that it reads. `ExecutedOp.values` lists their values in the same order."""
    if isinstance(op, (Compute, Remark, Hit)):
        return op.operands
    if isinstance(op, Load):
        return (op.owner,) if op.index is None else (op.owner, op.index)
    if isinstance(op, (Copy, Relative, IsKind, Choose)):
        return (op.source,)
    if isinstance(op, Store):
        return (op.owner, op.value) if op.index is None else (op.owner, op.value, op.index)
    if isinstance(op, Branch):
        return (op.condition,)
    if isinstance(op, (Cover, Jump, Step, Exit, Blocked, Repeat, Fault, New, Spurious, RaiseNote)):
        return ()
    if isinstance(op, CallNote):
        return op.receiver, *(it for argument in op.arguments for it in flattened(argument.value))
    if isinstance(op, ResultNote):
        return tuple(flattened(op.value))
    if isinstance(op, Hold):
        return (op.lock,)
    if isinstance(op, Start):
        return (op.thread,)
    if isinstance(op, (Idle, NextInstant)):
        return (op.after,) if isinstance(op, NextInstant) else ()
    if isinstance(op, Shift):
        return op.low, op.high, op.amount
    assert_never(op)


def destination(op: Instruction) -> Var | None:
    """The register that it assigns, if any."""
    if isinstance(op, (Compute, Load, Copy, Relative, IsKind, Choose, New, Idle, NextInstant)):
        return op.dest
    if isinstance(op, (Cover, Store, CallNote, ResultNote, Hold, RaiseNote, Remark, Hit, Start)):
        return None
    if isinstance(op, (Spurious, Shift)):
        return None
    assert_never(op)
