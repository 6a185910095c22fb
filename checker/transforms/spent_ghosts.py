"""Clears a ghost flag as soon as nothing can read it to any effect.

Take "a task that was promised is run in the end". Once a task's `runs` is positive it stays so, and
the property gives the same answer whether the task was promised or not. Two states that differ only
in such a flag behave alike for ever, so the search needs only the one in which it is false.

A flag is *spent* by a counter of its object if, with that counter positive, the code after each
read of the flag comes to the same place with the same values, whichever value it read.
"""

from collections.abc import Iterator
from itertools import product

from poolcheck.analysis.live_registers import is_live
from poolcheck.analysis.partial_values import (
    AtLeast,
    Original,
    Unknown,
    Value,
    open_successors,
    result_of,
)
from poolcheck.analysis.updates import tallies
from poolcheck.ir import ops
from poolcheck.ir.effects import Effect, effect_of
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import BOOL, INT, Field, Type

_MOST_BLOCKS = 40


def clear_spent_ghosts(program: Program) -> bool:
    """Rewrites the routines in place, and gives True if any flag can be spent."""
    counters, changed = tallies(program), False
    for flag in program.stored:
        if not flag.ghost or flag.array or flag.type != BOOL:
            continue
        reads = [
            (block, place)
            for routine in program.routines()
            for block in routine.blocks
            for place, op in enumerate(block.instructions)
            if isinstance(op, ops.Load) and op.field is flag and not op.tidying
        ]
        for counter in [it for it in program.stored if it in counters and it.kind is flag.kind]:
            if reads and all(_has_no_effect(*read, counter, counters) for read in reads):
                changed = True
                for routine in program.threads.values():
                    _clear_after_writes(routine, flag, counter)
    return changed


def _has_no_effect(block: ops.Block, place: int, spender: Field, counters: set[Field]) -> bool:
    if_false, if_true = (_way_on(block, place, value, spender, counters) for value in (0, 1))
    return any(
        first is second and _are_alike(first, one, other)
        for (first, one), (second, other) in product(if_false, if_true)
    )


def _way_on(
    block: ops.Block, place: int, value: int, spender: Field, counters: set[Field]
) -> Iterator[tuple[ops.Block, dict[int, Value]]]:
    """The blocks that surely follow a read of this value, with no effect on the way to them."""
    read = block.instructions[place]
    assert isinstance(read, ops.Load)
    owner = read.owner.number if isinstance(read.owner, ops.Var) else None
    known: dict[int, Value] = {read.dest.number: value}

    def load(op: ops.Load) -> Value:
        is_spender = op.field is spender and op.owner == read.owner and owner not in known
        return AtLeast(int(is_spender)) if op.field in counters else Unknown.ANYTHING

    code = block.instructions[place + 1 :]
    for _ in range(_MOST_BLOCKS):
        for op in code:
            if effect_of(op) in (Effect.CHANGES, Effect.SYNCHRONIZES):
                return
            if dest := ops.destination(op):
                known[dest.number] = result_of(op, known, load)
        following = open_successors(block, known)
        if len(following) != 1 or isinstance(block.end, ops.Step):
            return
        [block] = following
        code = block.instructions
        yield block, dict(known)


def _are_alike(block: ops.Block, first: dict[int, Value], second: dict[int, Value]) -> bool:
    for number in first.keys() | second.keys():
        one, other = (known.get(number, Original(number)) for known in (first, second))
        if (one != other or isinstance(one, (AtLeast, Unknown))) and is_live(block, number):
            return False
    return True


def _clear_after_writes(routine: Routine, flag: Field, counter: Field) -> None:
    def fresh(of: Type) -> ops.Var:
        routine.registers.append(of)
        return ops.Var(len(routine.registers) - 1, of)

    def clearing(owner: ops.Operand) -> list[ops.Instruction]:
        count, is_unspent, old, new = fresh(INT), fresh(BOOL), fresh(BOOL), fresh(BOOL)
        return [
            ops.Load(count, counter, owner, hidden=True, tidying=True),
            ops.Compute(is_unspent, "eq", (count, ops.Const(0, INT))),
            ops.Load(old, flag, owner, hidden=True, tidying=True),
            ops.Compute(new, "and", (old, is_unspent)),
            ops.Store(flag, owner, new, hidden=True, tidying=True),
        ]

    for block in routine.blocks:
        code: list[ops.Instruction] = []
        for op in block.instructions:
            code.append(op)
            if isinstance(op, ops.Store) and op.field in (flag, counter):
                code += [] if op.constructing or op.tidying else clearing(op.owner)
        block.instructions = code
