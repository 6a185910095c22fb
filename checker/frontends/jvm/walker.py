"""Translates one call of a method, block by block, in place of the call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from poolcheck.frontends.jvm.body import Op
from poolcheck.frontends.jvm.classes import Method
from poolcheck.frontends.jvm.descriptors import split
from poolcheck.frontends.jvm.evaluator import Evaluator
from poolcheck.frontends.jvm.flow import flow_of
from poolcheck.frontends.jvm.memory import Memory
from poolcheck.frontends.jvm.sites import MARKED, Mark, Site, Sites, recorded_sites
from poolcheck.frontends.translator.boxes import boxed
from poolcheck.frontends.translator.builder import NO_CALL, ExitScope, Way
from poolcheck.frontends.translator.loops import loop
from poolcheck.frontends.translator.scalars import compute, identical, if_none
from poolcheck.frontends.translator.values import Value, number, operand_of
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label, Unusable
from poolcheck.ir.ops import NULL, Const, StepKind, Var
from poolcheck.ir.types import BOOL
from poolcheck.language.jdk.objects import Messenger, Throwable

_RELATIONS = {
    "eq": ("eq", False, False), "ne": ("eq", False, True), "lt": ("lt", False, False),
    "ge": ("lt", False, True), "gt": ("lt", True, False), "le": ("lt", True, True),
}  # fmt: skip
"""For each, the IR's operator, whether to swap its operands, and whether to negate it."""


class _Handlers(dict[Way, Label]):
    """The exits of a method's scope, which depend on the operation that throws."""

    def __init__(self, walker: Walker) -> None:
        self._walker = walker

    def setdefault(self, way: Way, default: Label, /) -> Label:
        label = self._walker.handler_of(way)
        assert label is not None
        return label


