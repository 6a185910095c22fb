"""Replays a run that breaks a liveness property, and checks on the interpreter that it does.

Such a run either ends, or is a lasso: a stem of steps, followed by a loop that repeats for ever.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from poolcheck.engines.interpreter.machine import ExecutedOp
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.tracing.clauses import listing
from poolcheck.engines.tracing.effects import Failure
from poolcheck.engines.tracing.failing import FailingReplay
from poolcheck.engines.tracing.preemptions import hidden_at_preemptions
from poolcheck.engines.tracing.replay import Diverged
from poolcheck.ir import ops
from poolcheck.ir.goals import Fairness, Goal
from poolcheck.ir.program import Program
from poolcheck.ir.types import Field, Ref
from poolcheck.results.trace import Trace, TraceStep, Turn


@dataclass
class _Loop:
    """What has been seen since the lasso's loop began, for checking that it closes and is fair."""

    state: Hashable
    first_turn: int
    moved: set[Ref] = field(default_factory=set)
    enabled: list[set[Ref]] = field(default_factory=list)


class LassoReplay(FailingReplay):
    """While it replays, it tracks whether the property is "owed": required to become true, and not
    yet true. A violation is a run that ends or loops with the property owed.
    """

    def __init__(
        self,
        program: Program,
        outcome: Callable[[State], str],
        about: Goal,
        loop_turn: int | None,
    ) -> None:
        super().__init__(program, outcome)
        self._about, self._fairness, self._loop_turn = about, program.fairness, loop_turn
        self._goals = {goal.name: goal for goal in program.goals}
        marks = [it.routine for it in program.goals if it.moment == "mark" and it.routine]
        loads = [op for it in marks for op in it.instructions() if isinstance(op, ops.Load)]
        self._watched: set[Field] = {op.field for op in loads}
        self._turns = 0
        self._loop: _Loop | None = None
        self._owed = about.form == "eventually"
        self._owed_since: TraceStep | None = None
        self._settle()

    def trace(self, schedule: list[Turn], about: Goal, *, minimal: bool) -> Trace:
        trace = super().trace(schedule, about, minimal=minimal)
        if self._loop:
            repeated = self._repeated(self._loop)
            trace.loop_turn = self._loop_turn
            trace.preemptions -= sum(step.preempts for step in repeated)
            trace.loop_from = repeated[0].number if repeated else None
        return trace

    def failure(self, about: Goal, describe: Callable[[State, bool], str]) -> Failure:
        failure = super().failure(about, describe)
        since = self._owed_since if any(it.step is self._owed_since for it in self.run) else None
        when = f"step {since.number}" if since else "the start"
        lead = {
            "progress": "Work is left",
            "eventually": "It is never true",
            "leads_to": f"{about.trigger and about.trigger.label} is true after {when}, "
            "and from then on the property never is",
        }[about.form]
        if loop := self._loop:
            repeating = _repeating(self._repeated(loop))
            failure.lead = f"{lead}, while {repeating} for ever.{self._left_out(loop)}"
            failure.examined |= self._dependence.last_tested
        else:
            failure.lead = f"{lead}, and the run ends. {failure.lead}".strip()
        return failure

    def _repeated(self, loop: _Loop) -> list[TraceStep]:
        return [it.effects.step for it in self._taken[loop.first_turn :] if it.shown]

    def key(self) -> Hashable:
        """The state's key, without the ghost fields that no liveness property reads.

        The search may have dropped those, so they need not repeat when the loop closes.
        """
        heap = self.state.heap
        kept = {at: it for at, it in heap.items() if not at[1].ghost or at[1] in self._watched}
        return State(kept, self.state.threads, self.state.families).collected().key()

    def play(self, turns: list[Turn]) -> None:
        for turn in turns:
            self._take(turn, None)

    def _take(self, turn: Turn, goal: str | None) -> None:
        if self._turns == self._loop_turn:
            self._loop = _Loop(self.key(), len(self._taken))
        if self._loop:
            threads = self.state.threads
            self._loop.enabled.append(
                {it for it in threads if self.machine.can_move(self.state, it)}
            )
            self._loop.moved.update(it for it in threads if self._scheduled.of(it) == turn[0])
        idle = any(
            self._is_idle(it) for it in self.state.threads if self._scheduled.of(it) == turn[0]
        )
        super()._take(turn, None)
        # When the search minimized preemptions, it did not count a thread's idle first step as a
        # switch of threads. Leave that step out here too.
        if idle and not self._taken[-1].effects.step.action:
            self._taken.pop()
        self._turns += 1
        self._settle()
        if self._loop and not self._owed:
            raise Diverged(f"after step {len(self.run)}, its loop satisfies {self._about.name}")

    def _needed_hidden(self) -> set[int]:
        """Look at the stem only, since the search does not minimize preemptions in the loop."""
        return hidden_at_preemptions(self._taken[: self._loop.first_turn if self._loop else None])

    def _is_idle(self, thread: Ref) -> bool:
        routine = self.program.threads[thread.kind]
        return routine.begins_idly and self.state.threads[thread].step is routine.steps[0]

    def _settle(self) -> None:
        """Update whether the property is owed, now that the state has changed."""
        awaited, trigger = self._is_marked(self._about.name), self._about.trigger
        if self._about.form == "progress":
            daemons = (it.step.daemon for it in self.state.threads.values())
            self._owed = not (awaited and all(daemons))
        elif awaited:
            self._owed = False
        elif trigger and not self._owed and self._is_marked(trigger.goal):
            shown = [it.step for it in self.run if not it.probe]
            self._owed, self._owed_since = True, shown[-1] if shown else None

    def _is_marked(self, name: str) -> bool:
        return bool(self.machine.evaluate(self._goals[name], self.state).hits)

    def _evidence(self, name: str) -> list[ExecutedOp]:
        if loop := self._loop:
            due = {
                Fairness.NONE: set(),
                Fairness.WEAK: set.intersection(*loop.enabled),
                Fairness.STRONG: set.union(*loop.enabled),
            }[self._fairness]
            real = self.key() == loop.state and due <= loop.moved
        else:
            real = self._about.form != "progress" and self.machine.is_end(self.state)
        if not (real and self._owed):
            raise Diverged(f"all {len(self.run)} steps were taken, but they no longer show {name}")
        events = self.machine.evaluate(self._goals[name], self.state).events
        return [*events, ExecutedOp(ops.Hit(name), (), None)]

    def _left_out(self, loop: _Loop) -> str:
        """Sentences on the threads that could move during the loop but never do."""
        always, sometimes = set.intersection(*loop.enabled), set.union(*loop.enabled)
        sentences = (
            (always, "can always move, but with no fairness assumed is never chosen"),
            (
                sometimes - always,
                "can move only now and then, so weak fairness lets it be passed over each time",
            ),
        )
        return "".join(
            f" {self.names.of(thread)} {what}."
            for threads, what in sentences
            for thread in sorted(threads - loop.moved, key=lambda ref: ref.order)
        )


def _repeating(steps: list[TraceStep]) -> str:
    if not steps:
        return "steps that change nothing repeat"
    threads = list(dict.fromkeys(step.thread for step in steps))
    who = f"{listing(threads)} {'repeat' if threads[1:] else 'repeats'}"
    first, final = steps[0].number, steps[-1].number
    return f"{who} step {first}" if first == final else f"{who} steps {first} to {final}"
