"""Runs steps, one instruction at a time. Kept plain, so that it can be trusted by reading it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple, assert_never

from poolcheck.engines.interpreter.state import Location, Standing, State
from poolcheck.errors import ModelError, Problem
from poolcheck.ir import operators, ops
from poolcheck.ir.goals import NO_DEADLOCK, Goal
from poolcheck.ir.instants import INFINITY
from poolcheck.ir.program import (
    ENDLESS_STEP,
    MAX_CHOICES,
    MAX_REPEATS,
    MAX_SPIN,
    SELF,
    Program,
    Routine,
    blocks_of,
)
from poolcheck.ir.types import Datum, Ref


class ExecutedOp(NamedTuple):
    """One instruction that ran, with the values of its operands and its result."""

    op: ops.Instruction
    values: tuple[Datum, ...]
    result: Datum
    """The value that it produced or, for a Store, the value that it overwrote."""


@dataclass
class Move:
    """One way in which a thread can take its next step: one combination of its free choices."""

    thread: Ref | None
    """None for the evaluation of a property."""
    state: State
    """The state after the step."""
    choices: list[Datum] = field(default_factory=list)
    events: list[ExecutedOp] = field(default_factory=list)
    branches: list[tuple[int, ops.Branch]] = field(default_factory=list)
    """Each with the number of events before it."""
    blocked: bool = False
    beyond: bool = False
    """It went past a limit, so its result is unknown. It is listed as blocked."""

    @property
    def hits(self) -> set[str]:
        return {event.op.name for event in self.events if isinstance(event.op, ops.Hit)}

    @property
    def spurious(self) -> bool:
        return any(isinstance(event.op, ops.Spurious) for event in self.events)


class Machine:
    """Computes the successors of a state, and evaluates goals in it."""

    def __init__(self, program: Program, *, keep_dead_locals: bool = False) -> None:
        self.program = program
        self.stored = frozenset(program.stored)
        self._keep_dead_locals = keep_dead_locals
        self.effort = 0
        """How many instructions it has run."""

    def attempts(self, state: State, thread: Ref, *, probing: bool = False) -> Iterator[Move]:
        """Run the thread's next step once for each combination of choices, including blocked ones.

        The resulting states may hold unreachable objects, which `State.collected` removes.
        `probing` is for answering another thread's `Idle`.
        """
        pending: list[list[Datum]] = [[]]
        while pending:
            move = Move(thread, state.copy())
            step, registers = move.state.threads.pop(thread)
            routine = self.program.threads[thread.kind]
            run = _Run(self, move, {SELF: thread, **dict(registers)}, pending.pop())
            run.before = None if probing else state
            try:
                end = run.routine(routine, step.target, step)
            except OverflowError:
                end, move.beyond = ops.Blocked(), True
            pending += run.alternatives
            self.effort += len(move.events)
            move.blocked = isinstance(end, ops.Blocked)
            if isinstance(end, ops.Step):
                kept = sorted(run.registers) if self._keep_dead_locals else routine.live[end]
                move.state.threads[thread] = Standing(
                    end, tuple((n, run.registers[n]) for n in kept)
                )
            for started in run.started:
                move.state.threads[started] = Standing(self.program.threads[started.kind].steps[0])
            yield move

    def moves(self, state: State, thread: Ref) -> list[Move]:
        return [move for move in self.attempts(state, thread) if not move.blocked]

    def can_move(self, state: State, thread: Ref) -> bool:
        """Whether the thread has a move that is not spurious."""
        return thread in state.threads and any(map(_is_real, self.attempts(state, thread)))

    def idleness(self, state: State, asker: Ref | None) -> int:
        """The result of `ops.Idle`."""
        others = [thread for thread in state.threads if thread != asker]
        if any(self._gets_on(state, thread) for thread in others):
            return 0
        return 1 if all(state.threads[thread].step.daemon for thread in others) else 2

    def _gets_on(self, start: State, thread: Ref) -> bool:
        """Whether the thread can move, other than by spinning."""
        state = start
        for _ in range(MAX_SPIN):
            attempts = self.attempts(state, thread, probing=True) if thread in state.threads else ()
            move = next(filter(_is_real, attempts), None)
            if move is None or move.choices or move.beyond:
                return move is not None or state is not start
            state = move.state
            if state.key() == start.key():
                return False
        return True

    def is_end(self, state: State) -> bool:
        return not any(self.can_move(state, thread) for thread in state.threads)

    def evaluate(self, goal: Goal, state: State) -> Move:
        """Evaluate a goal in the state; the result's `hits` has its name if it is hit.

        For a goal about end states, the caller must know that this state is one.
        """
        move = Move(None, state)
        if goal.routine:
            move.state = state.copy()  # It may make objects of its own.
            with suppress(OverflowError):
                _Run(self, move, {}, []).routine(goal.routine, goal.routine.entry, None)
        elif goal.name == NO_DEADLOCK and self.stuck(state):
            move.events.append(ExecutedOp(ops.Hit(NO_DEADLOCK), (), None))
        return move

    def stuck(self, state: State) -> list[Ref]:
        """The threads that would be deadlocked if they never moved again.

        That is all of them, except daemons that wait for something other than a lock.
        """
        return [
            thread
            for thread, (step, _) in state.threads.items()
            if not step.daemon
            or any(block.end == ops.Blocked(on_lock=True) for block in blocks_of(step))
        ]


def _is_real(move: Move) -> bool:
    return move.beyond or not (move.blocked or move.spurious)


class _Run:
    """One execution of a step.

    It makes the choices in `script` and then takes the first option of each further choice,
    recording the other options in `alternatives`.
    """

    def __init__(
        self, machine: Machine, move: Move, registers: dict[int, Datum], script: list[Datum]
    ) -> None:
        self.machine = machine
        self.move = move
        self.registers = registers
        self.before: State | None = None
        self.script = script
        self.alternatives: list[list[Datum]] = []
        self.started: list[Ref] = []

    def routine(self, routine: Routine, block: ops.Block, step: ops.Step | None) -> ops.Terminator:
        for op in routine.prologue:
            self._execute(op)
        repeats = 0
        while True:
            for op in block.instructions:
                self.move.events.append(self._execute(op))
            end = block.end
            if isinstance(end, ops.Fault):
                if end.is_limit:
                    raise OverflowError(end.cause)
                raise ModelError(Problem(end.position, end.cause, end.repair, end.needs_unwinding))
            if isinstance(end, ops.Repeat):
                repeats += 1
                if repeats > MAX_REPEATS:
                    raise ModelError(Problem(end.position, *ENDLESS_STEP))
            if step and len(self.move.choices) > MAX_CHOICES:
                raise ModelError(Problem(step.position, *ENDLESS_STEP))
            match end:
                case ops.Branch():
                    self.move.branches.append((len(self.move.events), end))
                    block = end.yes if self._value(end.condition) else end.no
                case ops.Jump() | ops.Repeat():
                    block = end.target
                case ops.Step() | ops.Blocked() | ops.Exit():
                    return end
                case _:
                    assert_never(end)

    def _value(self, operand: ops.Operand) -> Datum:
        return operand.value if isinstance(operand, ops.Const) else self.registers[operand.number]

    def _object(self, operand: ops.Operand) -> Ref:
        ref = self._value(operand)
        assert isinstance(ref, Ref)
        return ref

    def _number(self, operand: ops.Operand) -> int:
        number = self._value(operand)
        assert isinstance(number, int)
        return number

    def _location(self, op: ops.Load | ops.Store) -> Location:
        return self._object(op.owner), op.field, self._number(op.index) if op.index else 0

    def _execute(self, op: ops.Instruction) -> ExecutedOp:
        state = self.move.state
        values = tuple(map(self._value, ops.operands(op)))
        result: Datum = None
        match op:
            case ops.Copy():
                result = values[0]
            case ops.Compute():
                result = operators.apply(op.operator, *values)
            case ops.Load():
                owner, _, index = location = self._location(op)
                constant = op.field not in self.machine.stored
                result = (
                    op.field.initial[owner.slot, index] if constant else state.heap.get(location)
                )
            case ops.Store():
                result = state.heap.pop(self._location(op), None)
                if values[1] is not None:
                    state.heap[self._location(op)] = values[1]
            case ops.New():
                result = next(
                    Ref(op.kind, n) for n in count() if Ref(op.kind, n) not in state.families
                )
                state.families.add(result)
            case ops.Relative():
                result = Ref(op.kind, self._object(op.source).slot)
            case ops.IsKind():
                result = int(self._object(op.source).kind is op.kind)
            case ops.Choose():
                result = self._choose(values[0])
            case ops.Start():
                self.started.append(self._object(op.thread))
            case ops.Idle():
                result = self.machine.idleness(self.before, self.move.thread) if self.before else 0
            case ops.NextInstant():
                known = state.instants(self.machine.program, in_fields=op.in_fields)
                after = self._number(op.after)
                result = min((it for it in known if it > after), default=INFINITY)
            case ops.Shift():
                state.shift(self.machine.program, *map(self._number, ops.operands(op)))
            case ops.Cover() | ops.Hold() | ops.Hit() | ops.Spurious():
                pass  # These change no state. Callers find them in `Move.events`.
            case ops.CallNote() | ops.ResultNote() | ops.RaiseNote() | ops.Remark():
                pass
            case _:
                assert_never(op)
        if dest := ops.destination(op):
            self.registers[dest.number] = result
        return ExecutedOp(op, values, result)

    def _choose(self, among: Datum) -> Datum:
        made = self.move.choices
        if len(made) < len(self.script):
            made.append(self.script[len(made)])
        else:
            assert isinstance(among, (int, frozenset))
            options: list[Datum] = (
                [*range(among)]
                if isinstance(among, int)
                else [*sorted(among, key=lambda ref: ref.order)]
            )
            self.alternatives += [[*made, other] for other in options[:0:-1]]
            made.append(options[0])
        return made[-1]
