"""Builds one routine's graph of blocks, for a front end in any source language.

The builder tracks what each source variable holds at the current point. A register is assigned
once, except where paths meet: there each path copies its own value into a shared register. Types
and constants therefore follow the flow of control, and need no separate analysis.

A front end subclasses `RoutineBuilder`, choosing a type for the names of its variables and one for
its values. A value can be a plain operand, or something richer such as a tuple of operands.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from poolcheck.ir import ops
from poolcheck.ir.ops import Block, Const, Operand, Var
from poolcheck.ir.position import Position
from poolcheck.ir.types import NONE, Ref, Type, reference

MAX_BLOCKS = 60_000
"""In one routine. Asking for more raises OverflowError."""

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class DeadEnd(Exception):
    """Raised when code is added at a point that control can never reach.

    Catch it where another path may still be alive, and go on with that path.
    """


@dataclass(frozen=True)
class Unusable:
    """Takes the place of a variable's value when reading the variable would be an error.

    It holds the error's message. The cause is empty if an earlier error already explains it.
    """

    cause: str = ""
    repair: str = ""


UNASSIGNED = Unusable(
    "may have no value yet", "Assign it on every path, for example before the `if` or loop."
)


@dataclass(eq=False)
class Label:
    """The target of forward jumps, whose block is created later by `RoutineBuilder.arrive`."""

    arrivals: list[tuple[Block, dict[Any, Any], Any]] = field(default_factory=list)
    """For each jump: the block that it leaves, the variables there, and the value that it sends."""


class RoutineBuilder(ABC, Generic[K, V]):
    """K is the type of a variable's name, and V the type of the front end's values."""

    def __init__(self, position: Position, nothing: V) -> None:
        self.position = position
        """The source line that is being translated."""
        self.testing = ""
        """The source text of the innermost condition that is being translated."""
        self.nothing = nothing
        """The value that a jump sends when it is given none."""
        self.entry = Block()
        self.block: Block | None = self.entry
        """Where instructions are added. None after a jump, until the next `arrive`."""
        self.blocks = [self.entry]
        self.discarded: set[Block] = set()
        """Blocks of an attempt that was thrown away. Jumps that leave them are ignored."""
        self.registers: list[Type] = []
        self.variables: dict[K, V | Unusable] = {}

    @abstractmethod
    def merge(self, blocks: list[Block], values: list[V]) -> V | Unusable:
        """One value that stands for `values[n]` when control comes from `blocks[n]`.

        Call `merge_operands` for each operand in it. Return Unusable if the types do not agree.
        """

    @abstractmethod
    def unusable_result(self, result: Unusable) -> Exception:
        """The error to raise when the values that were sent to a label cannot be merged."""

    # Blocks, registers and steps

    def new_block(self) -> Block:
        if len(self.blocks) > MAX_BLOCKS:
            raise OverflowError
        self.blocks.append(Block())
        return self.blocks[-1]

    def register(self, of: Type) -> Var:
        self.registers.append(of)
        return Var(len(self.registers) - 1, of)

    def emit(self, instruction: ops.Instruction) -> None:
        if self.block is None:
            raise DeadEnd
        self.block.instructions.append(instruction)

    def end(self, terminator: ops.Terminator, then: Block | None = None) -> None:
        """Finish the current block, and go on in `then`."""
        if self.block is None:
            raise DeadEnd
        self.block.end = terminator
        self.block = then

    def begin_step(self, kind: ops.StepKind, operation: str = "", probe: ops.Probe = None) -> None:
        """Let other threads run here. The arguments describe the step that follows."""
        following = self.new_block()
        step = ops.Step(following, self.position, kind, operation, probe, origin=self.origin())
        self.end(step, following)

    def origin(self) -> Position | None:
        """See `ops.Step.origin`."""
        return None

    def copy_at_once(self, copies: Sequence[tuple[Var, Operand]]) -> None:
        """Copy each operand to its register, reading all the operands before writing any."""
        overwritten = {dest.number for dest, _ in copies}
        safe = list(copies)
        for index, (dest, source) in enumerate(copies):
            if isinstance(source, Var) and source.number in overwritten:
                safe[index] = dest, (spare := self.register(source.type))
                self.emit(ops.Copy(spare, source))
        for dest, source in safe:
            self.emit(ops.Copy(dest, source))

    # Control flow

    def goto(self, label: Label, value: V | None = None) -> None:
        """Jump to the label, sending it a value. Does nothing in unreachable code."""
        if self.block is not None:
            sent = self.nothing if value is None else value
            label.arrivals.append((self.block, self.variables, sent))
            self.block = None

    def branch(self, condition: Operand, yes: Label, no: Label) -> None:
        """Jump to `yes` if the condition is not 0, and otherwise to `no`."""
        if isinstance(condition, Const):
            self.goto(yes if condition.value else no)
            return
        first, second = self.new_block(), self.new_block()
        self.end(ops.Branch(condition, first, second, self.testing))
        yes.arrivals.append((first, self.variables, self.nothing))
        no.arrivals.append((second, dict(self.variables), self.nothing))

    def arrive(self, label: Label) -> V:
        """Go on at the label, merging the variables of all jumps to it. Gives the value sent.

        Raises DeadEnd if nothing jumps there.
        """
        arrivals = [each for each in label.arrivals if each[0] not in self.discarded]
        if not arrivals:
            self.block = None
            raise DeadEnd
        if len(arrivals) == 1:
            sent: V
            self.block, self.variables, sent = arrivals[0]
            return sent
        blocks = [block for block, _, _ in arrivals]
        self.block = self.new_block()
        for block in blocks:
            block.end = ops.Jump(self.block)
        first, *others = (variables for _, variables, _ in arrivals)
        self.variables = dict(first)
        for key in {key: None for other in others for key in _differences(first, other)}:
            found = [variables.get(key, UNASSIGNED) for _, variables, _ in arrivals]
            self.variables[key] = self._merged(blocks, found)
        result = self._merged(blocks, [value for _, _, value in arrivals])
        if isinstance(result, Unusable):
            raise self.unusable_result(result)
        return result

    def arm(self, label: Label, body: Callable[[], V | None], done: Label) -> None:
        """If anything jumps to the label, build the body there and send its value to `done`."""
        with suppress(DeadEnd):
            self.arrive(label)
            self.goto(done, body())

    def either(
        self, condition: Operand, yes: Callable[[], V | None], no: Callable[[], V | None]
    ) -> V:
        """Build an if and its else, and give the merged value of the two."""
        first, second, done = Label(), Label(), Label()
        self.branch(condition, first, second)
        self.arm(first, yes, done)
        self.arm(second, no, done)
        return self.arrive(done)

    def when(self, condition: Operand, body: Callable[[], V | None]) -> None:
        """Build an if with no else."""

        def without_value() -> None:
            body()

        self.either(condition, without_value, lambda: None)

    def merge_operands(self, blocks: list[Block], operands: Sequence[Operand], of: Type) -> Operand:
        """An operand of type `of` that equals `operands[n]` when control comes from `blocks[n]`."""
        if same_source(operands):
            return narrowed(operands[0], of)
        shared = self.register(of)
        for block, operand in zip(blocks, operands, strict=True):
            block.instructions.append(ops.Copy(shared, operand))
        return shared

    def _merged(self, blocks: list[Block], found: list[V | Unusable]) -> V | Unusable:
        if all(value is found[0] for value in found):
            return found[0]
        values = [value for value in found if not isinstance(value, Unusable)]
        if len(values) < len(found):
            return next(value for value in found if isinstance(value, Unusable))
        return self.merge(blocks, values)


def _differences(first: dict[K, Any], second: dict[K, Any]) -> list[K]:
    changed = [key for key, value in second.items() if first.get(key) is not value]
    return changed + [key for key in first if key not in second]


def same_source(operands: Sequence[Operand]) -> bool:
    """Whether they are all the same register, or all the same constant."""
    return len({each.number if isinstance(each, Var) else each for each in operands}) == 1


def narrowed(operand: Operand, known: Type) -> Operand:
    """The operand with the smaller type `known`, or a constant if that type has only one value."""
    if isinstance(operand, Const):
        return operand
    if known == NONE:
        return ops.NULL
    if len(known.kinds) == 1 and len(known.kinds[0].labels) == 1:
        if not known.optional and not known.is_set:
            return Const(Ref(known.kinds[0], 0), reference(known.kinds[0]))
    return Var(operand.number, known)
