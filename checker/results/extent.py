"""How far a search got: what a pass would cover, and why the search stopped short if it did."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto


class Scope(StrEnum):
    """What a verdict of `holds` covers."""

    SCENARIO = "scenario"
    """Every interleaving of one scenario of a model."""
    ANY = "any"
    """Every interleaving, with any number of submitters and tasks."""
    ALL_SCHEDULES = "all-schedules"
    """Every schedule of a real program."""
    BOUNDED = "bounded"
    """The schedules within a bound: on a real program's preemptions, or a model's early timeouts.
    """


@dataclass(frozen=True)
class TimeAssumptions:
    """The limits on timing within which a scenario was searched. None where there is none."""

    stall: float | None = None
    """The seconds for which threads were held up in one run."""
    hold_ups_between_deadlines: int | None = None
    early_timeouts: int | None = None


class StopReason(Enum):
    DECIDED = auto()
    """There was no need to go on: all that was asked about is violated."""
    TIME = auto()
    MEMORY = auto()
    INTERRUPTED = auto()
    BOUND = auto()
    """A number, a list or the like outgrew the most room that a state can give it."""
    SAMPLED = auto()
    """Only some runs were tried, at random."""
    UNCONTROLLED = auto()
    """A real program did something that poolcheck cannot control or repeat."""
    UNPROVABLE = auto()
    """The method of proof for any number of threads does not apply to the model."""
    LOST = auto()
    """The process or the machine that did the work went away."""


@dataclass(frozen=True)
class Stop:
    """Why a search is incomplete. Code decides by `reason`; the words are only for people."""

    reason: StopReason
    cause: str
    """A clause that can follow "stopped, as"."""
    phase: str = ""
    """What was under way, if the main search had already finished."""

    def during(self, phase: str) -> "Stop":
        return replace(self, phase=phase)

    def __str__(self) -> str:
        return f"{self.cause} while {self.phase}" if self.phase else self.cause


INTERRUPTED = Stop(StopReason.INTERRUPTED, "it was interrupted")
OUT_OF_MEMORY = Stop(StopReason.MEMORY, "memory ran out")
