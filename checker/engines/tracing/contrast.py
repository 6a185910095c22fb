"""Compares a failing run with the nearest one that passes, thread by thread."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from poolcheck.engines.tracing.clauses import clause
from poolcheck.engines.tracing.effects import Effects, Failure, last_write

_THERE = "In the nearest run that passes,"


class Turning(NamedTuple):
    """The first step at which one thread fares differently in the two runs."""

    failing: Effects | None
    """None if the thread never gets to take it."""
    passing: Effects


class Contrast:
    def __init__(self, failing: list[Effects], passing: list[Effects]) -> None:
        self._failing, self._passing = failing, passing
        self._counterparts: dict[Effects, Effects] = {}
        """For each step of either run up to its thread's turning, the same one in the other."""
        self._turnings = sorted(self._find(), key=lambda it: it.passing.number)

    def differs_at(self, step: Effects) -> bool:
        return any(it.failing is step for it in self._turnings)

    def sentence(self, failure: Failure, told: set[Effects]) -> tuple[str, list[Effects]]:
        """What goes otherwise there, and the failing run's steps that this mentions."""
        for failing, passing in self._turnings:
            if (
                failing is None
                and passing.thread in failure.waits
                and (waker := _latest_source(self._passing, passing))
            ):
                if all(it.thread != passing.thread for it in self._passing[: waker.number]):
                    continue  # That came before the thread had even begun.
                ending = f"{clause(waker, numbered=False)}, in {waker.step.function}"
                return f"{_THERE} the wait of {passing.thread} ended when {ending}.", []
        for failing, passing in self._turnings:
            is_blamed = not failure.at or passing.thread == failure.at.thread
            if failing and failing.step.line == passing.step.line and is_blamed:
                if swap := self._last_swap(passing):
                    sooner, overtaken = swap
                    other = self._counterparts[overtaken]
                    is_told = overtaken in told
                    what = f"step {overtaken.number}" if is_told else clause(other, numbered=False)
                    order = f"{clause(sooner, numbered=False)} before {what}"
                    is_said = passing is sooner or (passing is other and not is_told)
                    effect = "" if is_said else f", and so {clause(passing, numbered=False)}"
                    return f"{_THERE} {order}{effect}.", [overtaken, failing]
        return "", []

    def _last_swap(self, turning: Effects) -> tuple[Effects, Effects] | None:
        """A step of the passing run, and the failing run's step in conflict that it overtakes."""
        touching = [it for it in self._passing if it is turning or _conflict(it, turning)]
        for sooner in reversed([it for it in touching if it.number <= turning.number]):
            own = self._counterparts.get(sooner)
            for other in self._passing[sooner.number :]:
                overtaken = self._counterparts.get(other)
                if overtaken and other.thread != sooner.thread and _conflict(sooner, other):
                    if own is None or overtaken.number < own.number:
                        return sooner, overtaken
        return None

    def _find(self) -> Iterator[Turning]:
        failing, passing = _by_thread(self._failing), _by_thread(self._passing)
        for thread, steps in passing.items():
            own = failing[thread]
            for place, step in enumerate(steps):
                if place < len(own):
                    self._counterparts |= {step: own[place], own[place]: step}
                if place == len(own) or _outline(own[place]) != _outline(step):
                    yield Turning(own[place] if place < len(own) else None, step)
                    break


def _conflict(one: Effects, other: Effects) -> bool:
    return any(
        not first.writes.keys().isdisjoint([*second.reads, *second.writes])
        for first, second in ((one, other), (other, one))
    )


def _latest_source(run: list[Effects], reader: Effects) -> Effects | None:
    writes = (last_write(run, reader, location) for location in reader.reads)
    others = [it for it in writes if it and it.thread != reader.thread]
    return max(others, key=lambda it: it.number, default=None)


def _by_thread(run: list[Effects]) -> dict[str, list[Effects]]:
    steps = defaultdict(list)
    for each in run:
        if not each.probe:
            steps[each.thread].append(each)
    return steps


def _outline(each: Effects) -> tuple[str, int, str]:
    return each.thread, each.step.line, each.step.action
