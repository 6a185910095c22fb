"""Turns a path of stored states into a schedule of named threads.

Two consecutive stored states may be several steps apart (merging), and their interchangeable
objects may have been permuted (symmetry). The interpreter finds the steps between them, and `Names`
tracks each object through the permutations, so that a name means the same thread throughout the
schedule.
"""

from collections.abc import Iterator
from itertools import pairwise

from poolcheck.analysis.movers import MAX_MERGED
from poolcheck.analysis.symmetry import Group
from poolcheck.engines.explicit.record import StatePath
from poolcheck.engines.explicit.upkeep import first_state
from poolcheck.engines.interpreter.machine import Machine, Move
from poolcheck.engines.native.layout import Layout
from poolcheck.engines.native.packing import pack, unpack
from poolcheck.engines.tracing.names import Names
from poolcheck.ir.effects import Effect, effect_of
from poolcheck.results.trace import Turn


def schedule_of(path: StatePath, goal: str | None) -> list[Turn]:
    """The schedule that follows the path and hits `goal`. Pass None for a path to an end state."""
    job = path.job
    layout = job.executable.layout
    machine, names = Machine(layout.program), Names(layout.program)
    depth = MAX_MERGED if job.merges else 1
    names.follow(job.normalize(first_state(job.executable))[1])
    turns: list[Turn] = []
    # A thread's first step usually does nothing, but switching to it would still count as a
    # preemption. So such a step is postponed until just before the thread's next one.
    postponed: list[str] = []
    seen: set[str] = set()

    def add(moves: list[Move]) -> None:
        for move in moves:
            assert move.thread is not None
            names.note_creations(move)
            name = names.of(move.thread)
            idle = name not in seen and move.thread in move.state.threads and _does_nothing(move)
            seen.add(name)
            if idle and job.words == layout.words:
                postponed.append(name)
                continue
            if name in postponed:
                postponed.remove(name)
                turns.append((name, []))
            turns.append((name, names.choices(move)))

    legs = [it for it in (path, path.then) if it]
    for leg, before, after in ((it.job, *pair) for it in legs for pair in pairwise(it.states)):
        for moves in _runs(machine, layout, before, depth if leg.merges else 1):
            last = moves[-1]
            packed = pack(layout, last.state)
            if packed is None:
                continue
            if job.words > layout.words and last.thread in last.state.threads:
                packed |= layout.number(last.thread) + 1 << 64 * layout.words
            stored, moved = leg.normalize(packed)
            if stored == after:
                add(moves)
                names.follow(moved)
                break
        else:
            raise AssertionError("the interpreter cannot take a step that the native code took")

    moment = next((each.moment for each in layout.program.goals if each.name == goal), "end")
    if moment == "end":
        turns += [(name, []) for name in postponed]
    elif moment == "step":
        runs = _runs(machine, layout, path.states[-1], depth)
        add(next(moves for moves in runs if goal in moves[-1].hits))
    return in_order_of_appearance(
        turns, job.executable.compiler.groups if job.bundles.count else []
    )


def _does_nothing(move: Move) -> bool:
    acting = (Effect.READS, Effect.CHANGES)
    return not any(effect_of(event.op) in acting for event in move.events)


def _runs(machine: Machine, layout: Layout, packed: int, depth: int) -> Iterator[list[Move]]:
    """Every sequence of up to `depth` steps that a single thread can take, shortest first.

    The thread that moved last is tried first. By symmetry another thread's move can lead to the
    same stored state, but choosing it would add a preemption.
    """
    state, last = unpack(layout, packed), (packed >> 64 * layout.words) - 1
    threads = sorted(state.threads, key=lambda ref: (layout.number(ref) != last, ref.order))
    runs = [[move] for thread in threads for move in machine.moves(state, thread)]
    seen = set()
    for run in runs:
        yield run
        thread, reached = run[-1].thread, run[-1].state
        if len(run) < depth and thread in reached.threads and (thread, reached.key()) not in seen:
            seen.add((thread, reached.key()))
            runs += [[*run, move] for move in machine.moves(reached, thread)]


def in_order_of_appearance(turns: list[Turn], groups: list[Group]) -> list[Turn]:
    """Renumber interchangeable threads, with their objects, in the order that they first act."""
    appearance = list(dict.fromkeys(thread for thread, _ in turns))
    new_names: dict[int | str, str] = {}
    for group in groups:
        bundles = [[ref.kind.labels[ref.slot] for ref in bundle] for bundle in group]
        by_appearance = sorted(
            bundles, key=lambda labels: [*appearance, labels[0]].index(labels[0])
        )
        for old, new in zip(by_appearance, bundles, strict=True):
            new_names.update(zip(old, new, strict=True))
    return [
        (new_names.get(thread, thread), [new_names.get(it, it) for it in choices])
        for thread, choices in turns
    ]
