"""Writes a program as text, for people and for tests. Nothing parses it.

    from poolcheck.ir.printer import format_program
    print(format_program(translation.program))

Blocks and registers are renumbered in order of appearance, so that a change in one part of a
front end does not renumber everything else.
"""

from collections.abc import Iterator
from typing import assert_never

from poolcheck.ir import ops
from poolcheck.ir.position import Position
from poolcheck.ir.program import SELF, Program, Routine
from poolcheck.ir.types import Datum, Field, FieldRole, Ref, Type


def format_program(program: Program) -> str:
    """The fields that the code uses, then each kind of thread, then each property's routine."""
    sections = ["\n".join(_declaration(each) for each in program.fields)]
    for kind, routine in program.threads.items():
        sections.append(f"thread {kind.name}:\n{format_routine(routine, is_thread=True)}")
    for goal in program.goals:
        if goal.routine:
            code = format_routine(goal.routine, is_thread=False)
            sections.append(f"{goal.form} {goal.name}:\n{code}")
    return "\n\n".join(filter(None, sections)) + "\n"


def format_routine(routine: Routine, *, is_thread: bool) -> str:
    return "\n".join(_RoutinePrinter(routine, is_thread).lines())


def format_type(of: Type) -> str:
    names = [of.scalar.name] if of.scalar else [kind.name for kind in of.kinds]
    text = " | ".join([*names, *(["None"] if of.optional else [])]) or "nothing"
    return f"set[{text}]" if of.is_set else text


def format_datum(value: Datum, of: Type) -> str:
    if isinstance(value, Ref):
        labels = value.kind.labels
        return f"@{labels[value.slot] if labels else f'{value.kind.name}#{value.slot}'}"
    if isinstance(value, frozenset):
        members = sorted(value, key=lambda member: member.order)
        return f"{{{', '.join(format_datum(member, of) for member in members)}}}"
    if value is not None and of.scalar:
        return of.scalar.show(value)
    return str(value)


def _flags(**flags: bool) -> str:
    names = [name.replace("_", " ") for name, is_set in flags.items() if is_set]
    return f" [{', '.join(names)}]" if names else ""


def _declaration(field: Field) -> str:
    text = f"field {field!r}: {format_type(field.type)}"
    if field.initial:
        values = (format_datum(field.initial[key], field.type) for key in sorted(field.initial))
        text += f" = {', '.join(values)}"
    return text + _flags(
        constant=not field.mutable,
        array=field.array,
        ghost=field.ghost,
        size=field.is_size,
        **{field.role.name.lower(): field.role is not FieldRole.PLAIN},
    )


def _site(site: Position | str) -> str:
    return f"{site.function}:{site.line}" if isinstance(site, Position) else site


