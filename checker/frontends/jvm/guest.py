"""Joins Java code to a model that drives it.

The code first runs as ordinary Python, for as long as it has one thread and makes no choice. What
it has built by then is the initial state, and the rest of it is translated.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from poolcheck.frontends.jvm.bytecode import Code
from poolcheck.frontends.jvm.classes import Method, Unsupported
from poolcheck.frontends.jvm.classfile import STATIC, SYNTHETIC
from poolcheck.frontends.jvm.concrete import Concrete, Pause
from poolcheck.frontends.jvm.frame import Frame
from poolcheck.frontends.jvm.symbolic import Symbolic
from poolcheck.frontends.jvm.ticks import tick_for
from poolcheck.frontends.jvm.walker import Walker
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.facts import Facts
from poolcheck.frontends.translator.guest import Guest
from poolcheck.frontends.translator.heap import GUEST_PREFIX, is_object
from poolcheck.frontends.translator.values import Static, Value, pointer
from poolcheck.ir import ops
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import BOOL, Field
from poolcheck.language.core import NeedsThreads
from poolcheck.language.jdk.objects import Throwable
from poolcheck.language.jdk.threads import JavaThread
from poolcheck.results.verdicts import UnusedCode
from poolcheck.transforms.statistics import drop_statistics

_SPELLINGS = {
    "None": "null",
    "True": "true",
    "False": "false",
    "Interrupted": "InterruptedException",
}


class JavaGuest(Guest):
    def __init__(
        self,
        entry: Method,
        arguments: Callable[[], Sequence[object]],
        model: object,
        thread: Callable[[], JavaThread],
    ) -> None:
        """Run the entry method, as far as that can be done. The callables may be called twice."""
        self._entry, self.tick = entry, tick_for(entry.owner)
        self.starts: Callable[[type], Position | None] = lambda thread: None
        self.result: Any = None
        self.paused: list[Frame] = []
        """The calls that are still under way, the outermost first."""
        self.dropped: set[tuple[type, str]] = set()
        pause_at = 0
        while True:
            self.thread = thread()
            machine = self.machine = Concrete(entry.owner.loader, model, self.thread, pause_at)
            try:
                with machine.running():
                    self.result = machine.run(entry, arguments())
            except Pause as pause:
                self.paused = pause.frames
            except (NeedsThreads, Unsupported, AssertionError, Throwable) as error:
                assert not pause_at and machine.pauses_passed, (
                    "the second run differs from the first"
                )
                pause_at = machine.thrown_after.get(id(error), (machine.pauses_passed,))[0]
                continue
            break
        machine.statics.threads_run = True
        self._name_objects(model)

    def _name_objects(self, model: object) -> None:
        """Objects are named after the first variable in which they are found, the model's first."""
        named = [
            (it.name, value)
            for it, value in self.machine.statics.finals.items()
            if it.owner.is_from_source and not it.has(SYNTHETIC)
        ]
        for frame in self.paused:
            method = frame.method
            if method.member and method.owner.file:
                code = Code(method.owner.file, method.member.attributes["Code"])
                names = code.variables_at(method.body.ops[frame.index].offset)
                named += [
                    (name, frame.locals[slot]) for slot, name in names.items() if name != "this"
                ]
        for name, value in named:
            if is_object(value):
                vars(model).setdefault(GUEST_PREFIX + name, value)

    def call(self, b: Builder, name: str, /, *arguments: Value) -> Value:
        machine = Symbolic(b, self.machine)
        with machine.refusing():
            if name == "resume":
                return (
                    self._resume(machine, self.paused) if self.paused else machine.lift(self.result)
                )
            known = (it.value if isinstance(it, Static) else it for it in arguments)
            return getattr(machine, name)(*known) or NULL

    def _resume(self, machine: Symbolic, frames: list[Frame]) -> Value:
        frame = frames[0]

        def lifted(thing: object) -> Value:
            value = machine.lift(thing)
            if isinstance(value, Const) and value.type.instant(value.value):
                return machine.from_now_on(value)
            return value

        local = {slot: lifted(thing) for slot, thing in frame.locals.items()}
        callee = partial(self._resume, machine, frames[1:]) if frames[1:] else None
        walker = Walker(machine, frame.method, None if frame.method.has(STATIC) else local[0])
        return walker.resume(frame.index, local, [*map(lifted, frame.stack)], callee)

    def start_of(self, thread: type) -> Position:
        return self.starts(thread) or self._entry.position(self._entry.body.ops[0].line)

    def finish(self, program: Program, facts: Facts, queries: Sequence[Routine]) -> None:
        program.spellings, program.shows_libraries = _SPELLINGS, True
        attributes = [each for group in facts.attributes.values() for each in group.values()]
        numbers = {
            each.fields[0]: each
            for each in attributes
            if each.name.startswith(GUEST_PREFIX) or each.name == "_value"
            if each.fields[0].type.numeric and each.fields[0].type.unbounded
        }
        dropped = drop_statistics([*program.routines(), *queries], numbers)
        for field in (field for each in attributes for field in each.fields):
            field.name = field.name.removeprefix(GUEST_PREFIX)
        counters = [numbers[field] for field in dropped if field.mutable]
        self.dropped = {(facts.heap.classes[it.kind], it.name) for it in counters}
        names = sorted(
            {it.kind.name if it.name == "_value" else it.fields[0].name for it in counters}
        )
        left_out = [f"Left out as statistics, since nothing depends on them: {', '.join(names)}."]
        self.notes = [*left_out * bool(names), *self.machine.constants.assumptions]
        exited = facts.attributes[facts.heap.root.kind].get("has_exited")
        for routine in program.threads.values() if exited and exited.fields[0].mutable else ():
            assert exited
            _end_on_exit(routine, exited.fields[0], pointer(facts.heap.root))

    def unused_code(self, covered: Collection[Position | str]) -> list[UnusedCode]:
        loader = self.machine.loader
        ran = {(it.file, it.line) for it in covered if isinstance(it, Position)}
        ran |= {(of.source.file, line) for of, line in self.machine.lines_run}
        named, found = set(map(str, loader.path.compiled.sources.values())), []
        for of in map(loader.named, loader.path.compiled.classes):
            for method in of.methods.values() if of.source.file in named else ():
                if (
                    not method.member
                    or "Code" not in method.member.attributes
                    or method.name == "toString"
                ):
                    continue
                lines = sorted({op.line for op in method.body.ops if op.line})
                texts = {line: method.position(line).text for line in lines}
                unused = [
                    it for it in lines if (of.source.file, it) not in ran and texts[it] != "}"
                ]
                is_generated = (
                    any(word in texts[lines[0]].split() for word in ("class", "enum", "record"))
                    if lines
                    else True
                )
                if unused and not is_generated:
                    whole = not any((of.source.file, it) in ran for it in lines)
                    found.append(UnusedCode(of.source.file, method.shown, unused, whole))
        return sorted(found, key=lambda it: (it.file, it.lines))


def _end_on_exit(routine: Routine, exited: Field, root: Operand) -> None:
    """After `System.exit`, each thread's next step ends it."""
    for step in [block.end for block in routine.walk() if isinstance(block.end, ops.Step)]:
        routine.registers.append(BOOL)
        flag = Var(len(routine.registers) - 1, BOOL)
        load = ops.Load(flag, exited, root, hidden=True)
        step.target = ops.Block([load], ops.Branch(flag, ops.Block(), step.target))
