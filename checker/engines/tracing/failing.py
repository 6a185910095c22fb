"""Replays a run that hits a goal, checks that it does, and says how it goes wrong."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from poolcheck.engines.interpreter.machine import ExecutedOp
from poolcheck.engines.interpreter.state import Location, State
from poolcheck.engines.interpreter.traps import Traps
from poolcheck.engines.tracing.clauses import listing
from poolcheck.engines.tracing.dependence import loaded
from poolcheck.engines.tracing.effects import Failure
from poolcheck.engines.tracing.endings import Ending, first_raise, where_raised
from poolcheck.engines.tracing.narration import (
    phrase,
    shown_values,
)
from poolcheck.engines.tracing.replay import Diverged, Replay, is_counter
from poolcheck.engines.tracing.stale import mark_stale_reads
from poolcheck.errors import ModelError
from poolcheck.ir import ops, tags
from poolcheck.ir.goals import ASSERTIONS, NO_DEADLOCK, NO_UNCAUGHT, Goal
from poolcheck.ir.program import Program
from poolcheck.results.trace import Trace, Turn

_MOST_VALUES = 4
_NO_END = "From here on some threads run for ever, and nothing that they do mends it."


class FailingReplay(Replay):
    def __init__(self, program: Program, outcome: Callable[[State], str]) -> None:
        super().__init__(program, outcome)
        self.examined: list[Location] = []
        """What the property read when it failed."""
        self._hit: list[str] = []

    def trace(self, schedule: list[Turn], about: Goal, *, minimal: bool) -> Trace:
        """Run the schedule, check that it hits the goal, and write it up.

        `minimal` says that the schedule is known to have the fewest preemptions.
        """
        for place, turn in enumerate(schedule):
            self._take(turn, about.name if place == len(schedule) - 1 else None)
        evidence = self._evidence(about.name)
        self.examined = examined = loaded(evidence)
        self._hit = list(self._hit_values(evidence[-1]))
        self._hide_probes(examined)
        self._show(self._needed_hidden() if minimal else set(), examined, all_needed=minimal)
        mark_stale_reads(self.run)
        return Trace(
            property=about.name,
            meaning=about.meaning,
            violation=about.form != "sometimes",
            cause="",
            steps=[each.step for each in self.run],
            values=list(dict.fromkeys([*self._hit, *self._state_values(examined)])),
            threads=self._standing(),
            preemptions=sum(each.step.preempts for each in self.run),
            minimal=minimal,
            schedule=schedule,
            start=self._start,
        )

    def failure(self, about: Goal, describe: Callable[[State, bool], str]) -> Failure:
        """After `trace`. `describe` gives the model's own sentence on a state, if it has one."""
        held = {thread: sorted(+locks) for thread, locks in self._holds.items()}
        ending, examined = Ending(self.machine, self.state, self.names, held), set(self.examined)
        if about.moment == "step" and (accident := self._accident(about, ending)):
            accident.examined |= examined
            if not accident.at:
                accident.examined |= self._dependence.last_tested
            return accident
        has_ended = self._trap is not None or self.machine.is_end(self.state)
        waiting = self._trap.stuck if self._trap else self.state.threads
        stuck = [it for it in waiting if has_ended and not it.kind.is_clock]
        stuck = stuck if about.moment in ("end", "mark") else []
        own = ""
        with suppress(ModelError):  # A trace is worth more than the model's sentence.
            own = describe(self.state, has_ended)
        read = [it for it in self.examined if not own or is_counter(it[1])]
        values = list(dict.fromkeys(self._described(read)))
        is_brief = len(values) > 0 and len(examined) <= (1 if own else _MOST_VALUES)
        sentences = [
            f"At the end, {listing(values)}." if is_brief else "",
            own,
            ending.who_waits(stuck),
        ]
        sentences = sentences[::-1] if about.name == NO_DEADLOCK else sentences
        lead = " ".join(filter(None, [*sentences, _NO_END if self._trap else ""]))
        running = {self.names.of(it) for it in self.state.threads}
        return Failure(lead, examined, ending.waits(stuck), self._threads.keys() - running)

    def _accident(self, about: Goal, ending: Ending) -> Failure | None:
        """Says what the last step did, if that is a data race or an exception."""
        assert self._last
        thread = self._taken[-1].thread
        for event in self._last.events:
            if isinstance(event.op, ops.Remark) and event.op.tag == tags.DATA_RACE:
                marks = loaded(self._last.events)
                rivals = [it for it, own in self._announced.items() if own.intersection(marks)]
                return Failure(ending.who_races(thread, event, {*rivals} - {thread}))
        raising = [it for it in self.run if it.thread == thread and it in self._raised]
        if about.name not in (ASSERTIONS, NO_UNCAUGHT) or not raising:
            return None
        last = raising[-1]
        if about.name == ASSERTIONS:
            values = f", with {listing(self._hit)}" if self._hit else ""
            return Failure(
                f"{thread} fails an assertion{where_raised(self._raised[last])}{values}."
            )
        first = first_raise(self.run, last)
        clauses = [
            f"{it.thread} {phrase(self._raised[it], self.names)}{where_raised(self._raised[it])}"
            for it in dict.fromkeys([first, last])
        ]
        lead = f"{'. Then '.join(clauses)}, and nothing catches it."
        return Failure(lead, set(first.reads), at=first)

    def _evidence(self, name: str) -> list[ExecutedOp]:
        """The instructions with which the goal was evaluated, up to its `Hit`.

        Raises Diverged if the run does not hit the goal.
        """
        goal = next(goal for goal in self.program.goals if goal.name == name)
        move = self._last if goal.moment == "step" else self.machine.evaluate(goal, self.state)
        real = move is not None and name in move.hits
        if goal.moment == "end" and not self.machine.is_end(self.state):
            self._trap = Traps(self.machine).judge(self.state)
            real = self._trap is not None and name in self._trap.violated
        if not move or not real:
            raise Diverged(f"all {len(self.run)} steps were taken, but they no longer show {name}")
        events = move.events
        end = next(
            n for n, it in enumerate(events) if isinstance(it.op, ops.Hit) and it.op.name == name
        )
        start = max((n for n in range(end) if events[n].op == ops.Cover(name)), default=0)
        return events[start : end + 1]

    def _hit_values(self, hit: ExecutedOp) -> Iterator[str]:
        assert isinstance(hit.op, ops.Hit)
        for label, value in zip(hit.op.labels, shown_values(hit, self.names), strict=True):
            yield f"{label} = {value}"
