"""The raw findings of an explicit-state search, from which the engine derives its verdicts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from poolcheck.engines.explicit.job import Job
from poolcheck.engines.interpreter.state import State
from poolcheck.ir.position import Position
from poolcheck.results.extent import Stop


class StatePath(NamedTuple):
    """The packed states from the initial state to a goal, and the job that stored them."""

    job: Job
    states: list[int]
    then: "StatePath | None" = None
    """How it goes on from its last state, in a job with other reductions."""


@dataclass
class SearchRecord:
    states: int = 0
    transitions: int = 0
    stop: Stop | None = None
    """Why the search is incomplete, if it is."""
    hits: dict[str, Callable[[], StatePath]] = field(default_factory=dict)
    """For each property that was hit, a function that recovers a path to the hit."""
    trapped: set[str] = field(default_factory=set)
    """The properties that were violated only in a trap: a set of states that no run leaves."""
    unsettled: set[str] = field(default_factory=set)
    """The end properties that are true in some states of a trap and false in others."""
    may_cycle: bool = True
    """False only if a search for cycles was made and found none on which work is left."""
    covered: set[Position | str] = field(default_factory=set)
    path_to_bound: Callable[[], StatePath] | None = None
    ends: Callable[[], list[State]] = list
    path_to_end: Callable[[int], StatePath] = field(init=False)
    """Recovers a path to the state that has the given index in `ends()`."""
