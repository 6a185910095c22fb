"""What a check concludes."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

from poolcheck.results.extent import Scope, Stop, TimeAssumptions
from poolcheck.results.printing import Printable
from poolcheck.results.trace import Trace


class Verdict(StrEnum):
    """What a check concluded about one property, or about all of them together."""

    HOLDS = "holds"
    """The property is true throughout the result's `scope`."""
    VIOLATED = "violated"
    """There is a counterexample, or no run reaches a `sometimes` property."""
    INCONCLUSIVE = "inconclusive"
    """The search stopped before it could decide."""


def as_float(proportion: Fraction | float) -> float:
    """The nearest float, except that only an exact 0 or 1 gives 0.0 or 1.0."""
    if proportion in (0, 1):
        return float(proportion)
    return min(max(float(proportion), math.nextafter(0, 1)), math.nextafter(1, 0))


@dataclass(frozen=True)
class Rarity(Printable):
    """How rare the runs are that violate a property, or reach a situation."""

    preemptions: int
    """The fewest preemptions that such a run needs."""
    probability: float
    """The chance of such a run if, at every step, the scheduler picks uniformly among the threads
    that can move, and then among that thread's choices."""
    fraction: Fraction | None = None
    """The probability as an exact ratio. None unless every run is finite."""
    interleavings: tuple[int, int] | None = None
    """The number of such runs, and the number of all runs. None unless every run is finite."""
    note: str = ""

    @property
    def share(self) -> float | None:
        """The proportion of all interleavings that are such runs, if they could be counted."""
        return None if self.interleavings is None else as_float(Fraction(*self.interleavings))


@dataclass
class PropertyResult:
    """The verdict on one property, with its evidence."""

    name: str
    meaning: str
    verdict: Verdict
    note: str = ""
    trace: Trace | None = None
    """A counterexample or, for a `sometimes` property, a witness."""
    rarity: Rarity | None = None
    witnessed: bool = False
    """A run was found that violates it or, for a `sometimes` property, that reaches it."""


class UnusedCode(NamedTuple):
    """Lines of a function that no run reached. `whole` is true if none of the function ran."""

    file: str
    function: str
    lines: list[int]
    whole: bool


@dataclass
class Result(Printable):
    """The verdicts of one check. It is true only if all of them hold, and prints as a report."""

    model: str
    options: dict[str, object]
    scenario: str
    """The model and its options, as on the command line."""
    properties: dict[str, PropertyResult]
    states: int = 0
    transitions: int = 0
    compile_seconds: float = 0.0
    search_seconds: float = 0.0
    scope: Scope = Scope.SCENARIO
    """What a verdict of `holds` covers."""
    stop: Stop | None = None
    """Why the search stopped short, if it did."""
    unmeasured: Stop | None = None
    """Why a rarity that was asked for, or the trace of an endless run, is missing."""
    outcomes: list[str] | None = None
    never_ran: list[UnusedCode] = field(default_factory=list)
    timing: TimeAssumptions = field(default_factory=TimeAssumptions)
    guards: list[str] = field(default_factory=list)
    """Where the timeouts are that never ran out, and so only guard against a hang."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what the front end left out or assumed."""
    growth: Trace | None = None
    """If something outgrew its bound, a run in which it does."""
    unlimited: list[str] = field(default_factory=list)
    """The options that were `any`."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The default properties that a proof could not cover, each with the reason."""

    @property
    def verdict(self) -> Verdict:
        """Violated if any property is, holds if all do, and otherwise inconclusive."""
        verdicts = {each.verdict for each in self.properties.values()}
        if Verdict.VIOLATED in verdicts:
            return Verdict.VIOLATED
        return Verdict.HOLDS if verdicts == {Verdict.HOLDS} else Verdict.INCONCLUSIVE

    @property
    def violated(self) -> list[str]:
        """The names of the violated properties."""
        return [name for name, each in self.properties.items() if each.verdict is Verdict.VIOLATED]

    @property
    def limit(self) -> str | None:
        """Why the search stopped short, in words."""
        return None if self.stop is None else str(self.stop)

    def __bool__(self) -> bool:
        """True only if every property holds, so that `assert check(...)` means what it says."""
        return self.verdict is Verdict.HOLDS


@dataclass
class RunResult(Result):
    """The verdicts on a real Python program."""

    executions: int = 0
    bound: int = 0
    covered: int | None = None
    """Every schedule with at most this many preemptions was covered."""
    has_threads: bool = False
    loops_cut: bool = False
    uncontrolled: list[str] = field(default_factory=list)
    """The C extensions that were called. Each such call ran as one step."""
    timeouts_needed: list[str] = field(default_factory=list)
    """Where the timeouts are without which some run would not have gone on."""
    skipped: str | None = None
    """Why the program, a pytest test, skipped itself."""
