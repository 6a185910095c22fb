"""Runs a schedule on the reference interpreter, and writes down what happens as a trace."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from poolcheck.engines.interpreter.machine import ExecutedOp, Machine, Move
from poolcheck.engines.interpreter.state import Location, State, family_of
from poolcheck.engines.interpreter.traps import Trap
from poolcheck.engines.tracing.clauses import CHECKED_HERE
from poolcheck.engines.tracing.contents import Contents, changes_between, listed
from poolcheck.engines.tracing.dependence import Dependence, location_of
from poolcheck.engines.tracing.effects import Effects
from poolcheck.engines.tracing.names import Names
from poolcheck.engines.tracing.narration import (
    narrate,
    only_crosses_watched_call,
    written,
)
from poolcheck.engines.tracing.preemptions import Taken, hidden_at_preemptions, mark_preemptions
from poolcheck.errors import ModelError, PoolcheckError
from poolcheck.ir import ops, tags
from poolcheck.ir.program import Program
from poolcheck.ir.types import Field, FieldRole, Ref
from poolcheck.results.trace import SourceLine, Trace, TraceStep, Turn


class Diverged(PoolcheckError):
    """The model cannot follow the schedule, or no longer fails at its end."""


def follow(machine: Machine, state: State, names: Names, turn: Turn) -> tuple[Ref, Move, Names]:
    """The thread and the move that a turn stands for, and the names after it."""
    name, choices = turn
    thread = next((it for it in state.threads if names.of(it) == name), None)
    if thread is None:
        raise Diverged(f"{name} is not running")
    for move in machine.moves(state, thread):
        (after := names.copy()).note_creations(move)
        if after.choices(move) == choices:
            return thread, move, after
    raise Diverged(f"{name} cannot take that step")


class Replay:
    """Replays one schedule. Use a new instance for each."""

    def __init__(self, program: Program, outcome: Callable[[State], str]) -> None:
        self.program = program
        self.machine = Machine(program)
        self.names = Names(program, for_reading=True)
        self._scheduled = Names(program)
        self.state = State.initial(program)
        self._outcome = outcome
        self.run: list[Effects] = []
        self._holds: dict[str, Counter[str]] = defaultdict(Counter)
        self._threads = dict.fromkeys(map(self.names.of, program.running), "finished")
        self._taken: list[Taken] = []
        self._last: Move | None = None
        self._trap: Trap | None = None
        self._start: dict[str, str] = {}
        self._dependence = Dependence()
        self._announced: dict[str, set[Location]] = {}
        """The marks that each thread's last step set, if it is about to make a plain write."""
        self._raised: dict[Effects, ExecutedOp] = {}

    def as_it_goes(self, schedule: list[Turn]) -> Trace:
        """Write up a run that hits no goal."""
        for turn in schedule:
            self._take(turn, None)
        self._hide_probes([])
        self._show(set(), [], all_needed=False)
        steps, values = [each.step for each in self.run], list(self._state_values([]))
        preemptions = sum(step.preempts for step in steps)
        return Trace(
            "", "", False, "", steps, values, self._standing(), preemptions, False, schedule
        )

    def _take(self, turn: Turn, goal: str | None) -> None:
        try:
            thread, move, self._scheduled = follow(self.machine, self.state, self._scheduled, turn)
        except Diverged as error:
            raise Diverged(f"after step {len(self.run)}, {error}") from None
        name, self.names, self._last = self.names.of(thread), self.names.copy(), move
        self.names.note_creations(move)
        effects = self._record(name, self.state.threads[thread].step, move, goal)
        others = (it for it in self.state.threads if it != thread and not it.kind.is_clock)
        if effects.step.timed_out:
            effects.is_early = any(self.machine.can_move(self.state, it) for it in others)
        self.state = move.state.collected()
        finishes = thread not in self.state.threads
        goes_on = not finishes and self.machine.can_move(self.state, thread)
        self._taken.append(Taken(effects, goes_on, finishes))

    def _record(self, thread: str, step: ops.Step, move: Move, goal: str | None) -> Effects:
        action = narrate(move, self.names)
        if not action and goal in move.hits:
            action = f"{goal} {CHECKED_HERE}"
        holds = self._holds[thread]
        before = +holds
        for event in move.events:
            subject = event.result if isinstance(event.op, ops.New) else (*event.values, None)[0]
            if isinstance(event.op, ops.Hold) and isinstance(subject, Ref):
                lock, change = self.names.of(subject), event.op.change
                holds[lock] += {"take": 1, "drop": -1}.get(change, -2 * holds[lock])
            elif isinstance(event.op, (ops.New, ops.Start)) and isinstance(subject, Ref):
                if subject.kind in self.program.threads:
                    started = isinstance(event.op, ops.Start)
                    self._threads[self.names.of(subject)] = "finished" if started else "not started"
        ghosts = {
            location_of(event): f"ghost {written(event, self.names)}"
            for event in move.events
            if isinstance(event.op, ops.Store)
            and event.op.field.ghost
            and not event.op.constructing
        }
        file, line, function, text = step.own_position
        locks = sorted(before | +holds)
        shown = TraceStep(len(self.run) + 1, thread, action, file, line, function, text, locks)
        shown.released = [lock for lock in locks if holds[lock] <= 0]
        if step.origin and self.program.shows_libraries:
            shown.inside = SourceLine(*step.position)
        effects = self._effects(shown, move)
        self._dependence.follow(move, effects)
        effects.ghosts = ghosts
        effects.probe = not action or only_crosses_watched_call(move)
        self._announced[thread] = set(effects.writes) if effects.probe else set()
        if action or ghosts:
            self.run.append(effects)
        return effects

    def _hide_probes(self, examined: list[Location]) -> None:
        """Decide which turns are shown.

        A ghost write, or entering or leaving a watched call, is shown only if the property read
        what it changed, or if it is the last step.
        """
        for turn in self._taken:
            each = turn.effects
            read = [text for location, text in each.ghosts.items() if location in examined]
            each.step.action = "; ".join(filter(None, [each.step.action, *read]))
            turn.shown = bool(each.step.action) and (
                not each.probe or each is self.run[-1] or not set(each.writes).isdisjoint(examined)
            )

    def _needed_hidden(self) -> set[int]:
        """The indexes of hidden turns to show anyway, because a preemption happens next to them."""
        return hidden_at_preemptions(self._taken)

    def _show(self, also: set[int], examined: list[Location], *, all_needed: bool) -> None:
        for place in also:
            turn = self._taken[place]
            turn.effects.step.action, turn.shown = turn.action, True
        mark_preemptions(self._taken, all_needed=all_needed)
        self.run = [turn.effects for turn in self._taken if turn.shown]
        for number, each in enumerate(self.run, 1):
            each.step.number = number
            self._dependence.forget_unused(each)
        self._note_changes(examined)

    def _note_changes(self, examined: list[Location]) -> None:
        contents = Contents(self.program, {field for _, field, _ in examined})
        self._start = before = contents.of(
            State.initial(self.program), Names(self.program, for_reading=True)
        )
        for each in self.run:
            assert each.after
            state, names = (self.state, self.names) if each is self.run[-1] else each.after
            after = contents.of(state, names)
            each.step.changes, before = changes_between(before, after), after

    def _effects(self, step: TraceStep, move: Move) -> Effects:
        effects = Effects(step, (move.state.collected(), self.names))
        for event in move.events:
            op = event.op
            effects.notable |= isinstance(op, ops.Remark) and op.notable
            step.timed_out |= isinstance(op, ops.Remark) and op.tag == tags.TIMED_OUT
            if isinstance(op, ops.RaiseNote):
                effects.raises, self._raised[effects] = True, event
            if isinstance(op, (ops.Load, ops.Store)) and op.field.role is FieldRole.BOOKKEEPING:
                continue
            if isinstance(op, ops.Load) and op.field.mutable and not (op.locking or op.observing):
                effects.reads[location_of(event)] = self.names.value(event.result, op.field.type)
                effects.direct |= not op.hidden
            elif isinstance(op, ops.Store) and not (op.locking or op.constructing):
                if event.values[1] == event.result and (op.hidden or op.field.part is not None):
                    continue
                effects.writes[location_of(event)] = self.names.value(
                    event.values[1], op.field.type
                )
                effects.direct |= not op.hidden
                if is_counter(op.field):
                    owner = location_of(event)[0]
                    effects.counters[location_of(event)] = self.names.field(owner, op.field)
        return effects

    def _state_values(self, examined: list[Location]) -> Iterator[str]:
        # If the model's `outcome` method raises, show the trace without an outcome.
        with suppress(ModelError):
            if self.machine.is_end(self.state) and (outcome := self._outcome(self.state)):
                yield f"outcome {outcome}"
        root = Ref(self.program.kinds[0], 0)
        own = [
            (root, field, 0)
            for field in self.program.stored
            if field.kind is root.kind and field.role is not FieldRole.PROBE
        ]
        yield from self._described([*examined, *own])

    def _described(self, locations: list[Location]) -> Iterator[str]:
        for owner, field, _ in locations:
            exists = not owner.kind.dynamic or family_of(owner) in self.state.families
            is_shown = field.role not in (FieldRole.LOCK_REENTRIES, FieldRole.BOOKKEEPING)
            if exists and is_shown and field in self.program.stored and not owner.kind.template:
                yield self._describe(owner, field)

    def _describe(self, owner: Ref, field: Field) -> str:
        names = self.names
        if field.role in (FieldRole.LENGTH, FieldRole.ITEMS, FieldRole.VALUES):
            return f"{names.of(owner)} = {listed(self.program, owner, self.state, names)}"
        value = self.state.heap.get((owner, field, 0))
        return f"{names.field(owner, field)} = {names.value(value, field.type)}"

    def _standing(self) -> dict[str, str]:
        """For each thread, where it is at the end of the run and which locks it holds."""
        standing = dict(self._threads)
        for thread, (step, _) in self.state.threads.items():
            verb = "can go on" if self.machine.can_move(self.state, thread) else "waits"
            verb += " for ever" if self._trap and thread in self._trap.stuck else ""
            _, line, function, text = step.own_position
            standing[self.names.of(thread)] = f"{verb} at line {line} of {function}: {text}"
        for kind in self.program.threads:
            if kind.is_clock:
                del standing[kind.labels[0]]
        for name in standing:
            if held := sorted(+self._holds[name]):
                standing[name] = f"holds {', '.join(held)}; {standing[name]}"
        return standing


def is_counter(field: Field) -> bool:
    is_plain = field.role in (FieldRole.PLAIN, FieldRole.VALUE) and not (field.ghost or field.array)
    return is_plain and field.type.numeric and field.type.unbounded
