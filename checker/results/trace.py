"""A trace as plain data."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from poolcheck.results.printing import Printable

Turn: TypeAlias = tuple[str, list[int | str]]
"""A thread's name, and the free choices that it makes in one step."""


@dataclass
class SourceLine:
    file: str
    line: int
    function: str
    source: str


@dataclass
class TraceStep:
    """One step of a trace: which thread did what, and at which line of the user's own source."""

    number: int
    thread: str
    action: str
    file: str
    line: int
    function: str
    source: str
    locks: list[str] = field(default_factory=list)
    """The locks that the thread holds during this step."""
    preempts: bool = False
    """Whether this step is a preemption: the previous step's thread could have continued."""
    stale_at: int | None = None
    """For a read: the number of the step at which another thread overwrote the value, while this
    thread still relied on it."""
    released: list[str] = field(default_factory=list)
    """Those of `locks` that the thread no longer holds afterwards."""
    timed_out: bool = False
    changes: dict[str, str | None] = field(default_factory=dict)
    """The new values in the state, by name; None for what no longer exists."""
    inside: SourceLine | None = None
    """If the step is taken in a library that this line has called: the library's line."""
    folded: bool = False
    """Whether it is in a stretch that the text of the trace leaves out, unless asked not to."""


@dataclass
class Trace(Printable):
    """A run that violates a property or reaches a situation, step by step. It prints as text."""

    property: str
    meaning: str
    violation: bool
    """True for a counterexample. False for a witness, which reaches a `sometimes` property."""
    cause: str
    """What went wrong and why, in a few lines of prose."""
    steps: list[TraceStep]
    values: list[str]
    """Lines that describe the last state, such as `size = 2`."""
    threads: dict[str, str]
    """What each thread is doing in the last state, by name."""
    preemptions: int
    minimal: bool
    """Whether it is proved that no such run has fewer preemptions, or as many and fewer steps."""
    schedule: list[Turn]
    """The turn taken at every step, for replaying. It includes the checker's own bookkeeping
    steps, which `steps` leaves out."""
    model: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    selected: list[str] = field(default_factory=list)
    """The properties that were being checked. A replay must select the same ones, because a
    property with `before=` or `after=` adds steps to the model."""
    command: str = ""
    start: dict[str, str] = field(default_factory=dict)
    """The state before the first step, by name."""
    loop_from: int | None = None
    """For an endless run: the number of the first step of the loop, which extends to the last."""
    loop_turn: int | None = None
    """The index in `schedule` at which that loop begins."""
    script: dict[str, Any] | None = None
    """For a real program: its arguments, its packages, and where its threads can switch."""
    nearest: "Trace | None" = None
    """The most similar run without this violation or situation, if asked for and one exists."""
    scenario: str = ""
    """The model and its options, as `poolcheck check` takes them. It is not saved in a file."""
