"""What every engine takes and gives.

An engine is handed a program, the goals to decide, and limits. It knows nothing of where the
program came from, or of how its findings will be shown.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from poolcheck.engines.interpreter.state import State
from poolcheck.engines.limits import Limits
from poolcheck.ir.goals import Goal
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program
from poolcheck.results.extent import Scope, Stop
from poolcheck.results.trace import Turn
from poolcheck.results.verdicts import PropertyResult

Progress: TypeAlias = Callable[[int, int], None]
"""Told the number of states found, and how many of them are still to be expanded."""


class Witness(NamedTuple):
    """A run that hits a goal. It is replayed on the reference interpreter before it is shown."""

    schedule: list[Turn]
    minimal: bool
    """No such run has fewer preemptions, or as few and fewer steps."""
    loop_turn: int | None = None
    """For a run that never ends, the place in the schedule from which it repeats."""


@dataclass
class Findings:
    verdicts: dict[str, PropertyResult]
    """For each goal that was asked about, and any other that was hit. They have no traces yet."""
    scope: Scope
    stop: Stop | None
    """Why the search is incomplete, if it is. No verdict that depends on the rest is `holds`."""
    witnesses: Callable[[Sequence[Goal], Program], dict[str, Witness]]
    """Finds a run for each of these witnessed goals, which may take a second search. The runs are
    to be replayed on the given program, which may have ghost fields that the searched one lacks."""
    states: int = 0
    transitions: int = 0
    covered: set[Position | str] = field(default_factory=set)
    """The sites of the `Cover` instructions that ran."""
    growing_run: Callable[[], list[Turn]] | None = None
    """Finds a run up to the point where it exceeds a bound that cannot be widened, if one does."""
    end_states: Callable[[], Iterable[State]] = list
    """Every state in which a run ends, if the engine was asked to keep them."""


class Engine(Protocol):
    def search(self, program: Program, goals: Sequence[Goal], limits: Limits) -> Findings:
        """Decide the goals. One that the engine's method cannot decide is left inconclusive.

        Reaching a limit is reported in `stop`. Before there is any finding to lose, the engine may
        raise one of `limits.STOPPING_ERRORS` instead.
        """
