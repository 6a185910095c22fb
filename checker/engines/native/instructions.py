"""Generates the code of a routine's instructions, which works on the packed state in place."""

from collections import Counter
from pathlib import PurePath
from typing import assert_never

from poolcheck.analysis.movers import CHOICE_COST
from poolcheck.engines.native.abi import DROPS_REFERENCE, NONE, SPURIOUS, Frame
from poolcheck.engines.native.bounds import HUGE_NUMBER, Bound
from poolcheck.engines.native.emitter import Function
from poolcheck.engines.native.layout import Codec, Variable
from poolcheck.engines.native.module import Module
from poolcheck.errors import Problem
from poolcheck.ir import ops
from poolcheck.ir.operators import GROWING, MACHINE
from poolcheck.ir.position import Position
from poolcheck.ir.program import ENDLESS_STEP, MAX_CHOICES, MAX_REPEATS, Routine
from poolcheck.ir.types import LARGEST_INT, Field, Kind, Ref

_PLAIN = {"add", "sub", "and", "or", "xor"}
_IN_LLVM = {"quot": "sdiv", "rem": "srem", "shr": "ashr", "ushr": "lshr"}


def _may_let_go(op: ops.Instruction) -> bool:
    """Whether the instruction can leave an object unreachable, so that garbage is collected."""
    if isinstance(op, ops.Store):
        # A lock's methods overwrite only None or a reference to the running thread, and a running
        # thread is never garbage.
        return not op.locking and any(kind.dynamic for kind in op.field.type.kinds)
    return isinstance(op, ops.New)


