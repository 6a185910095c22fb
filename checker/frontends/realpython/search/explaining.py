"""Runs a failing schedule again with a recorder, and looks for the nearest one that passes."""

from poolcheck.frontends.realpython.protocol import (
    FINISHED,
    PROCEEDS,
    Move,
    Orders,
    Outcome,
)
from poolcheck.frontends.realpython.request import MEANINGS
from poolcheck.frontends.realpython.search.explorer import Finding
from poolcheck.frontends.realpython.search.wake_ups import TOO_LATE
from poolcheck.frontends.realpython.search.writeup import Writeup
from poolcheck.frontends.realpython.workers import Workers
from poolcheck.results.environment import environment
from poolcheck.results.trace import Trace

_FEW_TRIES, _MOST_TRIES = 24, 300
"""Executions to spend on finding a passing run: for every trace, and for a report."""


def moves_of(outcome: Outcome) -> list[Move]:
    return [(step.thread, step.way) for step in outcome.steps[1:]]


def trace_of(finding: Finding, workers: Workers, *, nearest: bool) -> Trace:
    outcome, knowledge = finding.outcome, finding.knowledge
    moves = moves_of(outcome)
    recorded = outcome if outcome.recording else workers.run(Orders(moves, record=True), knowledge)
    if recorded.ending != outcome.ending or not recorded.recording:
        return _unrepeatable(finding)
    lead = ""
    if missed := finding.missed_wake_up:
        lead = (
            f"Every thread sat waiting until the timeout at {missed.where} ran out, so this run "
            f"takes {outcome.seconds:,.0f} s where another takes {missed.quickest:,.0f} s."
        )
    failing = Writeup(recorded)
    other = _nearest_passing(finding, workers, _MOST_TRIES if nearest else _FEW_TRIES)
    passing = Writeup(other, failing) if other else None
    trace = failing.trace(finding.ending, lead, passing.run if passing else None)
    if finding.preemptions is not None and not missed:
        trace.preemptions, trace.minimal = finding.preemptions, True
    if nearest and passing:
        trace.nearest = passing.trace(finding.ending)
        trace.nearest.violation = False
    return trace


def _unrepeatable(finding: Finding) -> Trace:
    """The failure is real, so it is shown, although there is no recording of its steps."""
    detail = environment().hide_pieces(finding.outcome.detail) or "a deadlock"
    cause = (
        f"An execution ended in {detail}. That did not recur under the same schedule, so its steps "
        "are unknown. The program depends on something that poolcheck does not control."
    )
    name, preemptions = finding.ending, finding.preemptions or 0
    return Trace(name, MEANINGS[name], True, cause, [], [detail], {}, preemptions, False, [])


def _nearest_passing(finding: Finding, workers: Workers, tries: int) -> Outcome | None:
    """The run that follows the failing one for longest, and then ends well."""
    outcome, knowledge = finding.outcome, finding.knowledge
    moves = moves_of(outcome)
    departures = (
        (count, (thread, PROCEEDS))
        for count in reversed(range(len(moves)))
        for thread in outcome.operations
        if (thread, PROCEEDS) != moves[count]
    )
    limit = outcome.seconds - TOO_LATE if finding.missed_wake_up else float("inf")
    for _, (count, other) in zip(range(tries), departures, strict=False):
        tried = workers.run(Orders([*moves[:count], other]), knowledge)
        if tried.ending == FINISHED and tried.seconds < limit:
            recorded = workers.run(Orders(moves_of(tried), record=True), knowledge)
            if recorded.ending == FINISHED:
                return recorded
    return None
