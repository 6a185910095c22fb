"""Turns an engine's witness, which is only a schedule, into the trace that a user reads."""

from poolcheck.engines.interface import Witness
from poolcheck.engines.tracing.nearest import nearest_passing
from poolcheck.engines.tracing.replay import Replay
from poolcheck.engines.tracing.witness import trace_of
from poolcheck.frontends.interface import Identity, Translation
from poolcheck.results.trace import Trace, Turn


def explained_trace(
    witness: Witness, goal: str, translation: Translation, identity: Identity, *, nearest: bool
) -> Trace:
    """Replay the witness and add the command that finds it again.

    With `nearest`, also search for the most similar run that passes.
    """
    program, outcome = translation.program, translation.source.outcome
    trace = trace_of(witness, program.goal(goal), program, outcome)
    trace.model, trace.options = identity.model, identity.options
    trace.selected, trace.scenario = identity.translated, identity.arguments
    trace.command = f"poolcheck check {identity.arguments} --property {goal}"
    if nearest:
        trace.nearest = nearest_passing(program, outcome, trace)
    return trace


def growth_trace(schedule: list[Turn], translation: Translation, identity: Identity) -> Trace:
    """A run that goes as far as a bound allows."""
    trace = Replay(translation.program, translation.source.outcome).as_it_goes(schedule)
    trace.model, trace.options, trace.scenario = (
        identity.model,
        identity.options,
        identity.arguments,
    )
    return trace
