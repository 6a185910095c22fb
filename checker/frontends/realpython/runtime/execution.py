"""The state of the one execution that this process makes.

Every execution is a fork of the snapshot, so nothing here is ever reset.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from time import time
from types import FrameType
from typing import Any, NamedTuple, Protocol
from zlib import crc32

from greenlet import getcurrent, greenlet

from poolcheck.frontends.realpython.protocol import MAIN, Kind, Knowledge, Label, Orders, ThreadId

address: Callable[[object], int] = object.__hash__
"""In place of `id`, which raises an audit event and so would be slow."""

# The features in `Knowledge.features`. Each adds steps, so it is off until a program needs it.
ROSTER = "lists its threads"
IDENTIFIERS = "uses the identifiers of its threads"
BARRIERS = "has steps that depend on all others"
COLLECTS = "has finalizers that only the garbage collector runs"

STARTING: Label = -1
"""Stands for every access that a new thread makes before its own code begins."""

_OURS = "poolcheck.frontends.realpython."


class Place:
    """A variable, a container or a gate, with what has been done to it.

    A moment is a stretch of one thread between two synchronizations. A set of moments is an
    integer with a bit for each, which serves as a vector clock.
    """

    __slots__ = (
        "before_reads", "before_writes", "before_written", "number", "readers", "skew", "time",
        "writer", "written_at",
    )  # fmt: skip

    def __init__(self) -> None:
        self.number = -1
        """Given when a step first uses it."""
        # For finding races: the last write, and the reads since, by site.
        self.written_at = self.writer = self.before_written = 0
        self.readers: dict[Label, int] = {}
        # The moments that happen before any later step which reads it, or which writes it.
        self.before_reads = self.before_writes = 0
        self.time = self.skew = 0.0


class Gate(Place):
    """What a thread can block on: a free lock, a queue with an item, or a thread that has ended."""

    __slots__ = ("is_open", "label")

    def __init__(self, label: Label, *, is_open: bool) -> None:
        super().__init__()
        self.label, self.is_open = label, is_open


class Pending(NamedTuple):
    """The operation that a thread's next step begins with. It becomes a `protocol.Operation`."""

    label: Label
    reads: Sequence[Place] = ()
    writes: Sequence[Place] = ()
    kind: int = Kind.PLAIN
    gate: Gate | None = None
    timeout: float = 0.0
    choices: int = 1
    futile: bool = False


class NativeCall(NamedTuple):
    """C code that has begun and may call back into Python, and then go on with these places."""

    site: Label
    reads: Sequence[Place]
    writes: Sequence[Place]
    frame: FrameType | None
    """The frame that called it, if the site is racy."""


class ProgramThread:
    __slots__ = (
        "before", "children", "clock", "daemon", "effects", "effects_before_step", "ended", "fiber",
        "id", "ident", "ident_is_free", "last_wait", "locals", "loops", "made", "moment",
        "native_calls", "operations", "pending", "seen_skew", "skew", "starter", "step_label",
        "unordered", "way",
    )  # fmt: skip

    def __init__(self, id: ThreadId, ident: int, fiber: greenlet, end_label: Label) -> None:
        self.id, self.ident, self.fiber = id, ident, fiber
        self.daemon = self.ident_is_free = False
        self.ended = Gate(end_label, is_open=False)
        self.children: list[ProgramThread] = []
        self.starter: ProgramThread | None = None
        """Set while it is starting, which is part of its starter's step."""
        self.moment = self.before = 1
        """Its current moment, and all that happen before that."""
        self.unordered = ~1
        self.pending: Pending | None = None
        self.operations: list[tuple[Any, ...]] = []
        self.way = self.step_label = 0
        """Of its current step: the way in which it was taken, and its label."""
        self.clock = self.skew = 0.0
        """Its virtual time, and what its own readings add for timeouts that ended early."""
        self.seen_skew = 0.0
        """The greatest skew of any thread that it has synchronized with, or its own."""
        self.effects = self.effects_before_step = 0
        """Counts what it has done that could make the next round of a loop go differently."""
        self.made = 0
        """Counts the objects that it has created."""
        self.native_calls: list[NativeCall] = []
        self.loops: dict[Label, Any] = {}
        self.last_wait: tuple[Label, int, object] | None = None
        self.locals: list[Callable[[], Any]] = []
        """Weak references to the thread-local objects in which it has data."""

    @property
    def is_ready(self) -> bool:
        """Whether it can take its next step without a timeout."""
        if (pending := self.pending) is None:
            return False
        if pending.gate is None:
            return pending.kind not in (Kind.SLEEP, Kind.IDLE)
        return pending.gate.is_open

    def has_ended_before(self, other: ProgramThread) -> bool:
        """In every order of the steps so far, and not just in this one."""
        return self.ended.is_open and not self.ended.before_reads & other.unordered

    @property
    def deadline(self) -> float | None:
        pending = self.pending
        is_timed = pending and pending.kind in (Kind.WAIT, Kind.SLEEP, Kind.IDLE)
        return self.clock + pending.timeout if pending and is_timed else None


