"""Writes down a run that passes, in the same detail as the trace that it is compared with."""

from dataclasses import replace

from poolcheck.engines.interpreter.state import Location
from poolcheck.engines.tracing.replay import Replay
from poolcheck.engines.tracing.stale import mark_stale_reads
from poolcheck.results.trace import Trace, Turn


class PassingReplay(Replay):
    def beside(self, failing: Trace, examined: list[Location], schedule: list[Turn]) -> Trace:
        """Replay a passing schedule, and write it up for display next to the failing trace.

        `examined` has what the property read there, which decides the steps that are shown.
        """
        for turn in schedule:
            self._take(turn, None)
        self._hide_probes(examined)
        self._show(self._shown_in(failing, schedule), examined, all_needed=False)
        mark_stale_reads(self.run)
        alive = [it for it in examined if not it[0].kind.dynamic]
        return replace(
            failing,
            violation=False,
            cause="",
            start=self._start,
            steps=[each.step for each in self.run],
            values=list(dict.fromkeys(self._state_values(alive))),
            threads=self._standing(),
            preemptions=sum(each.step.preempts for each in self.run),
            minimal=False,
            schedule=schedule,
            command="",
            loop_from=None,
            loop_turn=None,
            nearest=None,
        )

    def _shown_in(self, failing: Trace, schedule: list[Turn]) -> set[int]:
        """The indexes of the turns that the failing trace shows, while both schedules agree.

        This includes turns that are normally hidden, so that the two traces line up.
        """
        found, steps = set(), iter(failing.steps)
        expected = next(steps, None)
        for place, (turn, same) in enumerate(zip(schedule, failing.schedule, strict=False)):
            if turn != same or expected is None:
                break
            taken = self._taken[place]
            if (taken.thread, taken.action) == (expected.thread, expected.action):
                found.add(place)
            if taken.shown or place in found:
                expected = next(steps, None)
        return found
