"""Runs a schedule on the reference interpreter, and writes down what happens as a trace."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from poolcheck.engines.interpreter.machine import ExecutedOp, Machine, Move
from poolcheck.engines.interpreter.state import Location, State, family_of
from poolcheck.engines.interpreter.traps import Trap, Traps
from poolcheck.engines.tracing.causes import (
    CHECKED_HERE,
    Effects,
    StaleRead,
    causal_sentence,
    stale_reads,
)
from poolcheck.engines.tracing.contents import Contents, changes_between, listed
from poolcheck.engines.tracing.names import Names
from poolcheck.engines.tracing.narration import (
    narrate,
    only_crosses_watched_call,
    shown_values,
    written,
)
from poolcheck.engines.tracing.preemptions import Taken, hidden_at_preemptions, mark_preemptions
from poolcheck.errors import ModelError, PoolcheckError
from poolcheck.ir import ops, tags
from poolcheck.ir.goals import Goal
from poolcheck.ir.program import Program
from poolcheck.ir.types import Field, FieldRole, Ref
from poolcheck.results.trace import Trace, TraceStep, Turn

_NO_END = " From here on some threads run for ever, and nothing that they do mends it."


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
        self.names = Names(program)
        self.state = State.initial(program)
        self._outcome = outcome
        self._run: list[Effects] = []
        self._holds: dict[str, Counter[str]] = defaultdict(Counter)
        self._threads = dict.fromkeys(map(self.names.of, program.running), "finished")
        self._taken: list[Taken] = []
        self._last: Move | None = None
        self._trap: Trap | None = None
        self._start: dict[str, str] = {}

    def trace(self, schedule: list[Turn], about: Goal, *, minimal: bool) -> Trace:
        """Run the schedule, check that it hits the goal, and write it up.

        `minimal` says that the schedule is known to have the fewest preemptions.
        """
        for place, turn in enumerate(schedule):
            self._take(turn, about.name if place == len(schedule) - 1 else None)
        evidence = self._evidence(about.name)
        examined = loaded(evidence)
        self._hide_probes(examined)
        self._show(self._needed_hidden() if minimal else set(), examined, all_needed=minimal)
        stale = self._mark_stale_reads()
        return Trace(
            property=about.name,
            meaning=about.meaning,
            violation=about.form != "sometimes",
            cause=causal_sentence(self._run, stale, set(examined))
            + (_NO_END if self._trap else ""),
            steps=[each.step for each in self._run],
            values=list(dict.fromkeys(self._values(evidence, examined))),
            threads=self._standing(),
            preemptions=sum(each.step.preempts for each in self._run),
            minimal=minimal,
            schedule=schedule,
            start=self._start,
        )

    def as_it_goes(self, schedule: list[Turn]) -> Trace:
        """Write up a run that hits no goal."""
        for turn in schedule:
            self._take(turn, None)
        self._hide_probes([])
        self._show(set(), [], all_needed=False)
        steps, values = [each.step for each in self._run], list(self._state_values([]))
        preemptions = sum(step.preempts for step in steps)
        return Trace(
            "", "", False, "", steps, values, self._standing(), preemptions, False, schedule
        )

    def _mark_stale_reads(self) -> list[StaleRead]:
        stale = stale_reads(self._run)
        for each in stale:
            each.read.step.stale_at = each.write.step.number
        return stale

    def _take(self, turn: Turn, goal: str | None) -> None:
        name = turn[0]
        try:
            thread, move, names = follow(self.machine, self.state, self.names, turn)
        except Diverged as error:
            raise Diverged(f"after step {len(self._run)}, {error}") from None
        self.names, self._last = names, move
        effects = self._record(name, self.state.threads[thread].step, move, goal)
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
            _location(event): f"ghost {written(event, self.names)}"
            for event in move.events
            if isinstance(event.op, ops.Store)
            and event.op.field.ghost
            and not event.op.constructing
        }
        file, line, function, text = step.position
        locks = sorted(before | +holds)
        shown = TraceStep(len(self._run) + 1, thread, action, file, line, function, text, locks)
        shown.released = [lock for lock in locks if holds[lock] <= 0]
        effects = self._effects(shown, move)
        effects.ghosts = ghosts
        effects.probe = not action or only_crosses_watched_call(move)
        if action or ghosts:
            self._run.append(effects)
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
                not each.probe or each is self._run[-1] or not set(each.writes).isdisjoint(examined)
            )

    def _needed_hidden(self) -> set[int]:
        """The indexes of hidden turns to show anyway, because a preemption happens next to them."""
        return hidden_at_preemptions(self._taken)

    def _show(self, also: set[int], examined: list[Location], *, all_needed: bool) -> None:
        for place in also:
            turn = self._taken[place]
            turn.effects.step.action, turn.shown = turn.action, True
        mark_preemptions(self._taken, all_needed=all_needed)
        self._run = [turn.effects for turn in self._taken if turn.shown]
        for number, each in enumerate(self._run, 1):
            each.step.number = number
        self._note_changes(examined)

    def _note_changes(self, examined: list[Location]) -> None:
        contents = Contents(self.program, {field for _, field, _ in examined})
        self._start = before = contents.of(State.initial(self.program), Names(self.program))
        for each in self._run:
            assert each.after
            state, names = (self.state, self.names) if each is self._run[-1] else each.after
            after = contents.of(state, names)
            each.step.changes, before = changes_between(before, after), after

    def _effects(self, step: TraceStep, move: Move) -> Effects:
        effects = Effects(step, (move.state.collected(), self.names))
        for event in move.events:
            op = event.op
            effects.notable |= isinstance(op, ops.Remark) and op.notable
            step.timed_out |= isinstance(op, ops.Remark) and op.tag == tags.TIMED_OUT
            effects.raises |= isinstance(op, ops.RaiseNote)
            if isinstance(op, (ops.Load, ops.Store)) and op.field.role is FieldRole.BOOKKEEPING:
                continue
            if isinstance(op, ops.Load) and op.field.mutable and not (op.locking or op.observing):
                effects.reads[_location(event)] = self.names.value(event.result, op.field.type)
                effects.direct |= not op.hidden
            elif isinstance(op, ops.Store) and not (op.locking or op.constructing):
                effects.writes[_location(event)] = self.names.value(event.values[1], op.field.type)
                effects.direct |= not op.hidden
        return effects

    def _evidence(self, name: str) -> list[ExecutedOp]:
        """The instructions with which the goal was evaluated, up to its `Hit`.

        Raises Diverged if the run does not hit the goal.
        """
        goal = next(goal for goal in self.program.goals if goal.name == name)
        move = self._last if goal.moment == "step" else self.machine.evaluate(goal, self.state)
        real = move is not None and name in move.hits
        if goal.moment == "end" and not self.machine.is_end(self.state):
            self._trap = Traps(self.machine).judge(self.state)
            real = self._trap is not None and name in self._trap.violated
        if not move or not real:
            raise Diverged(f"all {len(self._run)} steps were taken, but they no longer show {name}")
        events = move.events
        end = next(
            n for n, it in enumerate(events) if isinstance(it.op, ops.Hit) and it.op.name == name
        )
        start = max((n for n in range(end) if events[n].op == ops.Cover(name)), default=0)
        return events[start : end + 1]

    def _values(self, evidence: list[ExecutedOp], examined: list[Location]) -> Iterator[str]:
        hit = evidence[-1]
        assert isinstance(hit.op, ops.Hit)
        for label, value in zip(hit.op.labels, shown_values(hit, self.names), strict=True):
            yield f"{label} = {value}"
        yield from self._state_values(examined)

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
        for owner, field, _ in (*examined, *own):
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
            _, line, function, text = step.position
            standing[self.names.of(thread)] = f"{verb} at line {line} of {function}: {text}"
        for kind in self.program.threads:
            if kind.is_clock:
                del standing[kind.labels[0]]
        for name in standing:
            if held := sorted(+self._holds[name]):
                standing[name] = f"holds {', '.join(held)}; {standing[name]}"
        return standing


def loaded(events: list[ExecutedOp]) -> list[Location]:
    """The locations that these instructions read."""
    return [_location(it) for it in events if isinstance(it.op, ops.Load)]


def _location(event: ExecutedOp) -> Location:
    op, owner = event.op, event.values[0]
    assert isinstance(op, (ops.Load, ops.Store)) and isinstance(owner, Ref)
    index = event.values[-1] if op.index else 0
    assert isinstance(index, int)
    return owner, op.field, index
