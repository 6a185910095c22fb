"""Checks that a program obeys the rules that the engines rely on.

Engines assume these rules without testing them, so a front end or a transform that breaks one can
cause a wrong verdict rather than an error. Tests run the validator; a check does not, to save time.
It expects a program that has been through `transforms.prepare`.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import assert_never

from poolcheck.ir import ops
from poolcheck.ir.effects import Effect, effect_of
from poolcheck.ir.operators import OPERATORS, UNARY
from poolcheck.ir.program import SELF, Program, Routine
from poolcheck.ir.types import Kind, Ref, Type, refs_in


class InvalidProgram(Exception):
    """A bug in a front end or a transform, not in the user's model. It has one line per problem."""


def validate(program: Program) -> None:
    """Raise InvalidProgram unless the program is well formed."""
    problems = list(_program_problems(program))
    routines = [(f"thread {kind.name}", it, True) for kind, it in program.threads.items()]
    routines += [
        (f"goal {goal.name}", goal.routine, False) for goal in program.goals if goal.routine
    ]
    for name, routine, is_thread in routines:
        problems += (f"{name}, {it}" for it in _routine_problems(program, routine, is_thread))
    if problems:
        raise InvalidProgram("\n".join(problems))


def _program_problems(program: Program) -> Iterator[str]:
    for index, kind in enumerate(program.kinds):
        if kind.number != index:
            yield f"kind {kind.name} has the number {kind.number}, but the index {index}"
    for thread in program.running:
        if thread.kind not in program.threads:
            yield f"{thread.kind.name} runs from the start, but has no routine"
    if len({goal.name for goal in program.goals}) < len(program.goals):
        yield "two goals have the same name"


def _routine_problems(program: Program, routine: Routine, is_thread: bool) -> Iterator[str]:
    """Each problem starts with its block's label, as `ir.printer` numbers them."""
    blocks = routine.walk()
    if is_thread and not isinstance(routine.entry.end, ops.Step):
        yield "L0: a thread's entry must end in a step"
    if _has_unbounded_cycle(blocks):
        yield "some loop passes through neither a step nor a repeat"
    always = {SELF} if is_thread else set()
    for op in routine.prologue:
        yield from (f"prologue: {it}" for it in _instruction_problems(program, op))
        yield from (f"prologue: {it}" for it in _register_problems(routine, op, always))
        always |= _assigned_by([op])
    on_entry = _assigned_on_entry(routine, blocks, always)
    made = {op.kind for it in blocks for op in it.instructions if isinstance(op, ops.New)}
    for number, block in enumerate(blocks):
        assigned, found = set(on_entry[block]), list[str]()
        for op in block.instructions:
            found += _instruction_problems(program, op)
            found += _register_problems(routine, op, assigned)
            assigned |= _assigned_by([op])
            changes_state = effect_of(op) in (Effect.CHANGES, Effect.SYNCHRONIZES)
            if changes_state and not is_thread and not _is_for_a_property(op, made):
                found.append(f"a property may only read, but has {type(op).__name__}")
        found += _operand_problems(routine, block.end, assigned)
        found += _terminator_problems(routine, block.end, assigned, is_thread)
        yield from (f"L{number}: {problem}" for problem in found)


def _is_for_a_property(op: ops.Instruction, made: set[Kind]) -> bool:
    """A property may work with objects of its own, which are gone once it has been evaluated."""
    if isinstance(op, ops.Store):
        return op.field.kind.family in made
    return isinstance(op, (ops.Hit, ops.New))


def _instruction_problems(program: Program, op: ops.Instruction) -> Iterator[str]:
    match op:
        case ops.Copy():
            if not _fits(op.source.type, op.dest.type):
                yield "a copied value does not fit its register"
        case ops.Compute():
            if op.operator not in OPERATORS:
                yield f"there is no operator {op.operator!r}"
            elif len(op.operands) != (1 if op.operator in UNARY else 2):
                yield f"{op.operator} has the wrong number of operands"
        case ops.Load():
            yield from _access_problems(op)
        case ops.Store():
            yield from _access_problems(op)
            if not (op.field.mutable or op.constructing):
                yield f"{op.field!r} is constant, but is written"
            # An array's unused elements hold None, whatever the type of its items.
            clears = op.field.array and op.value == ops.NULL
            if not clears and not _fits(op.value.type, op.field.type):
                yield f"the stored value does not fit {op.field!r}"
        case ops.New():
            if not op.kind.dynamic or op.kind.parent:
                yield f"{op.kind.name} is created, but is not the first kind of a dynamic family"
        case ops.Relative():
            if [kind.family for kind in op.source.type.kinds] != [op.kind.family]:
                yield f"{op.kind.name} is not in the family of the source"
        case ops.IsKind():
            if not op.source.type.kinds or op.source.type.optional:
                yield "the kind of something that may be no object is tested"
        case ops.Choose():
            if not (op.source.type.is_set or op.source.type.numeric):
                yield "a choice is made among neither a set nor a count"
        case ops.Start():
            if not _is_one_object(op.thread.type) or op.thread.type.kinds[0] not in program.threads:
                yield "what is started is not one kind of thread that has a routine"
        case ops.Hold():
            if not _is_one_object(op.lock.type):
                yield "what is held is not one kind of lock"
        case ops.Hit():
            if all(goal.name != op.name for goal in program.goals):
                yield f"there is no goal {op.name!r}"
            if len(op.labels) != len(op.operands):
                yield "a hit needs one label for each operand"
        case ops.Remark():
            if op.text.count("{}") != len(op.operands):
                yield "a remark needs one {} for each operand"
        case ops.Idle() | ops.NextInstant() | ops.Shift():
            pass
        case ops.Spurious() | ops.Cover() | ops.CallNote() | ops.ResultNote() | ops.RaiseNote():
            pass
        case _:
            assert_never(op)


