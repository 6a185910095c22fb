"""Turns an engine's witness into a trace, by running it on the reference interpreter."""

from collections.abc import Callable
from functools import partial

from poolcheck.engines.interface import Witness
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.tracing.causes import explain
from poolcheck.engines.tracing.failing import FailingReplay
from poolcheck.engines.tracing.lasso import LassoReplay
from poolcheck.engines.tracing.nearest import FEW_STATES, MAX_STATES, nearest_passing
from poolcheck.ir.goals import Goal
from poolcheck.ir.program import Program
from poolcheck.results.trace import Trace


def trace_of(
    witness: Witness, goal: Goal, program: Program, outcome: Callable[[State], str]
) -> Trace:
    """`outcome` describes an end state. Raises Diverged unless the run really hits the goal."""
    replay = _replay_for(witness, goal, program, outcome)
    return replay.trace(witness.schedule, goal, minimal=witness.minimal)


def trace_with_cause(
    witness: Witness,
    goal: Goal,
    program: Program,
    outcome: Callable[[State], str],
    describe_failure: Callable[[State, bool], str],
    *,
    nearest: bool,
) -> Trace:
    """With `nearest`, it keeps the nearest passing run, and looks for longer if need be."""
    replay = _replay_for(witness, goal, program, outcome)
    trace = replay.trace(witness.schedule, goal, minimal=witness.minimal)
    is_wanted = trace.violation or nearest
    search = partial(nearest_passing, program, outcome, trace, [*replay.examined])
    passing = search(FEW_STATES) if is_wanted else None
    failure = replay.failure(goal, describe_failure)
    trace.cause = explain(replay.run, failure, passing.run if passing and trace.violation else None)
    for step in trace.steps[trace.loop_from - 1 :] if trace.loop_from else ():
        step.folded = False
    if nearest and (passing := passing or search(MAX_STATES)):
        trace.nearest = passing.trace
    return trace


def _replay_for(
    witness: Witness, goal: Goal, program: Program, outcome: Callable[[State], str]
) -> FailingReplay:
    if goal.is_liveness:
        return LassoReplay(program, outcome, goal, witness.loop_turn)
    return FailingReplay(program, outcome)
