"""Marks the stretches of a long trace that can be left out without hiding why it fails."""

from collections import Counter
from itertools import groupby

from poolcheck.engines.tracing.effects import Effects, Failure, last_write

_LONGEST_WHOLE, _SHORTEST_FOLD, _MOST_ROUNDS = 20, 3, 2


def fold(run: list[Effects], failure: Failure, told: set[Effects]) -> None:
    """`told` has the steps that the trace's opening mentions."""
    if len(run) <= _LONGEST_WHOLE:
        return
    kept = told | _last_steps(run, failure) | {it for it in run if it.step.preempts}
    kept |= _without_repeats([it for it in _depended_on(run, failure, told) if not it.step.inside])
    if failure.at:
        where = failure.at.step.file, failure.at.step.function
        own = [it for it in run if (it.step.file, it.step.function) == where and not it.step.inside]
        kept |= {failure.at} | _without_repeats(own)
    for is_kept, group in groupby(run, kept.__contains__):
        if not is_kept and len(stretch := list(group)) >= _SHORTEST_FOLD:
            for each in stretch:
                each.step.folded = True


def _depended_on(run: list[Effects], failure: Failure, told: set[Effects]) -> list[Effects]:
    """The changes to what the failure rests on, and the steps that those got their values from."""
    decisive = failure.examined.union(failure.awaited, *(it.reads for it in told))
    found = {
        it
        for it in run
        if not it.probe and (it.notable or it.step.timed_out or not decisive.isdisjoint(it.writes))
    }
    for each in reversed(run):
        if each in found:
            found.update(filter(None, (last_write(run, each, it) for it in each.reads)))
    return [it for it in run if it in found]


def _last_steps(run: list[Effects], failure: Failure) -> set[Effects]:
    """The last few, the last of each thread that waits, and where each held lock was taken."""
    latest = {it.thread: it for it in run}
    found = {*run[-_SHORTEST_FOLD:], *(latest[it] for it in failure.waits if it in latest)}
    found.update([it for it in run if not failure.examined.isdisjoint(it.reads)][-1:])
    for thread, last in latest.items():
        own = [it for it in run if it.thread == thread]
        for lock in {*last.step.locks} - {*last.step.released}:
            before = [it.number for it in own if lock not in it.step.locks]
            found.add(next(it for it in own if it.number > max(before, default=0)))
    return found


def _without_repeats(steps: list[Effects]) -> set[Effects]:
    """Of a line that a thread runs again and again, keep the first round and the last."""
    total = Counter((it.thread, it.step.file, it.step.line) for it in steps)
    seen: Counter[tuple[str, str, int]] = Counter()
    kept = set()
    for each in steps:
        seen[key := (each.thread, each.step.file, each.step.line)] += 1
        if total[key] <= _MOST_ROUNDS or seen[key] in (1, total[key]):
            kept.add(each)
    return kept