def _terminator_problems(
    routine: Routine, end: ops.Terminator, assigned: set[int], is_thread: bool
) -> Iterator[str]:
    match end:
        case ops.Step() | ops.Blocked() if not is_thread:
            yield f"a property is evaluated at once, but has {type(end).__name__}"
        case ops.Step():
            if (end.kind is ops.StepKind.INTERNAL) == bool(end.operation):
                yield "a step has an operation exactly if it is not INTERNAL"
            if end not in routine.live:
                yield "a step has no list of live registers"
            elif not assigned.issuperset(routine.live[end]):
                yield "a step keeps a register that may be unassigned"
        case ops.Branch():
            if end.condition.type.scalar is None or end.condition.type.optional:
                yield "a branch's condition is not a number"
        case ops.Jump() | ops.Repeat() | ops.Blocked() | ops.Exit() | ops.Fault():
            pass
        case _:
            assert_never(end)


def _access_problems(op: ops.Load | ops.Store) -> Iterator[str]:
    if not _is_one_object(op.owner.type) or op.owner.type.kinds[0] is not op.field.kind:
        yield f"the owner of {op.field!r} may be something other than a {op.field.kind.name}"
    if (op.index is not None) != op.field.array:
        yield f"{op.field!r} takes an index exactly if it is an array"


def _register_problems(routine: Routine, op: ops.Instruction, assigned: set[int]) -> Iterator[str]:
    yield from _operand_problems(routine, op, assigned)
    dest = ops.destination(op)
    if dest and not 0 <= dest.number < len(routine.registers):
        yield f"register {dest.number} is not declared"


def _operand_problems(
    routine: Routine, op: ops.Instruction | ops.Terminator, assigned: set[int]
) -> Iterator[str]:
    for operand in ops.operands(op):
        if isinstance(operand, ops.Const):
            if not _is_of_type(operand):
                yield f"the constant {operand.value} is not of its declared type"
        elif not 0 <= operand.number < len(routine.registers):
            yield f"register {operand.number} is not declared"
        elif operand.number not in assigned:
            yield f"{type(op).__name__} reads register {operand.number}, which may be unassigned"
        elif not _fits(operand.type, routine.registers[operand.number]):
            yield f"register {operand.number} is used with a type that it cannot have"


def _assigned_by(instructions: list[ops.Instruction]) -> set[int]:
    return {dest.number for op in instructions if (dest := ops.destination(op))}


def _assigned_on_entry(
    routine: Routine, blocks: list[ops.Block], always: set[int]
) -> dict[ops.Block, set[int]]:
    """The registers that have a value on every path to each block.

    Across a step only the live registers survive, and `always`, which are set before each step.
    """
    on_entry = {routine.entry: always}
    changed = True
    while changed:
        changed = False
        for block in blocks:
            if isinstance(block.end, ops.Step):
                on_exit = always.union(routine.live.get(block.end, ()))
            else:
                on_exit = on_entry[block] | _assigned_by(block.instructions)
            for successor in block.successors():
                common = on_entry.get(successor, on_exit) & on_exit
                changed |= common != on_entry.get(successor)
                on_entry[successor] = common
    return on_entry


def _has_unbounded_cycle(blocks: list[ops.Block]) -> bool:
    """Engines count only `Repeat` edges, so any other cycle within one step would hang them."""
    plain = (block for block in blocks if not isinstance(block.end, (ops.Step, ops.Repeat)))
    try:
        TopologicalSorter({block: block.successors() for block in plain}).prepare()
    except CycleError:
        return True
    return False


def _fits(inner: Type, outer: Type) -> bool:
    """Whether every value of `inner` can be kept where `outer` is declared."""
    if inner.scalar and not (inner.scalar is outer.scalar or (inner.numeric and outer.numeric)):
        return False
    return set(inner.kinds) <= set(outer.kinds) and (outer.optional or not inner.optional)


def _is_one_object(of: Type) -> bool:
    return len(of.kinds) == 1 and not of.optional and not of.is_set


def _is_of_type(constant: ops.Const) -> bool:
    value, of = constant.value, constant.type
    if value is None:
        return of.optional
    if isinstance(value, int):
        return of.scalar is not None
    return isinstance(value, Ref) != of.is_set and all(it.kind in of.kinds for it in refs_in(value))