class Observer(Protocol):
    """Is told what the program does, in the one execution that is recorded for a trace."""

    def variable(self, place: Place, owner: Any, name: str, *, writes: bool) -> None: ...
    def objects(
        self, reads: Sequence[Place], writes: Sequence[Place], call: str, on: Any
    ) -> None: ...
    def primitive(self, action: str, subject: Any, gate: Place | None, holds: int = 0) -> None: ...
    def stepped(self, thread: ProgramThread, *, preempts: bool) -> None: ...
    def leaving(self) -> None: ...
    def recording(self, ending: Ending) -> dict[str, Any]: ...


class Ending(NamedTuple):
    kind: str
    """One of the endings in `protocol`, or the name of the property that is violated."""
    detail: str = ""
    calls: Sequence[tuple[FrameType, int]] = ()
    """Where it failed: each frame with its line, the innermost last."""


class Execution:
    __slots__ = (
        "active", "deaths", "epoch", "everything", "first_open", "has_exited", "idle_expiries",
        "import_depth", "knowledge", "lifetimes", "me", "moment", "news", "notes", "numbered",
        "observer", "orders", "roster", "shared", "skipped", "stall", "steps", "threads", "waits",
    )  # fmt: skip

    def __init__(self) -> None:
        self.active = False
        """Whether hooks do anything. They do not while modules are imported before the snapshot."""
        self.shared = False
        """Whether this is after the snapshot, so that there may be other threads."""
        self.import_depth = 0
        self.stall = 1.0
        self.epoch = time()
        """The real time at which the virtual clock starts."""
        self.skipped: frozenset[str] = frozenset()
        """The properties whose violations are set aside."""
        self.knowledge = Knowledge()
        self.orders = Orders()
        self.observer: Observer | None = None
        self.me = ProgramThread(MAIN, 0x7F0000000000, getcurrent(), 0)
        self.threads = [self.me]
        self.moment = 1
        self.has_exited = False
        self.roster, self.lifetimes, self.everything = Place(), Place(), Place()
        """What the features' steps conflict on."""
        # What goes into the `protocol.Outcome`.
        self.steps: list[tuple[ThreadId, int, list[tuple[int, bool]], list[ThreadId]]] = []
        self.numbered = 0
        self.first_open: dict[int, bool] = {}
        self.news: set[tuple[str, Any]] = set()
        self.waits: dict[Label, str] = {}
        self.idle_expiries: list[tuple[int, Label, float]] = []
        self.deaths: list[tuple[str, str]] = []
        self.notes: dict[str, set[str]] = {}

    def learn(self, which: str, fact: object) -> None:
        """Report a fact for later executions. This one goes on as it began, to stay repeatable."""
        if fact not in getattr(self.knowledge, which):
            self.news.add((which, fact))

    def note(self, topic: str, text: str) -> None:
        self.notes.setdefault(topic, set()).add(text)

    def tick(self, thread: ProgramThread) -> None:
        """Begin a new moment, which is not among those that the thread has passed on to others."""
        self.moment = thread.moment = self.moment << 1
        thread.before |= thread.moment
        thread.unordered = ~thread.before


EXECUTION = Execution()


def module_of(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name if type(name) is str else ""


def program_frames(frame: FrameType | None = None) -> Iterator[FrameType]:
    """From the innermost outwards, leaving out poolcheck's own."""
    frame = frame or sys._getframe()
    while frame:
        if not module_of(frame).startswith(_OURS):
            yield frame
        frame = frame.f_back


def label_of(frame: FrameType, within: Label = 0) -> Label:
    """The label of a frame's current line, as called from the place that `within` labels."""
    code = frame.f_code
    line = (frame.f_lineno or 0) - code.co_firstlineno
    return (crc32(code.co_qualname.encode(errors="replace"), within) + line) % 2**30
