"""What every search strategy reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

from poolcheck.interpreter.state import State
from poolcheck.ir.position import Position
from poolcheck.native.executable import Compiler, Executable
from poolcheck.native.layout import TooLarge
from poolcheck.native.packing import pack
from poolcheck.search.job import BoundReached, Job
from poolcheck.search.limits import LimitReached

T = TypeVar("T")

Progress: TypeAlias = Callable[[int, int], None]
"""Told the number of states found, and how many of them are still to be expanded."""

_SECONDS_PER_BYTE_TO_OPTIMIZE = 2e-6


class Path(NamedTuple):
    """States from the first to one that hits a property, as the job stores them."""

    job: Job
    states: list[int]


@dataclass
class Findings:
    states: int = 0
    transitions: int = 0
    limit: str | None = None
    """Why the search is incomplete, if it is."""
    hits: dict[str, Callable[[], Path]] = field(default_factory=dict)
    trapped: set[str] = field(default_factory=set)
    """The hits that are in runs which cannot end."""
    unsettled: set[str] = field(default_factory=set)
    """End properties that keep changing in runs which cannot end."""
    may_cycle: bool = True
    """False if it was asked, and every run is known to end."""
    covered: set[Position | str] = field(default_factory=set)
    ends: Callable[[], list[State]] = list
    path_to_end: Callable[[int], Path] = field(init=False)
    """To the end state of this number."""


def first_state(executable: Executable) -> int:
    packed = pack(executable.layout, State.initial(executable.layout.program))
    assert packed is not None, "bounds are guessed from the initial state"
    return packed


def with_enough_room(compiler: Compiler, search: Callable[[Executable], T]) -> T:
    """Run the search, again and again, until it reaches no bound that can be widened."""
    while True:
        try:
            return search(compiler.executable())
        except BoundReached as reached:
            compiler.bounds.widen(reached.bound, reached.value)
        except TooLarge as error:
            if not compiler.bounds.revision:
                raise
            raise LimitReached(str(error).partition("\n")[0]) from None


def optimize_if_worthwhile(jobs: list[Job], seconds_searched: float) -> None:
    """Optimize once the quickly compiled code has cost about as much as that will."""
    executable = jobs[0].executable
    share = 0.25 if jobs[0].groups else 1  # With symmetry, most of the time is the kernel's.
    cost = executable.size * _SECONDS_PER_BYTE_TO_OPTIMIZE
    if not executable.optimized and seconds_searched * share > cost:
        executable.optimize()
        for job in jobs:
            job.link()


def exceeded_bounds(jobs: list[Job]) -> str | None:
    obstacle = jobs[0].executable.compiler.bounds.obstacle
    reasons = {obstacle(bound, value) for job in jobs for bound, value in job.exceeded.items()}
    return min(filter(None, reasons), default=None)
