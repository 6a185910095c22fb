"""Decides which steps of a trace are marked as preempting another thread.

A preemption is a switch away from a thread that could have gone on. Some steps are hidden, and a
reader can count only the switches between visible ones, so only those are marked. If the violation
needs a switch to or from a hidden step, that step is made visible.
"""

from dataclasses import dataclass
from itertools import groupby

from poolcheck.engines.tracing.effects import Effects


@dataclass
class Taken:
    """One turn of a schedule, after it has been replayed."""

    effects: Effects
    goes_on: bool
    """Its thread was able to move again straight afterwards."""
    finishes: bool
    shown: bool = False

    @property
    def thread(self) -> str:
        return self.effects.step.thread

    @property
    def action(self) -> str:
        """The turn's description, with a fallback for turns that are normally hidden."""
        ghosts = "; ".join(self.effects.ghosts.values())
        return self.effects.step.action or ghosts or "takes a step that serves the checker"


def hidden_at_preemptions(turns: list[Taken]) -> set[int]:
    """The indexes of the hidden turns that must be shown for every preemption to be visible.

    For each run of consecutive turns by one thread that is next to a preemption and has no visible
    turn, this gives the last turn.
    """
    found, preempting = set(), False
    for _, stretch in groupby(range(len(turns)), lambda place: turns[place].thread):
        places = list(stretch)
        preempted = turns[places[-1]].goes_on and places[-1] < len(turns) - 1
        if (preempting or preempted) and not any(turns[place].shown for place in places):
            found.add(places[-1])
        preempting = preempted
    return found


def mark_preemptions(turns: list[Taken], *, all_needed: bool) -> None:
    """Set `preempts` on each visible step that interrupts a thread which could have gone on.

    A thread whose remaining steps are all hidden looks finished to a reader, so leaving it is not
    marked. With `all_needed` it is, because the violation needs every preemption of the run.
    """
    last_shown = {turn.thread: place for place, turn in enumerate(turns) if turn.shown}
    finishing = {turn.thread for turn in turns if turn.finishes}
    latest: Taken | None = None
    for place, turn in enumerate(turns):
        if turn.shown and latest and latest.thread != turn.thread:
            done = latest.thread in finishing and last_shown[latest.thread] < place
            turn.effects.step.preempts = latest.goes_on and (all_needed or not done)
        # Follow the last visible thread through its hidden steps too. If it finishes or blocks in
        # one of them, leaving it is no preemption.
        if turn.shown or (latest and latest.thread == turn.thread):
            latest = turn
