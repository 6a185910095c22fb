"""Turns a stem and a loop of the state graph into a schedule of named threads."""

from collections.abc import Hashable

from poolcheck.engines.explicit.schedule import in_order_of_appearance
from poolcheck.engines.explicit.upkeep import first_state
from poolcheck.engines.interpreter.machine import Machine
from poolcheck.engines.native.packing import pack, unpack
from poolcheck.engines.temporal.exploration import StateGraph
from poolcheck.engines.temporal.liveness import Lasso
from poolcheck.engines.tracing.lasso import LassoReplay
from poolcheck.engines.tracing.names import Names
from poolcheck.results.trace import Turn


def schedule_of_lasso(lasso: Lasso, replay: LassoReplay) -> tuple[list[Turn], int | None]:
    """The schedule, and the index of the turn at which its loop begins (None without a loop).

    One round of the loop may end with interchangeable threads swapped, so the loop is unrolled
    until exactly the same state comes back.
    """
    job = lasso.graph.job
    names = Names(job.executable.layout.program)
    names.follow(job.normalize(first_state(job.executable))[1])
    turns = latest = _turns(lasso.graph, lasso.stem, names)
    seen: dict[Hashable, int] = {}
    loop_turn = None
    while lasso.loop:
        replay.play(latest)
        if (loop_turn := seen.get(replay.key())) is not None:
            break
        seen[replay.key()] = len(turns)
        latest = _turns(lasso.graph, lasso.loop, names)
        turns = turns + latest
    groups = job.executable.compiler.groups if job.bundles.count else []
    return in_order_of_appearance(turns, groups), loop_turn


def _turns(graph: StateGraph, edges: list[int], names: Names) -> list[Turn]:
    layout, turns = graph.job.executable.layout, []
    machine = Machine(layout.program)
    for edge in edges:
        thread, state = graph.threads[graph.mover[edge]], graph.states[int(graph.source[edge])]
        after = [graph.threads[place] for place in graph.renamed[edge]]
        for move in machine.moves(unpack(layout, state), thread):
            packed = pack(layout, move.state)
            if packed is None or move.spurious != graph.spurious[edge]:
                continue
            stored, moved = graph.job.normalize(packed)
            renamed = [moved.get(it, it) for it in graph.threads]
            if stored == graph.states[int(graph.target[edge])] and renamed == after:
                break
        else:
            raise AssertionError("the interpreter cannot take a step that the native code took")
        names.note_creations(move)
        turns.append((names.of(thread), names.choices(move)))
        names.follow(moved)
    return turns
