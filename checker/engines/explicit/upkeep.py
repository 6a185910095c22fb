"""The chores that all searches share: widening bounds, and optimizing the code in mid-search."""

from collections.abc import Callable
from typing import TypeVar

from poolcheck.engines.explicit.job import BoundReached, Job
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.limits import LimitReached
from poolcheck.engines.native.executable import Compiler, Executable
from poolcheck.engines.native.layout import TooLarge
from poolcheck.engines.native.packing import pack
from poolcheck.results.extent import Stop, StopReason

T = TypeVar("T")

_SECONDS_PER_BYTE_TO_OPTIMIZE = 2e-6


def first_state(executable: Executable) -> int:
    packed = pack(executable.layout, State.initial(executable.layout.program))
    assert packed is not None, "bounds are guessed from the initial state"
    return packed


def with_enough_room(compiler: Compiler, search: Callable[[Executable], T]) -> T:
    """Run the search. Whenever it exceeds a bound, widen the bound, recompile and start again."""
    while True:
        try:
            return search(compiler.executable())
        except BoundReached as reached:
            compiler.bounds.widen(reached.bound, reached.value)
        except TooLarge as error:
            if not compiler.bounds.revision:
                raise
            cause = str(error).partition("\n")[0]
            raise LimitReached(Stop(StopReason.BOUND, cause)) from None


def optimize_if_worthwhile(jobs: list[Job], seconds_searched: float) -> None:
    """Optimize each module once running it unoptimized has cost as much as optimizing will."""
    modules = jobs[0].modules
    for code in modules:
        cost = code.size * _SECONDS_PER_BYTE_TO_OPTIMIZE
        if not code.optimized and seconds_searched / len(modules) > cost:
            code.optimize()
            for job in jobs:
                job.link()


def exceeded_bounds(jobs: list[Job]) -> Stop | None:
    """Why the search is incomplete, if it exceeded a bound that cannot be widened."""
    obstacle = jobs[0].executable.compiler.bounds.obstacle
    reasons = {obstacle(bound, value) for job in jobs for bound, value in job.exceeded.items()}
    cause = min(filter(None, reasons), default=None)
    return None if cause is None else Stop(StopReason.BOUND, cause)
