"""What each step of a run read and wrote, which is all that an explanation goes by."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from poolcheck.results.trace import TraceStep

if TYPE_CHECKING:
    from poolcheck.engines.interpreter.state import State
    from poolcheck.engines.tracing.names import Names

Location: TypeAlias = Any
"""Any hashable value that identifies a shared variable. Each front end has its own form."""


@dataclass(eq=False)
class Effects:
    """What one step of a trace read and wrote, apart from locks. The values are display text."""

    step: TraceStep
    after: "tuple[State, Names] | None" = None
    """The state after the step, and the names of its objects."""
    reads: dict[Location, str] = field(default_factory=dict)
    writes: dict[Location, str] = field(default_factory=dict)
    direct: bool = False
    """The model's own code accesses a field here, rather than calling a primitive."""
    tests: dict[Location, str] = field(default_factory=dict)
    """For a read on which a branch came to depend, that branch's test, as `Branch.test`."""
    last_uses: "dict[Location, Effects]" = field(default_factory=dict)
    """For such a read, the step in which that branch is taken."""
    counters: dict[Location, str] = field(default_factory=dict)
    """The names of the plain numbers among `writes`."""
    ghosts: dict[Location, str] = field(default_factory=dict)
    """A description of each write to a ghost field."""
    notable: bool = False
    raises: bool = False
    is_early: bool = False
    """It is a timeout that ends while other threads could still move."""
    probe: bool = False
    """The step does nothing in the model's algorithm, and exists only for properties to observe.

    An example is entering a watched call.
    """

    @property
    def thread(self) -> str:
        return self.step.thread

    @property
    def number(self) -> int:
        return self.step.number

    @property
    def line(self) -> tuple[str, int]:
        innermost = self.step.inside or self.step
        return innermost.file, innermost.line


@dataclass
class Failure:
    """How a run goes wrong at its end."""

    lead: str
    """What went wrong, in the user's terms."""
    examined: set[Location] = field(default_factory=set)
    """What the failing property or assertion read."""
    waits: dict[str, set[Location]] = field(default_factory=dict)
    """For each thread that waits for ever, what it waits on."""
    finished: set[str] = field(default_factory=set)
    at: Effects | None = None
    """If an exception is to blame: the step that first raises it. Later ones only pass it on."""

    @property
    def awaited(self) -> set[Location]:
        return {it for locations in self.waits.values() for it in locations}

    def rests_on(self, each: Effects) -> bool:
        """Whether the step changes what was examined."""
        return not each.probe and not self.examined.isdisjoint(
            each.writes.keys() - each.ghosts.keys()
        )


def last_write(run: list[Effects], reader: Effects, location: Location) -> Effects | None:
    """The step that gave the location the value that `reader` found."""
    earlier = (it for it in reversed(run[: reader.number - 1]) if location in it.writes)
    return next(earlier, None)
