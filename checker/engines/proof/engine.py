"""Proves goals for any number of threads, or raises an alarm for each that it cannot prove.

An alarm is no counterexample: the abstract states stand for more than can really happen.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import PurePath

from poolcheck.analysis.footprints import Footprints
from poolcheck.analysis.movers import mobility
from poolcheck.engines.interface import Findings, Progress
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.limits import STOPPING_ERRORS, Limits, stop_for
from poolcheck.engines.proof.fixpoint import Fixpoint
from poolcheck.engines.proof.moves import Moves, Tree
from poolcheck.engines.proof.pieces import Pieces
from poolcheck.engines.proof.recurrence import recurring_outcomes
from poolcheck.engines.proof.resting import Resting
from poolcheck.engines.proof.shapes import Shapes
from poolcheck.engines.proof.surroundings import Sure
from poolcheck.engines.proof.values import Obstacle
from poolcheck.errors import ModelError, Problem
from poolcheck.ir import ops
from poolcheck.ir.goals import ASSERTIONS, NO_DEADLOCK, NO_UNCAUGHT, PROVABLE_FORMS, Goal
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program
from poolcheck.ir.types import FieldRole
from poolcheck.results.extent import Scope, Stop, StopReason
from poolcheck.results.verdicts import PropertyResult, Verdict

_PAUSE_EVERY = 64


@dataclass
class ProofFindings(Findings):
    alarms: frozenset[str] = frozenset()
    unsuited: frozenset[str] = frozenset()
    """The goals that the method cannot decide. The note of each one's verdict says why."""


@dataclass(frozen=True)
class ProofEngine:
    merging: bool = True
    progress: Progress | None = None
    interim: Callable[[frozenset[str], int], bool] | None = None
    """Is told the alarms and the number of states now and then. True stops the proof."""

    def search(self, program: Program, goals: Sequence[Goal], limits: Limits) -> ProofFindings:
        proof, stop = None, None
        try:
            with _collector_off():
                proof = limits.imposed_on(lambda: Proof(program, merging=self.merging))
                proof.run(lambda: self._pause(proof, limits))
        except Obstacle as obstacle:
            if obstacle.needs_unwinding:
                raise ModelError(Problem(obstacle.position, obstacle.cause, "", True)) from None
            stop = no_proof(obstacle.position, obstacle.cause)
        except _Enough:
            stop = Stop(StopReason.DECIDED, "every property was already decided")
        except STOPPING_ERRORS as error:
            limits.cancelled |= isinstance(error, KeyboardInterrupt)
            stop = stop_for(error)
        alarms, unsuited = (proof.alarms, proof.unsuited) if proof else ({}, {})
        verdicts = {}
        for goal in (*goals, *(it for it in program.goals if it.name in alarms)):
            note = unsuited.get(goal.name) or alarms.get(goal.name) or ""
            verdict = Verdict.INCONCLUSIVE if stop or note else Verdict.HOLDS
            verdicts[goal.name] = PropertyResult(goal.name, goal.meaning, verdict, note)
        findings = ProofFindings(verdicts, Scope.ANY, stop, lambda goals, program: {})
        if proof:
            findings.states, findings.transitions = (
                proof.fixpoint.states,
                proof.fixpoint.transitions,
            )
        return replace(findings, alarms=frozenset(alarms), unsuited=frozenset(unsuited))

    def _pause(self, proof: "Proof", limits: Limits) -> None:
        limits.enforce()
        if self.progress:
            self.progress(proof.fixpoint.states, proof.fixpoint.waiting)
        if self.interim and self.interim(frozenset(proof.alarms), proof.fixpoint.states):
            raise _Enough


def no_proof(position: Position | None, cause: str) -> Stop:
    return Stop(StopReason.UNPROVABLE, _located(position, cause))


def reason_against(goal_form: str) -> str:
    """Why no goal of this form can be proved. Empty if one can."""
    if goal_form in PROVABLE_FORMS:
        return ""
    return (
        "a proof cannot show that a state is reached"
        if goal_form == "sometimes"
        else "a proof does not cover liveness"
    )