class Walker(Evaluator[Value]):
    """Between blocks, the stack is kept in the builder's variables, under negative numbers."""

    machine: Memory

    def __init__(self, machine: Memory, method: Method, receiver: Value | None) -> None:
        super().__init__(machine, method)
        self._b, self._frame = machine.b, machine.new_frame(method, receiver)
        self._labels: dict[int, Label] = defaultdict(Label)
        self._caught: dict[int, Label] = defaultdict(Label)
        self._depths: dict[int, int] = {}
        self._returned = Label()
        self._callee: Callable[[], Value] | None = None
        self._line = 0

    def run(self, arguments: Sequence[Value]) -> Value:
        self._frame.arguments = tuple(arguments)
        self.receive(arguments)
        return self._walk(0)

    def resume(
        self,
        index: int,
        local: Mapping[int, Value],
        stack: list[Value],
        callee: Callable[[], Value] | None,
    ) -> Value:
        """Go on from the middle. If there is a `callee`, the operation there is its call."""
        for slot, value in local.items():
            self._set_local(slot, value)
        self.stack, self._callee = stack, callee
        return self._walk(index)

    def handler_of(self, way: Way) -> Label | None:
        if isinstance(way, type) and issubclass(way, Throwable):
            of = self.machine.loader.type_of(way)
            for handler in self.method.body.handlers_at(self.index):
                if not handler.caught or of.is_a(handler.caught):
                    return self._caught[handler.target]
        return None

    def _walk(self, entry: int) -> Value:
        b = self._b
        self._flow = flow_of(self.method.body, entry)
        scope = ExitScope(lambda way: self.handler_of(way) is not None, _Handlers(self))
        with b.setting(
            frames=[*b.frames, self._frame],
            scopes=[*b.scopes, scope],
            position=b.position,
            site=b.site,
            shown_call=NO_CALL,
            locking=False,
            quiet=b.quiet or b.instant,
        ):
            self._goto(entry)
            self._region(self._flow.order, None)
        return b.arrive(self._returned)

    def _region(self, blocks: list[int], head: int | None) -> None:
        """If there is a `head`, they are a loop, and control has just come to it."""
        done: set[int] = set()
        for block in (it for it in blocks if it not in done):
            inner = self._flow.loops.get(block) if block != head else None
            done |= inner or set()
            with suppress(DeadEnd):
                if block != head:
                    self._arrive(block)
                if inner:
                    self._loop(block, [it for it in blocks if it in inner])
                else:
                    self._block(block)

    def _loop(self, head: int, blocks: list[int]) -> None:
        b, code = self._b, self.method.body.ops
        stored = (code[index] for block in blocks for index in self._flow.spans[block])
        changing = {
            (self._frame.number, op.arguments[0]): None for op in stored if op.name == "store"
        }

        def exits() -> int:
            outside = (label for block, label in self._labels.items() if block not in blocks)
            return sum(len(label.arrivals) for label in (*outside, self._returned))

        def one_round() -> None:
            before, self._line = (b.steps, exits()), 0
            for block in blocks:
                self._labels[block], self._caught[block] = Label(), Label()
            self._region(blocks, head)
            self._arrive(head)
            if (b.steps, exits()) == before:
                b.step(StepKind.WAIT, "spin")
                b.remark("spins, as nothing changes what it tests")

        b.position = self.method.position(code[head].line)
        loop(b, changing, one_round)

    def _arrive(self, block: int) -> None:
        b, number = self._b, self._frame.number
        if (caught := self._caught[block]).arrivals:
            caught.arrivals = [
                (source, {key: it for key, it in variables.items() if key[0] <= number}, value)
                for source, variables, value in caught.arrivals
            ]
            with suppress(DeadEnd):
                self.stack = [b.arrive(caught)]
                self._goto(block)
        b.arrive(self._labels[block])

    def _block(self, block: int) -> None:
        b, code, machine = self._b, self.method.body.ops, self.machine
        self.stack = [self._local(-1 - place) for place in range(self._depths[block])]
        self._line = 0
        with machine.refusing():
            for index in self._flow.spans[block]:
                op, self.index, self._frame.index = code[index], index, index
                b.site = self.method, self.index
                if op.line != self._line:
                    self._begin_line(op.line)
                if self._callee:
                    callee, self._callee = self._callee, None
                    called = op.arguments[-1]
                    self._push(callee(), split(called.descriptor)[1])
                elif (sites := recorded_sites.get()) and op.name in MARKED and not b.instant:
                    self._perform_marked(op, sites)
                elif any(it.name in ("branch", "switch") for it in code[index : index + 3]):
                    source = b.position.text.removesuffix("{").strip()
                    text = f"`{source}`" if source else f"line {op.line} of {self.method.shown}"
                    with b.setting(testing=text):
                        self.perform(op)
                else:
                    self.perform(op)
                if b.constructions and b.block:
                    machine.expect_unpublished()
        if b.block:
            self._goto(self.index + 1)

    def _perform_marked(self, op: Op, sites: Sites) -> None:
        b, site = self._b, Site(self.method, self.index)
        b.emit(ops.Cover(sites.name(Mark(site, len(b.frames), True))))
        self.perform(op)
        b.emit(ops.Cover(sites.name(Mark(site, len(b.frames), False))))

    def _begin_line(self, line: int) -> None:
        self._line, self._b.position = line, self.method.position(line)
        if self.method.owner.is_from_source:
            self._b.emit(ops.Cover(self._b.position))

    def _local(self, slot: int) -> Value:
        value = self._b.variables[self._frame.number, slot]
        if isinstance(value, Unusable):
            # It is an object on one path and a number on another. First box only Integers and the
            # like, and if that is not enough then all numbers.
            facts, topic = self._b.facts, (self.method, slot, "boxes")
            if (level := len(facts.collected(topic))) == 2:
                self.machine.refuse("a variable that is used in this way")
            facts.collect(topic, level)
            facts.start_again()
        return value

    def _set_local(self, slot: int, value: Value) -> None:
        b = self._b
        if isinstance(value, (Var, Const)) and value.type.scalar:
            if len(b.facts.collected((self.method, slot, "boxes"))) > value.type.numeric:
                value = boxed(b, value)
        b.variables[self._frame.number, slot] = value

    def _label(self, target: int) -> Label:
        self._depths[target] = len(self.stack)
        return self._labels[target]

    def _save_stack(self) -> None:
        variables, number = self._b.variables, self._frame.number
        place = len(self.stack)
        while variables.pop((number, -1 - place), None):
            place += 1
        for place, value in enumerate(self.stack):
            self._set_local(-1 - place, value)

    def _goto(self, target: int) -> None:
        self._save_stack()
        self._b.goto(self._label(target))

    def _branch(self, relation: str, of: str, target: int) -> None:
        b, machine = self._b, self.machine
        left, right = self._pop_all((of, of))
        operator, swaps, negates = _RELATIONS[relation]
        self._save_stack()
        yes, no = (self._label(it) for it in (target, self.index + 1)[:: -1 if negates else 1])
        if of == "L" and right == NULL:
            tested = operand_of(machine.usable(left, Messenger), "tested")
            if_none(b, tested, lambda: b.goto(yes), lambda _: b.goto(no))
        elif of == "L":
            b.branch(machine.same(left, right), yes, no)
        else:
            first, second = machine.number(left), machine.number(right)
            machine.note_spans(first, second)
            if operator == "eq" and isinstance(second, Const) and second.value == 0:
                b.branch(first, no, yes)
            else:
                b.branch(
                    compute(b, operator, BOOL, *(first, second)[:: -1 if swaps else 1]), yes, no
                )

    def _switch(self, cases: dict[int, int], default: int) -> None:
        b, key = self._b, self.machine.number(self._pop())
        self._save_stack()
        for value, target in cases.items():
            if target != default:
                b.branch(identical(b, key, number(value)), self._label(target), onward := Label())
                b.arrive(onward)
        b.goto(self._label(default))

    def _return(self, of: str) -> None:
        b, number = self._b, self._frame.number
        value = NULL if of == "V" else self._pop(of)
        b.variables = {key: it for key, it in b.variables.items() if key[0] != number}
        b.goto(self._returned, value)

    def _throw(self) -> None:
        # After `finally`, an exception is loaded and thrown on. A trace has told of it already.
        is_again = self.method.body.ops[self.index - 1].name in ("load", "monitor")
        self.machine.throw_object(self._pop(), is_noted=not is_again)
