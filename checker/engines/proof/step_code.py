"""Compiles a step, or a property, to a Python function that works on the prover's records.

    step(run, heap, statics, thread, *live registers)

It gives the thread's new tuple: its next step's number and live registers, () if it has ended, or
None if it is blocked. Only numbers of our own are written into the source.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, assert_never

from poolcheck.analysis.live_registers import is_live
from poolcheck.analysis.updates import updates_of
from poolcheck.engines.proof.pieces import with_item
from poolcheck.engines.proof.shapes import Shapes, can_be_dynamic
from poolcheck.engines.proof.values import (
    KIND_BITS,
    KIND_MASK,
    NO_COLUMN,
    NONE,
    Obstacle,
    SetValue,
    encoded,
    reference_to,
)
from poolcheck.ir import ops, tags
from poolcheck.ir.operators import MACHINE, OPERATORS
from poolcheck.ir.position import Position
from poolcheck.ir.program import ENDLESS_STEP, MAX_REPEATS, SELF, Routine, blocks_of
from poolcheck.ir.types import Field, Kind, Ref

Compiled: TypeAlias = Callable[..., tuple[Any, ...] | None]

_SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "floordiv": "//", "mod": "%", "and": "&", "or": "|",
    "xor": "^", "shl": "<<", "shr": ">>", "eq": "==", "lt": "<",
}  # fmt: skip


def _with(members: SetValue, ref: int) -> SetValue:
    column, added, removed = members
    return column, added | {ref}, removed - {ref}


def _without(members: SetValue, ref: int) -> SetValue:
    column, added, removed = members
    return column, added - {ref}, removed | {ref} if ref > 0 and column != NO_COLUMN else removed


class StepCompiler:
    """For one routine. `kind` is its thread's, or None for a property."""

    def __init__(self, shapes: Shapes, routine: Routine, kind: Kind | None) -> None:
        self._shapes, self._routine, self._kind = shapes, routine, kind
        self._order = {block: number for number, block in enumerate(routine.blocks)}
        self._updates = updates_of(routine)
        firsts = (it for it in routine.instructions() if isinstance(it, ops.Compute))
        self._cursors = {
            operand.number
            for op in firsts
            if op.operator == "first" and isinstance(operand := op.operands[0], ops.Var)
        }
        self._constants: dict[str, Any] = {}

    def compile(self, step: ops.Step | None) -> Compiled:
        routine = self._routine
        blocks = sorted(blocks_of(step), key=self._order.__getitem__) if step else routine.blocks
        live = "".join(f", r{number}" for number in routine.live[step]) if step else ""
        first = self._order[step.target if step else routine.entry]
        lines = [f"def step(run, heap, statics, r{SELF}{live}):", f" at, rounds = {first}, 0"]
        lines += [f" {self._statement(op, routine.entry)}" for op in routine.prologue]
        lines.append(" while True:")
        for block in blocks:
            code = [self._statement(op, block) for op in block.instructions]
            lines.append(f"  if at == {self._order[block]}:")
            lines += [f"   {line}" for line in (*code, *self._ending(block.end)) if line]
        exec("\n".join(lines), self._constants)
        compiled: Compiled = self._constants.pop("step")
        return compiled

    def _named(self, value: object) -> str:
        self._constants[name := f"c{len(self._constants)}"] = value
        return name

    def _value(self, operand: ops.Operand) -> str:
        if isinstance(operand, ops.Var):
            return f"r{operand.number}"
        value = encoded(operand.value)
        return f"({value})" if isinstance(value, int) else self._named(value)

    def _ending(self, end: ops.Terminator) -> list[str]:
        match end:
            case ops.Branch():
                yes, no = self._order[end.yes], self._order[end.no]
                return [f"at = {yes} if {self._value(end.condition)} else {no}"]
            case ops.Jump():
                return [f"at = {self._order[end.target]}"]
            case ops.Repeat():
                endless = self._named(Obstacle(end.position, ENDLESS_STEP[0]))
                counted = f"at, rounds = {self._order[end.target]}, rounds + 1"
                return [counted, f"if rounds > {MAX_REPEATS}: raise {endless}"]
            case ops.Step():
                kept = "".join(f" r{number}," for number in self._routine.live[end])
                return [f"return ({self._shapes.numbers[end]},{kept})"]
            case ops.Fault():
                fault = Obstacle(end.position, end.cause, needs_unwinding=end.needs_unwinding)
                return [f"raise {self._named(fault)}"]
            case ops.Blocked():
                return ["return None"]
            case ops.Exit():
                return ["return ()"]
            case _:
                assert_never(end)

    def _statement(self, op: ops.Instruction, block: ops.Block) -> str:
        code = self._code(op, block)
        code = f"r{dest.number} = {code}" if (dest := ops.destination(op)) else code
        field = op.field if isinstance(op, (ops.Load, ops.Store)) else None
        # A ghost set has its column in every hub, so adding to it is the same next to each.
        only_enrols = field and field.ghost and field.type.is_set and id(op) in self._updates
        if field and not field.kind.dynamic and can_be_dynamic(field.type) and not only_enrols:
            return f"run.sees_records = True; {code}"
        return code

    def _code(self, op: ops.Instruction, block: ops.Block) -> str:
        value, shapes = self._value, self._shapes
        match op:
            case ops.Copy():
                return value(op.source)
            case ops.Compute():
                return self._computed(op, block)
            case ops.Load():
                return self._loaded(op)
            case ops.Store():
                return self._stored(op)
            case ops.New() if self._kind is None:
                raise Obstacle(None, "the property builds a collection or an object")
            case ops.New():
                return f"run.new({op.kind.number})"
            case ops.Relative():
                return f"{value(op.source)} & {~KIND_MASK} | {op.kind.number}"
            case ops.IsKind():
                return f"{value(op.source)} & {KIND_MASK} == {op.kind.number}"
            case ops.Choose():
                return (
                    f"run.{'any_member' if op.source.type.is_set else 'choose'}({value(op.source)})"
                )
            case ops.Start():
                [kind] = op.thread.type.kinds
                first = shapes.numbers[shapes.program.threads[kind].steps[0]]
                standing = self._variable(kind, kind, op.thread)
                noted = f"run.started += ({first},); run.sees_records |= {not kind.dynamic}"
                return f"{standing} = ({first},); {noted}"
            case ops.Hit():
                return f"run.hits += {self._named((op.name,))}"
            case ops.Spurious():
                return "run.is_spurious = True"
            case ops.Idle() | ops.NextInstant() | ops.Shift():
                raise Obstacle(None, "the model has a clock, or a bound on timeouts")
            case ops.Remark():
                return "run.is_finite = True" if op.tag == tags.FINITELY_OFTEN else ""
            case ops.Cover():
                is_of_a_property = self._kind is None and isinstance(op.site, Position)
                return f"run.position = {self._named(op.site)}" if is_of_a_property else ""
            case ops.Hold() | ops.CallNote() | ops.ResultNote() | ops.RaiseNote():
                return ""
            case _:
                assert_never(op)

    def _computed(self, op: ops.Compute, block: ops.Block) -> str:
        name, first, values = op.operator, op.operands[0], [*map(self._value, op.operands)]
        listed = ", ".join(values)
        if name == "size" and isinstance(first, ops.Var) and first.number in self._cursors:
            others = (n for n in range(len(self._routine.registers)) if n != first.number)
            assigned = {
                it.number for each in self._routine.prologue if (it := ops.destination(each))
            }
            live = "".join(f" r{n}," for n in others if n not in assigned and is_live(block, n))
            return f"run.walk({listed}, ({self._order[block]},{live}))"
        if name in ("size", "first", "has"):
            return f"run.{name}({listed})"
        if name in ("with", "without"):
            return f"{self._named(_with if name == 'with' else _without)}({listed})"
        if name == "eq" and all(it.type.is_set for it in op.operands):
            return f"run.are_equal({listed})"
        if name in MACHINE:
            return f"{self._named(OPERATORS[name])}({listed})"
        return f" {_SYMBOLS[name]} ".join(values)

    def _loaded(self, op: ops.Load) -> str:
        shapes = self._shapes
        if op.field in shapes.counters:
            return "0" if id(op) in self._updates else f"run.calls({shapes.counters[op.field]})"
        index = self._value(op.index) if op.index else "0"
        if op.field not in shapes.program.stored:
            table = {
                (reference_to(Ref(op.field.kind, slot)), place): encoded(value)
                for (slot, place), value in op.field.initial.items()
            }
            return f"{self._named(table)}[{self._value(op.owner)}, {index}]"
        variable = self._variable(op.field, op.field.kind, op.owner)
        return (
            f"{variable}[{index}] if {index} < len({variable}) else {NONE}"
            if op.field.array
            else variable
        )

    def _stored(self, op: ops.Store) -> str:
        value = self._value(op.value)
        if op.field in self._shapes.counters:  # Its load gave 0, so the value is the change.
            own = (
                f"heap[r{SELF} >> {KIND_BITS}]" if self._kind and self._kind.dynamic else "statics"
            )
            return f"{own}[{self._shapes.counters[op.field]}] += {value}"
        variable = self._variable(op.field, op.field.kind, op.owner)
        if op.index:
            value = f"{self._named(with_item)}({variable}, {self._value(op.index)}, {value})"
        return f"{variable} = {value}"

    def _variable(self, of: Field | Kind, kind: Kind, owner: ops.Operand) -> str:
        places = self._shapes.places
        if kind.dynamic:
            return f"heap[{self._value(owner)} >> {KIND_BITS}][{places[of, None]}]"
        if isinstance(owner, ops.Const) and isinstance(owner.value, Ref):
            return f"statics[{places[of, owner.value.slot]}]"
        table = {
            reference_to(Ref(kind, slot)): places[of, slot] for slot in range(len(kind.labels))
        }
        return f"statics[{self._named(table)}[{self._value(owner)}]]"
