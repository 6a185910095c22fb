"""Picks, among a run's stale reads, the few that best explain its failure."""

from poolcheck.engines.tracing.contrast import Contrast
from poolcheck.engines.tracing.effects import Effects, Failure
from poolcheck.engines.tracing.stale import StaleRead, stale_reads

_MOST = 3
_LEAST_WEIGHT, _NEARLY_AS_HEAVY, _SURE_WEIGHT = 4, 2, 7
"""A further stale read is picked if it is nearly as heavy as the first, or heavy in any case."""


class Weighing:
    def __init__(self, run: list[Effects], failure: Failure, contrast: Contrast) -> None:
        self._run, self._failure, self._contrast = run, failure, contrast

    def decisive(self, *, at_least_one: bool) -> list[StaleRead]:
        weighed = [(self._weight(it), it) for it in stale_reads(self._run) if self._counts(it)]
        weighed.sort(key=lambda pair: (pair[0], pair[1].read.number), reverse=True)
        chosen: list[StaleRead] = []
        for weight, each in weighed:
            if (chosen or not at_least_one) and weight < _LEAST_WEIGHT:
                break
            if chosen and weight < min(_SURE_WEIGHT, weighed[0][0] - _NEARLY_AS_HEAVY):
                break
            if not any(self._overlap(each, other) for other in chosen):
                chosen.append(each)
        return chosen[:_MOST]

    def acts(self, stale: StaleRead) -> list[Effects]:
        """What the reader goes on to do: the step that counts most, and any just before it."""
        writers = [it for it in stale.later if not it.probe and it.writes.keys() - it.ghosts.keys()]
        changing = (
            it for it in writers if stale.location in it.writes or self._failure.rests_on(it)
        )
        if last := next(changing, None):
            return [it for it in writers if last.number - 1 <= it.number <= last.number]
        uses = stale.read.last_uses.get(stale.location)
        return writers[:1] or [it for it in stale.later if it is uses or it is self._failure.at]

    def falls_asleep(self, each: Effects) -> bool:
        rest = self._run[each.number :]
        return each.thread in self._failure.waits and all(it.thread != each.thread for it in rest)

    def _counts(self, stale: StaleRead) -> bool:
        """The reader must act on the old value, or else miss for good a change that matters."""
        read, location = stale.read, stale.location
        if acts := self.acts(stale):
            # If it is doing the same again, and will test again, it has begun another round.
            own = (it for it in self._run[: read.number] if it.thread == read.thread)
            return stale.is_final or all(it.line != acts[-1].line for it in own)
        value = next(it.writes[location] for it in self._run[::-1] if location in it.writes)
        matters = self.falls_asleep(stale.write) or (
            location in self._failure.examined and self._contrast.differs_at(read)
        )
        is_missed = stale.is_final and value != read.reads[location]
        return is_missed and (matters or read.thread in self._failure.waits)

    def _overlap(self, one: StaleRead, other: StaleRead) -> bool:
        return one.read.thread == other.read.thread and (
            one.location == other.location
            or one.read is other.read
            or one.write is other.write
            or not (self.acts(one) or self.acts(other))
        )

    def _weight(self, stale: StaleRead) -> int:
        read, location, later, failure = stale.read, stale.location, stale.later, self._failure
        return (
            2 * (location in read.tests)
            + 2 * stale.is_final
            + 2 * (location in failure.examined)
            + 2 * any(map(failure.rests_on, later))
            + 2 * any(location in it.writes for it in later)
            + 2 * (read.thread in failure.waits)
            + 5 * self.falls_asleep(stale.write)
            + 3 * self._contrast.differs_at(read)
            + 3 * (failure.at in later and location in failure.examined)
            + any(it.writes and not it.probe for it in later)
            - 2 * (location in failure.awaited and read.thread in failure.waits)
        )
