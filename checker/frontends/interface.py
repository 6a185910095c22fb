"""What a front end gives: a program, and what its source has to say about it.

Nothing reaches behind these, so a check works the same for every language.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from poolcheck.engines.interpreter.state import State
from poolcheck.errors import ModelError
from poolcheck.ir.goals import Form
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program
from poolcheck.results.extent import TimeAssumptions
from poolcheck.results.verdicts import UnusedCode

T = TypeVar("T")


class SourceInformation(Protocol):
    def outcome(self, state: State) -> str:
        """Describe an end state in the user's terms."""

    def describe_failure(self, state: State, has_ended: bool) -> str:
        """A sentence on the last state of a trace, in the user's terms. It may be empty."""

    def unused_code(self, covered: Collection[Position | str]) -> list[UnusedCode]:
        """The user's lines that are not among those that a search covered."""


@dataclass(frozen=True)
class Translation:
    program: Program
    source: SourceInformation
    forgot_ghosts: bool
    """Some ghost fields were left out or changed. Schedules fit either program, as no step is."""
    timing: TimeAssumptions
    notes: Sequence[str]
    """Sentences on what the front end left out or assumed."""


@dataclass(frozen=True)
class Identity:
    """How results and saved traces name what was checked."""

    model: str
    options: dict[str, Any]
    arguments: str
    """What follows `poolcheck check` on the command line that checks it."""
    translated: list[str]
    """The properties to translate it with again, since watching a call adds steps."""


class Subject(Protocol):
    """Something to check: a program in one scenario, with the properties that were chosen."""

    @property
    def identity(self) -> Identity: ...

    @property
    def meanings(self) -> Mapping[str, str]:
        """The chosen properties by name, in the order in which to report them."""

    @property
    def implied(self) -> Collection[str]:
        """Further properties, which are reported only if they are violated."""

    def translate(self, *, keep_ghosts: bool = True, unwinds: bool = False) -> Translation:
        """Without `keep_ghosts`, ghost fields that no chosen property reads may be left out.

        `unwinding_if_needed` explains `unwinds`.
        """

    @property
    def unlimited(self) -> Sequence[str]:
        """The options that are `any`. If there are some, only a proof can cover the scenario."""

    @property
    def forms(self) -> Mapping[str, Form]:
        """What each chosen property claims."""

    def sizes(self) -> Iterator[tuple[tuple[int, ...], "Subject"]]:
        """The same with a number for each `unlimited` option, the smallest first."""

    def without(self, names: Collection[str]) -> "Subject":
        """The same, with these properties no longer chosen."""

    def knowing(self, learnt: frozenset[str]) -> "Subject":
        """The same, for a second search. See `timing`."""


def unwinding_if_needed(attempt: Callable[[bool], T]) -> T:
    """Call `attempt(unwinds)` with False and, if it meets a misused primitive, again with True.

    Any call of a primitive might be a misuse, which raises. The code to unwind from each can
    double a program, and most models never run it, so at first a fault stands in its place.
    """
    try:
        return attempt(False)
    except ModelError as error:
        if not any(problem.needs_unwinding for problem in error.problems):
            raise
    return attempt(True)
