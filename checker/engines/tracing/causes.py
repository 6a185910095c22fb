"""Finds the reads that went stale in a run, and puts its cause in one sentence."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from poolcheck.results.trace import TraceStep

if TYPE_CHECKING:
    from poolcheck.engines.interpreter.state import State
    from poolcheck.engines.tracing.names import Names

Location: TypeAlias = Any
"""Any hashable value that identifies a shared variable. Each front end has its own form."""

CHECKED_HERE = "is checked here"

_PAST = {
    "reads": "read",
    "lets": "let",
    "is": "was",
    "holds": "held",
    "goes": "went",
    "runs": "ran",
    "wakes": "woke",
    "sets": "set",
    "locks": "locked",
    "unlocks": "unlocked",
    "waits": "waited",
    "walks": "walked",
    "raises": "raised",
    "creates": "created",
    "chooses": "chose",
    "enters": "entered",
    "leaves": "left",
    "starts": "started",
    "joins": "joined",
    "notifies": "notified",
    "sleeps": "slept",
    "times": "timed",
    "sees": "saw",
    "tests": "tested",
    "updates": "updated",
    "deletes": "deleted",
    "unpacks": "unpacked",
    "finds": "found",
    "comes": "came",
    "ghost": "set ghost",
}
"""The past tense of the verbs that begin a step's description, for the opening sentence."""


@dataclass
class Effects:
    """What one step of a trace read and wrote, apart from locks. The values are display text."""

    step: TraceStep
    after: "tuple[State, Names] | None" = None
    """The state after the step, and the names of its objects."""
    reads: dict[Location, str] = field(default_factory=dict)
    writes: dict[Location, str] = field(default_factory=dict)
    direct: bool = False
    """The model's own code accesses a field here, rather than calling a primitive."""
    ghosts: dict[Location, str] = field(default_factory=dict)
    """A description of each write to a ghost field."""
    notable: bool = False
    raises: bool = False
    probe: bool = False
    """The step does nothing in the model's algorithm, and exists only for properties to observe.

    An example is entering a watched call.
    """


@dataclass
class StaleRead:
    """A read whose value another thread overwrote, at `write`, while the reader relied on it."""

    read: Effects
    write: Effects
    location: Location
    later: list[Effects]
    """The reading thread's steps after the write."""


def stale_reads(run: list[Effects]) -> list[StaleRead]:
    """A read is stale if another thread overwrites it, and the reader acts on it regardless."""
    found = []
    for place, read in enumerate(run):
        if not read.writes:
            stale = (_outdated(read, location, run[place + 1 :]) for location in read.reads)
            found += [each for each in stale if each][:1]
    return found


def _outdated(read: Effects, location: Location, rest: list[Effects]) -> StaleRead | None:
    reader = read.step.thread
    for place, each in enumerate(rest):
        if each.step.thread == reader and (location in each.reads or location in each.writes):
            return None
        if each.writes.get(location, read.reads[location]) != read.reads[location]:
            later = [it for it in rest[place:] if it.step.thread == reader]
            looks_again = later and location in later[0].reads and not later[0].writes
            acted = any(
                it.step.thread == reader and it.writes and not it.probe for it in rest[:place]
            )
            relied = later and (acted or not looks_again)
            return StaleRead(read, each, location, later) if relied else None
    return None


def causal_sentence(run: list[Effects], stale: list[StaleRead], examined: set[Location]) -> str:
    """The sentence that opens a trace, which names the few steps that best explain the failure.

    `examined` holds the locations that the property read when it failed.
    """
    if not run:
        return "This is so from the start, before any step."

    def matters(each: Effects) -> bool:
        return not examined.isdisjoint(each.writes)

    def consequence(candidate: StaleRead) -> Effects:
        writers = [each for each in candidate.later if each.writes]
        return next(filter(matters, writers), None) or [*writers, candidate.later[-1]][0]

    def weight(candidate: StaleRead) -> tuple[bool, bool, bool, int]:
        outcome = consequence(candidate)
        return (
            bool(outcome.writes),
            matters(outcome),
            candidate.read.direct,
            candidate.read.step.number,
        )

    told = [each for each in run if each.notable][-1:]
    clauses: dict[int, str] = {}
    if stale:
        chosen = max(stale, key=weight)
        told += [chosen.read, chosen.write, consequence(chosen)]
        if chosen.read.direct and chosen.write.direct:
            step, value = chosen.write.step, chosen.write.writes[chosen.location]
            clauses[step.number] = f"{step.thread} made it {value} at step {step.number}"
    latest = [each for each in run if matters(each) and not each.probe] or run[-1:]
    if not stale:
        told += [each for each in run if each.raises][-1:] + latest[-2:]
    elif latest[-1].step.number > max(each.step.number for each in told) and len(told) < 4:
        told.append(latest[-1])
    if stale and not any(map(matters, run)) and len(told) < 4:
        told += _last_influence(run)
    clauses = {each.step.number: _clause(each) for each in told} | clauses
    return "; ".join(clauses[number] for number in sorted(clauses)) + "."


def _last_influence(run: list[Effects]) -> list[Effects]:
    """The latest write by another thread that the last thread went on to read."""
    reader, read = run[-1].step.thread, set[Location]()
    for each in reversed(run):
        if each.step.thread == reader:
            read |= set(each.reads)
        elif not read.isdisjoint(each.writes):
            return [each]
    return []


def _clause(effects: Effects) -> str:
    """Reword a step's description for the opening sentence. This only inflects English."""
    step = effects.step
    first, *rest = step.action.split("; ")
    aside = f" ({', '.join(rest)})" if rest else ""
    verb, _, subject = first.partition(" ")
    if verb in _PAST:
        first = f"{_PAST[verb]} {subject}".strip()
    elif first.endswith(CHECKED_HERE):
        first = f"got to where {first.removesuffix(' here')}"
    elif "(" in verb:
        first = f"called {first}"
    else:
        first = f"got to `{first}`"
    return f"{step.thread} {first} at step {step.number}{aside}"
