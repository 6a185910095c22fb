"""What passes between the search and the worker process.

Messages are sent with `marshal`, which is quick and imports nothing, so they hold only built-in
types. A named tuple is sent as a plain one.
"""

import marshal
import os
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

ThreadId: TypeAlias = str
"""Names a thread the same way in every execution: "0.2" is the third that the main one starts."""

MAIN: ThreadId = "0"

Move: TypeAlias = tuple[ThreadId, int]
"""A thread, and the way in which it takes its next step: a choice's number, or one of these."""

PROCEEDS, EXPIRES, EXPIRES_EARLY = range(3)
"""EXPIRES_EARLY ends a long timeout at once. Only that thread's own clock jumps to the deadline."""

Label: TypeAlias = int
"""A hash of a place in the source. A collision only makes the search try needless switches."""

NO_GATE = -1
SLACK = 5e-5
"""Deadlines this close together count as the same moment, since reading a clock takes time too."""

MAX_STEPS = 20_000
MAX_HELD_STEPS = 600
"""After this many, a polling loop that holds up all other threads begins no further round."""

# How an execution ends, if not by violating a property.
FINISHED, POINTLESS, UNCONTROLLED, SKIPPED, BROKEN = (
    "finished",
    "pointless",
    "uncontrolled",
    "skipped",
    "broken",
)
"""POINTLESS: a garbage collection found nothing to finalize. BROKEN: the program cannot be run."""

EXPECTED_TO_FAIL = "xfail: "
"""Begins the detail of SKIPPED, if the test called `pytest.xfail`."""

NO_MISSED_WAKE_UP = "no-missed-wake-up"
DIFFERS = "the program behaves differently under one and the same schedule"


_PARTS_OF_THE_STALL = (0.45, 0.33, 0.15)
FIXED_PAUSES = 2 + len(_PARTS_OF_THE_STALL)
_A_YEAR = 365 * 24 * 3600.0


class Kind:
    """What sort of operation a step begins with."""

    PLAIN = 0
    CHOICE = 1
    CLOCK = 2
    """A choice of whether the thread is held up before it reads the clock."""
    WAIT = 3
    """A wait with a timeout."""
    SLEEP = 4
    IDLE = 5
    """A sleep that ends only once no other thread can move."""
    EXIT = 6
    """The program ends, and its clock stops."""


class Orders(NamedTuple):
    """What the search asks of an execution."""

    moves: Sequence[Move] = ()
    """After these, each thread runs for as long as it can."""
    hold: tuple[ThreadId, float] | None = None
    """This thread then goes on alone, through its timeouts, until this time."""
    seed: int | None = None
    """Choose at random instead."""
    record: bool = False


class Operation(NamedTuple):
    """What a thread is about to do. Places are numbered within one execution."""

    label: Label
    kind: int
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    gate: int
    """The place that has to be open for it to proceed: a lock, a queue or a thread's end."""
    time: float
    """On the thread's own clock, when it got here."""
    timeout: float
    choices: int
    futile: bool
    """The thread was at this same wait a round ago, and has changed nothing since."""


class Step(NamedTuple):
    thread: ThreadId
    way: int
    gates: list[tuple[int, bool]]
    """The gates that it opened or closed, by its operation or before the thread's next one."""
    started: list[ThreadId]


class Outcome(NamedTuple):
    """The record of one execution. The first step is the main thread's, from the snapshot on."""

    ending: str
    detail: str
    steps: list[Step]
    operations: dict[ThreadId, list[Operation]]
    """One for each step of the thread, and one more unless it has ended."""
    first_open: dict[int, bool]
    """Whether each gate was open before any step changed it."""
    news: list[tuple[str, Any]]
    """Facts that the execution found out, and lacked. See `Knowledge`."""
    waits: dict[Label, str]
    """Where each timed wait is, for people."""
    idle_expiries: list[tuple[int, Label, float]]
    """The step, the wait and the timeout, whenever one ran out with no thread able to move."""
    deaths: list[tuple[str, str]]
    """Each watched object that was freed, with the step that freed it."""
    seconds: float
    """How long the program took, on the virtual clock."""
    has_unexamined_error: bool
    notes: dict[str, list[str]]
    """What a pass has to mention, such as the C extensions that were called."""
    recording: dict[str, Any] | None


class Knowledge:
    """What has been found out about the program, which decides where its threads can switch."""

    SETS = ("watched", "on_classes", "racy", "observed", "mortal", "late", "features", "pauses")

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.watched: set[str] = set(saved.get("watched", ()))
        """Names of attributes and globals that are written while threads exist. Reading any other
        name cannot race, and so is ignored."""
        self.on_classes: set[str] = set(saved.get("on_classes", ()))
        """Those that are written on a class, where all its instances can see them."""
        self.racy: set[Label] = set(saved.get("racy", ()))
        """The accesses, and the locks, that two threads can get to in either order."""
        self.observed: set[Label] = set(saved.get("observed", ()))
        """Gates that a thread can see closed without blocking, so that opening one is a step."""
        self.mortal: set[str] = set(saved.get("mortal", ()))
        """The steps whose order decides when, or in which thread, a watched object is freed."""
        self.late: set[str] = set(saved.get("late", ()))
        """The modules that are imported while threads exist."""
        self.features: set[str] = set(saved.get("features", ()))
        self.pauses: set[str] = set(saved.get("pauses", ()))
        """Each is the label of a reading of the clock, and a further pause to try before it."""

    def pauses_before(self, reading: Label, stall: float) -> list[float]:
        """By the way in which the clock is read: for how many seconds the thread is held up.

        A whole stall is just out of reach. With no limit on it, the parts are those of a second.
        """
        parts = (part * (stall if stall < _A_YEAR else 1.0) for part in _PARTS_OF_THE_STALL)
        found = (float(it.split()[1]) for it in self.pauses if it.startswith(f"{reading} "))
        return [0.0, min(stall, _A_YEAR) - 20 * SLACK, *parts, *sorted(found)]

    def saved(self) -> dict[str, list[Any]]:
        return {name: sorted(getattr(self, name)) for name in self.SETS}


def send(descriptor: int, message: Any) -> None:
    data = marshal.dumps(message)
    view = memoryview(len(data).to_bytes(8) + data)
    while view:
        view = view[os.write(descriptor, view) :]


def receive(descriptor: int) -> Any:
    """Raises EOFError if the other end has gone."""
    return marshal.loads(_read(descriptor, int.from_bytes(_read(descriptor, 8))))


def _read(descriptor: int, size: int) -> bytes:
    parts = []
    while size:
        if not (part := os.read(descriptor, size)):
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


VALUE_BEGINS, VALUE_ENDS = "\x02", "\x03"
"""In a recording, these enclose text that came from the program."""
