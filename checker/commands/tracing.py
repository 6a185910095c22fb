"""Turns an engine's witness, which is only a schedule, into the trace that a user reads."""

from poolcheck.engines.interface import Witness
from poolcheck.engines.tracing.replay import Replay
from poolcheck.engines.tracing.witness import trace_with_cause
from poolcheck.frontends.interface import Identity, Translation
from poolcheck.results.trace import Trace, Turn


def explained_trace(
    witness: Witness, goal: str, translation: Translation, identity: Identity, *, nearest: bool
) -> Trace:
    """Replay the witness and add the command that finds it again.

    With `nearest`, also keep the most similar run that passes.
    """
    program, source = translation.program, translation.source
    trace = trace_with_cause(
        witness,
        program.goal(goal),
        program,
        source.outcome,
        source.describe_failure,
        nearest=nearest,
    )
    trace.model, trace.options = identity.model, identity.options
    trace.selected, trace.scenario = identity.translated, identity.arguments
    trace.command = f"poolcheck check {identity.arguments} --property {goal}"
    if trace.nearest:
        trace.nearest.model, trace.nearest.scenario = trace.model, trace.scenario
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
