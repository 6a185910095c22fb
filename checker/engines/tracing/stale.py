"""Finds the reads that went stale in a run."""

from dataclasses import dataclass
from itertools import takewhile

from poolcheck.engines.tracing.effects import Effects, Location


@dataclass
class StaleRead:
    """A read whose value another thread overwrote, at `write`, while the reader relied on it."""

    read: Effects
    write: Effects
    location: Location
    later: list[Effects]
    """The reading thread's steps after the write, until it tests the location again."""
    is_final: bool
    """It never does."""


def stale_reads(run: list[Effects]) -> list[StaleRead]:
    """A read is stale if another thread overwrites it, and the reader does not look again in time.

    That includes a reader that has left or gone to sleep on the strength of it.
    """
    found = (
        _outdated(read, location, run[read.number :])
        for read in run
        if not read.writes
        for location in read.reads
    )
    return [each for each in found if each]


def mark_stale_reads(run: list[Effects]) -> None:
    for each in reversed(stale_reads(run)):
        if each.later or not each.is_final:
            each.read.step.stale_at = each.write.number


def _outdated(read: Effects, location: Location, rest: list[Effects]) -> StaleRead | None:
    reader = read.thread
    for place, each in enumerate(rest):
        if each.thread == reader and (location in each.reads or location in each.writes):
            return None
        if each.writes.get(location, read.reads[location]) != read.reads[location]:
            later = [it for it in rest[place:] if it.thread == reader]
            looks_again = later and location in later[0].reads and not later[0].writes
            looks_again = looks_again and not later[0].raises
            acted = any(it.thread == reader and it.writes and not it.probe for it in rest[:place])
            use = read.last_uses.get(location)
            relying = later[: later.index(use) + 1] if use in later else []
            if looks_again and not (acted or relying):
                return None
            unaware = [
                *relying,
                *takewhile(lambda it: location not in it.tests, later[len(relying) :]),
            ]
            return StaleRead(read, each, location, unaware, unaware == later)
    return None