class RoutineCode:
    """Generates LLVM IR for one routine's blocks.

    A subclass defines the labels `abandon`, `finish` and `stop`, and the pointers %state and
    %frame.
    """

    def __init__(self, module: Module, routine: Routine, header: str) -> None:
        self.module = module
        self.layout = module.layout
        self.routine = routine
        self.f = Function(header)
        self.state = "%state"
        self.blocks = {block: f"b{n}" for n, block in enumerate(routine.blocks)}
        self.values: dict[int, str] = {}
        self._recipes = {it.number: op for op in routine.prologue if (it := ops.destination(op))}
        assigned = Counter(
            dest.number
            for block in self.blocks
            for op in block.instructions
            if (dest := ops.destination(op))
        )
        # A register needs a stack slot only if it is assigned twice or kept across a step. Any
        # other already obeys LLVM's single-assignment rule, and becomes a plain LLVM value.
        self._in_memory = {number for number, count in assigned.items() if count > 1}
        self._in_memory.update(*routine.live.values())
        for number in sorted(self._in_memory):
            self.f.do(f"%r{number} = alloca i64")
        for name in ("hits", "flags", "repeats", "made", "budget", "created"):
            self.f.do(f"%{name} = alloca i64")
            self.f.store(0, f"%{name}")
        self._coverage = self.f.let(f"load ptr, ptr {self.f.setting(Frame.COVERAGE)}")
        self._position = Position("", 0)

    def value(self, operand: ops.Operand) -> str:
        if isinstance(operand, ops.Const):
            return str(self.module.constant(operand.value))
        if operand.number in self._recipes:
            result = self._generate(self._recipes[operand.number])
            assert result is not None
            return result
        if operand.number in self._in_memory:
            return self.f.load(f"%r{operand.number}")
        return self.values[operand.number]

    def body(self) -> None:
        f = self.f
        for block, label in self.blocks.items():
            f.label(label)
            if covered := tuple(op.site for op in block.instructions if isinstance(op, ops.Cover)):
                flag = f.let(
                    f"getelementptr i8, ptr {self._coverage}, i64 {self.module.site(covered)}"
                )
                f.do(f"store i8 1, ptr {flag}")
            if any(map(_may_let_go, block.instructions)):
                f.update("%flags", "or", DROPS_REFERENCE)
            for op in block.instructions:
                self._instruction(op)
            self.terminator(block.end)

    def terminator(self, end: ops.Terminator) -> None:
        f = self.f
        match end:
            case ops.Branch():
                condition = f.test("ne", self.value(end.condition), 0)
                f.branch(condition, self.blocks[end.yes], self.blocks[end.no])
            case ops.Jump():
                f.goto(self.blocks[end.target])
            case ops.Repeat():
                spent = f.test("sgt", f.update("%repeats", "add", 1), MAX_REPEATS)
                self._fault(spent, Problem(end.position, *ENDLESS_STEP))
                f.goto(self.blocks[end.target])
            case ops.Fault(is_limit=True):
                place = f"{PurePath(end.position.file).name}:{end.position.line}"
                self.give_up("true", Bound("nothing", end.cause, f"{end.cause} ({place})"))
                f.do("unreachable")
            case ops.Fault():
                problem = Problem(end.position, end.cause, end.repair, end.needs_unwinding)
                self._fault("true", problem)
                f.do("unreachable")
            case ops.Blocked():
                f.goto("abandon")
            case ops.Exit() | ops.Step():
                f.goto("finish")
            case _:
                assert_never(end)

    def offset(self, variable: Variable, slot: str | int) -> str | int:
        return self._lookup([variable.offset(n) for n in range(len(variable.chunk.offsets))], slot)

    def encode(self, codec: Codec, operand: ops.Operand) -> str:
        value = self.value(operand)
        if codec.bound:
            self.give_up(self.f.out_of_range(codec, value), codec.bound, value)
        return self.f.encode(codec, value, may_be_none=operand.type.optional)

    def give_up(self, condition: str, bound: Bound, value: str | int = 0) -> None:
        """If the condition holds, tell the search that a bound is too tight, and drop the move."""
        f = self.f
        reached, onward = f.fresh(), f.fresh()
        f.branch(condition, reached, onward)
        f.label(reached)
        f.store(self.module.bound(bound), f.setting(Frame.BOUND))
        f.store(value, f.setting(Frame.BOUND_VALUE))
        f.goto("abandon")
        f.label(onward)

    def _fault(self, condition: str, problem: Problem) -> None:
        f = self.f
        reached, onward = f.fresh(), f.fresh()
        f.branch(condition, reached, onward)
        f.label(reached)
        f.store(self.module.fault(problem), f.setting(Frame.FAULT))
        f.store(0, f.setting(Frame.KNOWN))
        f.goto("stop")
        f.label(onward)

    def _instruction(self, op: ops.Instruction) -> None:
        result = self._generate(op)
        if dest := ops.destination(op):
            assert result is not None, f"no value was generated for {op}"
            if dest.number in self._in_memory:
                self.f.store(result, f"%r{dest.number}")
            else:
                self.values[dest.number] = result

    def _generate(self, op: ops.Instruction) -> str | None:
        """Emit the instruction's code. Gives the LLVM value of its result, if it has one."""
        f, first = self.f, self.layout.first
        match op:
            case ops.Copy():
                return self.value(op.source)
            case ops.Compute():
                return self._compute(op)
            case ops.Load() if op.field in self.layout.fields:
                codec = self.layout.fields[op.field][0].codec
                return f.decode(codec, f.read(self.state, self._place(op), codec.mask))
            case ops.Load():
                return self._constant_field(op)
            case ops.Relative():
                return f.apply(
                    "add", self.value(op.source), first[op.kind] - first[op.source.type.kinds[0]]
                )
            case ops.IsKind():
                slot = f.apply("sub", self.value(op.source), first[op.kind])
                return f.let(f"zext i1 {f.test('ult', slot, self.layout.counts[op.kind])} to i64")
            case ops.New():
                return self._allocate(op.kind)
            case ops.Choose():
                return self._choose(op.source)
            case ops.Idle():
                self.module.surveys.add("idle")
                return f.let("call i64 @idle(ptr %state, i64 %self, ptr %frame)")
            case ops.NextInstant():
                name = "next_in_fields" if op.in_fields else "next_instant"
                self.module.surveys.add(name)
                return f.let(f"call i64 @{name}(ptr {self.state}, i64 {self.value(op.after)})")
            case ops.Shift():
                self.module.surveys.add("shift")
                listed = ", ".join(f"i64 {self.value(each)}" for each in ops.operands(op))
                f.do(f"call void @shift(ptr {self.state}, {listed})")
            case ops.Store():
                codec = self.layout.fields[op.field][0].codec
                f.write(self.state, self._place(op), codec.mask, self.encode(codec, op.value))
            case ops.Start():
                [kind] = op.thread.type.kinds
                counter = self.layout.threads[kind].counter
                offset = self.offset(counter, self._slot(op.thread))
                f.write(self.state, offset, counter.codec.mask, 1)
            case ops.Hit():
                f.update("%hits", "or", self.module.hit_bits[op.name])
            case ops.Spurious():
                f.update("%flags", "or", SPURIOUS)
            case ops.Cover():
                # `body` records coverage, once for the whole block.
                if isinstance(op.site, Position):
                    self._position = op.site
            case ops.Hold() | ops.CallNote() | ops.ResultNote() | ops.RaiseNote() | ops.Remark():
                pass  # Only analyses and traces read these.
            case _:
                assert_never(op)
        return None

    def _call(self, helper: str, *arguments: str) -> str:
        self.module.helpers.add(helper)
        listed = ", ".join(f"i64 {each}" for each in arguments)
        if helper == "popcount":
            return self.f.let(f"call i64 @llvm.ctpop.i64({listed})")
        if helper == "lowest":
            return self.f.let(f"call i64 @llvm.cttz.i64({listed}, i1 true)")
        return self.f.let(f"call i64 @{helper}({listed})")

    def _compute(self, op: ops.Compute) -> str:
        f, name, values = self.f, op.operator, [self.value(each) for each in op.operands]
        if name in ("eq", "lt"):
            return f.let(f"zext i1 {f.test('eq' if name == 'eq' else 'slt', *values)} to i64")
        if name in ("size", "first"):
            return self._call("popcount" if name == "size" else "lowest", *values)
        if name in ("with", "without", "has"):
            return self._on_set(name, op.operands[1], *values)
        if name in MACHINE:
            return self._on_machine(*MACHINE[name], *values)
        result = f.apply(name, *values) if name in _PLAIN else self._call(name, *values)
        if name in GROWING and not (op.dest.type.scalar and op.dest.type.scalar.members):
            huge = f.test("ugt", f.apply("add", result, LARGEST_INT), 2 * LARGEST_INT)
            self.give_up(huge, HUGE_NUMBER)
        return result

    def _on_machine(self, name: str, bits: int, left: str, right: str) -> str:
        f = self.f
        if name in ("quot", "rem"):
            # The processor traps when the least number is divided by -1.
            negates = f.test("eq", right, -1)
            result = f.apply(_IN_LLVM[name], left, f.select(negates, 1, right))
            result = f.select(negates, f.apply("sub", 0, result), result)
        else:
            if name == "ushr" and bits < 64:
                left = f.apply("and", left, 2**bits - 1)
            if name in ("shl", "shr", "ushr"):
                right = f.apply("and", right, bits - 1)
            result = f.apply(_IN_LLVM.get(name, name), left, right)
        if bits == 64:
            return result
        return f.let(f"sext i{bits} {f.let(f'trunc i64 {result} to i{bits}')} to i64")

    def _on_set(self, name: str, member: ops.Operand, members: str, number: str) -> str:
        f, layout = self.f, self.layout
        bit = f.apply("shl", 1, number)
        if any(layout.first[kind] + layout.counts[kind] > 63 for kind in member.type.kinds):
            bit = f.select(f.test("ult", number, 63), bit, 0)
        if name == "has":
            return f.let(f"zext i1 {f.test('ne', f.apply('and', members, bit), 0)} to i64")
        if name == "with":
            return f.apply("or", members, bit)
        return f.apply("and", members, f.apply("xor", bit, -1))

    def _choose(self, source: ops.Operand) -> str:
        f, among = self.f, self.value(source)
        arity = self._call("popcount", among) if source.type.is_set else among
        place = f.load("%made")
        self._fault(f.test("sge", place, MAX_CHOICES), Problem(self._position, *ENDLESS_STEP))
        f.update("%made", "add", 1)
        f.update("%budget", "sub", CHOICE_COST)
        self.module.helpers.add("choose")
        digit = f.let(f"call i64 @choose(ptr %frame, i64 {place}, i64 {arity})")
        return self._call("member", among, digit) if source.type.is_set else digit

    def _allocate(self, kind: Kind) -> str:
        f, flag = self.f, self.layout.in_use[kind]
        slot = "-1"
        for candidate in reversed(range(self.layout.counts[kind])):
            free = f.test("eq", f.read(self.state, flag.offset(candidate), 1), 0)
            slot = f.select(free, candidate, slot)
        self.give_up(f.test("slt", slot, 0), self.layout.slots_bound(kind))
        # Garbage is collected between moves, so a merged loop must not go on creating objects.
        bit = 1 << self.layout.families.index(kind)
        is_again = f.test("ne", f.apply("and", f.load("%created"), bit), 0)
        f.store(f.select(is_again, 0, f.load("%budget")), "%budget")
        f.update("%created", "or", bit)
        f.write(self.state, self.offset(flag, slot), 1, 1)
        return f.apply("add", slot, self.layout.first[kind])

    def _slot(self, owner: ops.Operand) -> str | int:
        if isinstance(owner, ops.Const) and isinstance(owner.value, Ref):
            return owner.value.slot
        return self.f.apply("sub", self.value(owner), self.layout.first[owner.type.kinds[0]])

    def _lookup(self, row: list[int], index: str | int) -> str | int:
        if len(set(row)) <= 1:
            return row[0] if row else 0
        if isinstance(index, int):
            return row[index]
        return self.f.load(self.f.at(self.module.tables.name(row), index))

    def _cell(self, op: ops.Load | ops.Store, length: int) -> str | int:
        """The index of the accessed variable, counting this field's variables in all objects."""
        slot = self._slot(op.owner)
        if op.index is None:
            return slot
        index = self.value(op.index)
        if isinstance(op, ops.Store):
            self.give_up(self.f.test("sge", index, length), self.layout.length_bound(op.field))
        start = slot * length if isinstance(slot, int) else self.f.apply("mul", slot, length)
        return self.f.apply("add", index, start)

    def _place(self, op: ops.Load | ops.Store) -> str | int:
        cells = self.layout.fields[op.field]
        slots = range(self.layout.counts[op.field.kind])
        offsets = [cell.offset(slot) for slot in slots for cell in cells]
        return self._lookup(offsets, self._cell(op, len(cells)))

    def _constant_field(self, op: ops.Load) -> str:
        source: Field = op.field
        length = 1 + max((index for _, index in source.initial), default=0)
        row = [
            self.module.constant(source.initial.get((slot, index)))
            for slot in range(self.layout.counts[source.kind])
            for index in range(length)
        ]
        return str(self._lookup(row or [NONE], self._cell(op, length)))
