"""Generates a model's LLVM module: for each kind of thread, a function that tries its next move.

    i64 movesN(ptr state, i64 thread, ptr record, ptr frame)    1 if it wrote the record, else 0
    i64 check_state(ptr state, i64, ptr, ptr frame)             and check_end, check_mark

A move works on a copy of the state in the output record, so nothing has to be undone if it blocks.

One call tries one combination of the move's nondeterministic choices. The combinations are counted
like an odometer, with a digit in the frame for each choice, and the kernel calls again until none
is left. That loop belongs in the kernel: when it is in the generated function, LLVM hoists the
unpacking of every step's variables out of it, and each call pays for all of them.
"""

from poolcheck.analysis.movers import Mobility
from poolcheck.engines.native.abi import DROPS_REFERENCE, Frame
from poolcheck.engines.native.emitter import Function
from poolcheck.engines.native.instructions import RoutineCode
from poolcheck.engines.native.layout import Layout
from poolcheck.engines.native.module import Module, moves_symbol
from poolcheck.engines.native.surveys import survey_functions
from poolcheck.ir import ops
from poolcheck.ir.goals import Moment
from poolcheck.ir.program import SELF, Routine
from poolcheck.ir.types import Kind

_PARAMETERS = "(ptr noalias %state, i64 %self, ptr noalias %record, ptr noalias %frame)"


def generate(layout: Layout, movers: dict[ops.Step, Mobility]) -> Module:
    module = Module(layout)
    for kind, routine in layout.program.threads.items():
        module.definitions.append(_ThreadCode(module, kind, routine, movers).generate())
    _checks(module, "state")
    _checks(module, "end")
    _checks(module, "mark")
    module.definitions += survey_functions(module)
    return module


def _checks(module: Module, moment: Moment) -> None:
    wrapper = Function(f"i64 @check_{moment}{_PARAMETERS}")
    for number, goal in enumerate(module.layout.program.goals):
        if goal.routine is None or goal.moment != moment:
            continue
        header = f"internal void @goal{number}(ptr noalias %state, ptr noalias %frame)"
        code = RoutineCode(module, goal.routine, header)
        f = code.f
        if any(isinstance(op, ops.New) for op in goal.routine.instructions()):
            code.state = f.copy_of("%state", module.layout.words)
        f.goto(code.blocks[goal.routine.entry])
        code.body()
        f.label("finish")
        f.update(f.setting(Frame.HITS), "or", f.load("%hits"))
        for label in ("abandon", "stop"):
            f.goto(label)
            f.label(label)
        f.do("ret void")
        module.definitions.append(f.text())
        wrapper.do(f"call void @goal{number}(ptr %state, ptr %frame)")
    wrapper.do("ret i64 0")
    module.definitions.append(wrapper.text())


class _ThreadCode(RoutineCode):
    def __init__(
        self, module: Module, kind: Kind, routine: Routine, movers: dict[ops.Step, Mobility]
    ) -> None:
        super().__init__(module, routine, f"i64 @{moves_symbol(kind)}{_PARAMETERS}")
        self.kind = kind
        self.movers = movers
        self.own = self.layout.threads[kind]
        self.numbers = {step: number for number, step in enumerate(routine.steps, 1)}
        self.values[SELF] = "%self"
        self.state = "%next"
        del self.blocks[routine.entry]

    def generate(self) -> str:
        f, chunks = self.f, self.own.chunks
        for name in ("written", "only_right", *(f"chunk{n}" for n in range(len(chunks)))):
            f.do(f"%{name} = alloca i64")
        slot = f.apply("sub", "%self", self.layout.first[self.kind])
        offsets = [self._lookup(chunk.offsets, slot) for chunk in chunks]
        masks = [chunk.mask for chunk in chunks]
        before = [f.read("%state", *place) for place in zip(offsets, masks, strict=True)]
        self._begin(before[0])
        for step, number in self.numbers.items():
            f.label(f"resume{number}")
            for register, variable in self.own.places[step]:
                code = f.bits(
                    before[chunks.index(variable.chunk)], variable.shift, variable.codec.mask
                )
                f.store(f.decode(variable.codec, code), f"%r{register}")
            if any(kind.dynamic for _, held in self.own.places[step] for kind in held.codec.kinds):
                f.store(DROPS_REFERENCE, "%flags")
            f.store(-self.movers[step].right, "%only_right")
            f.goto(self.blocks[step.target])
        self.body()

        f.label("finish")
        if self.kind.dynamic:
            f.update("%flags", "or", DROPS_REFERENCE)
        self._stand_at(None)
        f.label("commit")
        for n, (offset, mask) in enumerate(zip(offsets, masks, strict=True)):
            f.write("%next", offset, mask, f.load(f"%chunk{n}"))
        f.store(f.load("%flags"), "%record")
        f.update(f.setting(Frame.HITS), "or", f.load("%hits"))
        f.store(1, "%written")
        f.goto("abandon")
        self._end()
        return f.text()

    def _begin(self, first_chunk: str) -> None:
        f = self.f
        f.do("%next = getelementptr i64, ptr %record, i64 1")
        for word in range(self.layout.words):
            f.store(f.load(f.at("%state", word)), f.at("%next", word))
        f.store(0, "%written")
        f.store(f.load(f.setting(Frame.MERGE)), "%budget")
        counter = f.bits(first_chunk, self.own.counter.shift, self.own.counter.codec.mask)
        cases = " ".join(f"i64 {n}, label %resume{n}" for n in self.numbers.values())
        f.do(f"switch i64 {counter}, label %stop [{cases}]")

    def _end(self) -> None:
        f = self.f
        f.label("abandon")
        made = f.load("%made")
        f.leave_if(f.test("eq", made, 0), "stop")
        self.module.helpers.add("advance")
        f.store(1, f.setting(Frame.CHOSE))
        f.store(f.let(f"call i64 @advance(ptr %frame, i64 {made})"), f.setting(Frame.KNOWN))
        f.goto("stop")
        f.label("stop")
        f.do(f"ret i64 {f.load('%written')}")

    def terminator(self, end: ops.Terminator) -> None:
        if not isinstance(end, ops.Step):
            super().terminator(end)
            return
        if not self.movers[end].may_block:
            self._merge(end, self.movers[end])
        self._stand_at(end)

    def _merge(self, step: ops.Step, mobility: Mobility) -> None:
        """Emit code that runs on into `step` within the same move, if `analysis.movers` allows."""
        f = self.f
        budget = f.update("%budget", "sub", 1)
        if not mobility.left:
            budget = f.apply("and", budget, f.load("%only_right"))
        merge, stand = f.fresh(), f.fresh()
        f.branch(f.test("sgt", budget, 0), merge, stand)
        f.label(merge)
        f.store(0, "%repeats")
        if not mobility.right:
            f.store(0, "%only_right")
        f.goto(self.blocks[step.target])
        f.label(stand)

    def _stand_at(self, step: ops.Step | None) -> None:
        """Emit code that ends the move by saving the program counter and the live registers.

        The thread will resume at `step`, or has finished if that is None.
        """
        f, own = self.f, self.own
        packed: dict[object, str | int] = dict.fromkeys(own.chunks, 0)
        if step:
            packed[own.counter.chunk] = self.numbers[step] << own.counter.shift
            for register, variable in own.places[step]:
                code = self.encode(
                    variable.codec, ops.Var(register, self.routine.registers[register])
                )
                packed[variable.chunk] = f.apply(
                    "or", f.apply("shl", code, variable.shift), packed[variable.chunk]
                )
        for n, value in enumerate(packed.values()):
            f.store(value, f"%chunk{n}")
        f.goto("commit")