class _Enough(Exception):
    pass


class Proof:
    def __init__(self, program: Program, *, merging: bool) -> None:
        self._footprints = Footprints(program)
        self.pieces = Pieces(Shapes(program, self._footprints))
        self._moves = Moves(self.pieces, mobility(program, self._footprints) if merging else None)
        self.alarms: dict[str, str] = {}
        """Each with a note for the user, in case no size shows a violation."""
        self.unsuited = {it.name: why for it in program.goals if (why := reason_against(it.form))}
        evaluated = [it for it in program.goals if it.routine]
        self._invariants = [it for it in evaluated if it.moment == "state"]
        self._at_ends = [it for it in evaluated if it.moment == "end"]
        self._judges_ends = any(goal.moment == "end" for goal in program.goals)
        self._watches_deadlock = any(goal.name == NO_DEADLOCK for goal in program.goals)
        self._may_be_stuck = False
        initial = self.pieces.cut_state(State.initial(program))
        self.fixpoint = Fixpoint(self._moves, initial, self._raise_alarms)

    def run(self, pause: Callable[[], None]) -> None:
        fixpoint = self.fixpoint
        ends = Resting(self._moves, fixpoint.surroundings, self._footprints, ())
        for number, state in enumerate(chain(fixpoint.wander(), fixpoint.expanded_states())):
            self._evaluate(self._invariants, *state)
            self._judge_as_an_end(ends, *state)
            if number % _PAUSE_EVERY == 0:
                pause()
        if self._judges_ends and (recurring := recurring_outcomes(self._moves, pause)):
            traps = Resting(self._moves, fixpoint.surroundings, self._footprints, recurring)
            for hub, crowds in fixpoint.crowds.items():
                pause()
                for sure, crowd in crowds.items():
                    self._judge_as_an_end(traps, hub, sure, crowd)
        self._doubt_rosters()

    def _judge_as_an_end(self, resting: Resting, hub: int, sure: Sure, crowd: int) -> None:
        if self._judges_ends and (found := resting.at_rest(hub, sure, crowd)):
            crowd, is_stuck = found
            self._evaluate(self._at_ends, hub, sure, crowd)
            self._may_be_stuck |= is_stuck
            if is_stuck and self._watches_deadlock:
                self._raise_alarms(Tree(hits=(NO_DEADLOCK,)))

    def _evaluate(self, goals: list[Goal], hub: int, sure: Sure, crowd: int) -> None:
        for goal in goals:
            if goal.name in self.alarms or goal.name in self.unsuited:
                continue
            try:
                tree = self._moves.of_goal(hub, goal)
                for reached, _, _ in self.fixpoint.surroundings.reached(tree, sure, crowd):
                    self._raise_alarms(reached)
            except Obstacle as obstacle:
                self.unsuited[goal.name] = _located(obstacle.position, obstacle.cause)

    def _raise_alarms(self, tree: Tree) -> None:
        for name in tree.hits:
            if name not in self.alarms and name not in self.unsuited:
                self.alarms[name] = "not proved"
                for position in tree.thresholds[:1]:
                    counts = (
                        "a count that grows with the number of threads is compared with a number"
                    )
                    self.alarms[name] += f", perhaps as {_located(position, counts)}"

    def _doubt_rosters(self) -> None:
        """A thread that is stuck or has crashed leaves objects that it was yet to enrol."""
        if self._may_be_stuck or self.alarms.keys() & {ASSERTIONS, NO_UNCAUGHT}:
            for goal in self._at_ends:
                assert goal.routine
                loads = (op for op in goal.routine.instructions() if isinstance(op, ops.Load))
                if any(op.field.role is FieldRole.ROSTER for op in loads):
                    self.alarms.setdefault(goal.name, "not proved, as a thread may stop short")


def _located(position: Position | None, cause: str) -> str:
    return f"{cause} ({PurePath(position.file).name}:{position.line})" if position else cause


@contextmanager
def _collector_off() -> Iterator[None]:
    """A proof makes millions of small objects and frees none, so collections only cost time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
