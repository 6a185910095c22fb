"""A small scenario's states as a networkx graph, found by the reference interpreter."""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx

from poolcheck.engines.interpreter.machine import Machine, Move
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.interpreter.traps import Traps
from poolcheck.engines.tracing.contents import Contents
from poolcheck.engines.tracing.names import Names
from poolcheck.engines.tracing.narration import narrate
from poolcheck.errors import UsageError
from poolcheck.ir import ops
from poolcheck.ir.goals import ASSERTIONS, NO_UNCAUGHT
from poolcheck.ir.program import Program
from poolcheck.ir.types import Ref


class _Transition(NamedTuple):
    source: int
    target: int
    thread: Ref
    move: Move


def graph_of_states(
    program: Program, selected: Sequence[str], max_states: int
) -> "nx.MultiDiGraph[int]":
    machine = Machine(program)
    try:
        states, transitions = _explore(machine, max_states)
    except OverflowError:
        repair = "Keep the model's numbers below 2**61 in magnitude."
        raise UsageError(f"a number grows too large to list the states\n  {repair}") from None
    drawing = _Drawing(program, selected, _names_by_slot(program, transitions))
    real = nx.DiGraph([(it.source, it.target) for it in transitions if not it.move.spurious])
    trapped = _violated_in_traps(machine, states, real)
    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    for number, state in enumerate(states):
        end = number not in real or not real.succ[number]
        moments = ("state", "end") if end else ("state",)
        checks = [machine.evaluate(it, state) for it in program.goals if it.moment in moments]
        hits = trapped.get(number, set()).union(*(check.hits for check in checks))
        graph.add_node(number, **drawing.state(state, hits), initial=number == 0, end=end)
    for key, (source, target, thread, move) in enumerate(transitions):
        step = states[source].threads[thread].step
        graph.add_edge(source, target, key, **drawing.move(thread, step, move))
    return graph


def _explore(machine: Machine, max_states: int) -> tuple[list[State], list[_Transition]]:
    states = [State.initial(machine.program)]
    numbers = {states[0].key(): 0}
    # Find all states first, and compute the moves again afterwards. Keeping every move now would
    # make it much slower to refuse a scenario that is too large.
    for state in states:
        if any(it.beyond for thread in state.threads for it in machine.attempts(state, thread)):
            raise OverflowError
        for _, move in _moves(machine, state):
            following = move.state.collected()
            if numbers.setdefault(following.key(), len(states)) == len(states):
                states.append(following)
        if len(states) > max_states:
            raise UsageError(
                f"this scenario has more than {max_states:,} states, too many for a graph\n"
                "  Choose a smaller one, or raise --max-states."
            )
    return states, [
        _Transition(source, numbers[move.state.collected().key()], thread, move)
        for source, state in enumerate(states)
        for thread, move in _moves(machine, state)
    ]


def _moves(machine: Machine, state: State) -> list[tuple[Ref, Move]]:
    threads = sorted(state.threads, key=lambda ref: ref.order)
    return [(thread, move) for thread in threads for move in machine.moves(state, thread)]


def _names_by_slot(program: Program, transitions: list[_Transition]) -> Names:
    """One fixed name for each slot.

    Traces number objects in order of creation, but in a graph that order depends on the path to a
    state.
    """
    creations = {
        event.result: event
        for each in transitions
        for event in each.move.events
        if isinstance(event.op, ops.New)
    }
    names = Names(program)
    names.note_creations(Move(None, State.initial(program), events=list(creations.values())))
    return names


def _violated_in_traps(
    machine: Machine, states: list[State], real: "nx.DiGraph[int]"
) -> dict[int, set[str]]:
    """By state number, the properties that are violated in a trap; see `interpreter.traps`."""
    violated = {}
    for members in nx.attracting_components(real):
        if trap := Traps(machine).judge(states[min(members)]):
            violated.update(dict.fromkeys(members, trap.violated))
    return violated


class _Drawing:
    def __init__(self, program: Program, selected: Sequence[str], names: Names) -> None:
        self._names = names
        self._contents = Contents(program, {each for each in program.stored if each.ghost})
        self._questions = {goal.name for goal in program.goals if goal.form == "sometimes"}
        self._claims = {ASSERTIONS, NO_UNCAUGHT, *selected} - self._questions

    def state(self, state: State, hits: set[str]) -> dict[str, str]:
        contents = self._contents.of(state, self._names)
        values = [f"{name} = {value}" for name, value in contents.items()]
        threads = [
            f"{self._names.of(thread)} at {step.position.function}:{step.position.line}"
            + ("" if step.kind is ops.StepKind.INTERNAL else f", before {step.operation}")
            for thread, (step, _) in sorted(state.threads.items(), key=lambda entry: entry[0].order)
        ]
        return self._labelled([*values, *threads], hits) | {
            "values": "\n".join(values),
            "threads": "\n".join(threads),
        }

    def move(self, thread: Ref, step: ops.Step, move: Move) -> dict[str, str | int]:
        name, action = self._names.of(thread), narrate(move, self._names)
        file, line, function, source = step.position
        return {
            **self._labelled([f"{name}: {action or 'goes on'}"], move.hits),
            "thread": name,
            "action": action,
            "file": file,
            "line": line,
            "function": function,
            "source": source,
            "spurious": move.spurious,
        }

    def _labelled(self, lines: list[str], hits: set[str]) -> dict[str, str]:
        found = {
            "violated": ", ".join(sorted(hits & self._claims)),
            "reached": ", ".join(sorted(hits & self._questions)),
        }
        verdicts = [f"{verb}: {names}" for verb, names in found.items() if names]
        return {"label": "\n".join([*lines, *verdicts]), **found}