class _RoutinePrinter:
    def __init__(self, routine: Routine, is_thread: bool) -> None:
        self._routine = routine
        self._labels = {block: f"L{number}" for number, block in enumerate(routine.walk())}
        self._registers = {SELF: "thread"} if is_thread else {}

    def lines(self) -> Iterator[str]:
        if self._routine.prologue:
            yield "  prologue:"
            yield from (f"    {self._line(op)}" for op in self._routine.prologue)
        for block, label in self._labels.items():
            yield f"  {label}:"
            yield from (f"    {self._line(op)}" for op in block.instructions)
            yield f"    {self._terminator(block.end)}"

    def _register(self, number: int) -> str:
        return self._registers.setdefault(number, f"r{len(self._registers)}")

    def _value(self, value: ops.Shown) -> str:
        if isinstance(value, ops.TupleOf):
            return value.spelled([*map(self._value, value.items)])
        if isinstance(value, ops.Const):
            return format_datum(value.value, value.type)
        return self._register(value.number)

    def _values(self, values: tuple[ops.Shown, ...]) -> str:
        return ", ".join(map(self._value, values))

    def _location(self, op: ops.Load | ops.Store) -> str:
        index = f"[{self._value(op.index)}]" if op.index else ""
        return f"{self._value(op.owner)}.{op.field.name}{op.field.subscript}{index}"

    def _line(self, op: ops.Instruction) -> str:
        text = self._instruction(op)
        dest = ops.destination(op)
        return f"{self._value(dest)}: {format_type(dest.type)} = {text}" if dest else text

    def _instruction(self, op: ops.Instruction) -> str:
        """The instruction without its destination."""
        match op:
            case ops.Copy():
                return self._value(op.source)
            case ops.Compute():
                return f"{op.operator} {self._values(op.operands)}"
            case ops.Load():
                flags = _flags(hidden=op.hidden, locking=op.locking, observing=op.observing)
                return f"load {self._location(op)}{flags}"
            case ops.Store():
                flags = _flags(hidden=op.hidden, locking=op.locking, constructing=op.constructing)
                return f"store {self._location(op)}, {self._value(op.value)}{flags}"
            case ops.New():
                return f"new {op.kind.name}"
            case ops.Relative():
                return f"relative {op.kind.name} of {self._value(op.source)}"
            case ops.IsKind():
                return f"is_kind {self._value(op.source)}, {op.kind.name}"
            case ops.Choose():
                return f"choose {self._value(op.source)}"
            case ops.Start():
                return f"start {self._value(op.thread)}"
            case ops.Hold():
                return f"hold {op.change} {self._value(op.lock)}"
            case ops.Spurious():
                return "spurious"
            case ops.Idle():
                return "idle"
            case ops.NextInstant():
                return f"next_instant {self._value(op.after)}{_flags(in_fields=op.in_fields)}"
            case ops.Shift():
                return f"shift {self._values(ops.operands(op))}"
            case ops.Hit():
                shown = zip(op.labels, map(self._value, op.operands), strict=False)
                return f"hit {op.name}" + "".join(f", {label}={value}" for label, value in shown)
            case ops.Cover():
                return f"cover {_site(op.site)}"
            case ops.CallNote():
                owner = op.qualifier or (
                    "" if op.receiver == ops.NULL else self._value(op.receiver)
                )
                arguments = ", ".join(
                    (f"{keyword}=" if keyword else "") + self._value(value)
                    for value, keyword in op.arguments
                )
                return f"note call {owner}{'.' if owner else ''}{op.method}({arguments})"
            case ops.ResultNote():
                return f"note result {op.method} -> {self._value(op.value)}"
            case ops.RaiseNote():
                message = f" {op.message!r}" if op.message else ""
                return f"note raise {op.exception}{message}{_flags(interrupt=op.is_interrupt)}"
            case ops.Remark():
                values = "".join(f", {self._value(operand)}" for operand in op.operands)
                tag = f" #{op.tag}" if op.tag else ""
                return f"remark {op.text!r}{values}{tag}{_flags(notable=op.notable)}"
            case _:
                assert_never(op)

    def _terminator(self, end: ops.Terminator) -> str:
        labels = self._labels
        match end:
            case ops.Jump():
                return f"goto {labels[end.target]}"
            case ops.Repeat():
                return f"repeat {labels[end.target]}"
            case ops.Branch():
                return (
                    f"if {self._value(end.condition)} goto {labels[end.yes]} else {labels[end.no]}"
                )
            case ops.Step():
                operation = f" {end.operation!r}" if end.operation else ""
                kept = ", ".join(map(self._register, self._routine.live.get(end, ())))
                flags = _flags(
                    before=end.probe == "before", after=end.probe == "after", daemon=end.daemon
                )
                return (
                    f"step {end.kind.name}{operation} at {_site(end.position)}{flags}"
                    f"{f' keeping {kept}' if kept else ''} -> {labels[end.target]}"
                )
            case ops.Blocked():
                return f"blocked{_flags(on_lock=end.on_lock)}"
            case ops.Exit():
                return "exit"
            case ops.Fault():
                return f"fault {end.cause!r}{_flags(limit=end.is_limit)}"
            case _:
                assert_never(end)
