"""Says in words what a step did."""

from collections.abc import Iterator
from typing import assert_never

from poolcheck.engines.interpreter.machine import ExecutedOp, Move
from poolcheck.engines.tracing.names import Names
from poolcheck.ir import ops, tags
from poolcheck.ir.types import Ref

_LOCK_PHRASES = {"acquire": "locks {owner}", "release": "unlocks {owner}"}
_PHRASES = {
    "__enter__": "locks {owner}",
    "__exit__": "unlocks {owner}",
    "__len__": "len({owner})",
    "__contains__": "{arguments} in {owner}",
    "__iter__": "walks {owner}",
    "__getitem__": "{owner}[{arguments}]",
    "__delitem__": "deletes {owner}[{arguments}]",
    "__eq__": "{owner} == {arguments}",
    "__add__": "{owner} + {arguments}",
    "__iadd__": "{owner} += {arguments}",
    "__next__": "next({owner})",
}
"""How calls of these methods read in a trace. Any other reads as `owner.method(arguments)`."""


def narrate(move: Move, names: Names) -> str:
    """What a trace says about the move. Empty if it does nothing that the model's source shows."""
    parts: list[str] = []
    locking = any(isinstance(event.op, ops.Hold) for event in move.events)
    phrases = _PHRASES | _LOCK_PHRASES if locking else _PHRASES
    open_calls: dict[str, int] = {}
    for event in move.events:
        op = event.op
        if isinstance(op, ops.ResultNote) and op.method in open_calls:
            result = _format(op.value, iter(shown_values(event, names)))
            parts[open_calls.pop(op.method)] += f" -> {result}"
        elif _is_told(op) and not _is_unchanged_part(event, move):
            if isinstance(op, ops.CallNote):
                open_calls[op.method] = len(parts)
            parts.append(phrase(event, names, phrases))
    return "; ".join(parts)


def only_crosses_watched_call(move: Move) -> bool:
    """Whether all that there is to tell is that the thread enters or leaves a watched call or
    write.
    """
    match [event.op for event in move.events if _is_told(event.op)]:
        case [ops.Remark(tag=tag)]:
            return tag in (tags.ENTERS_WATCHED_CALL, tags.LEAVES_WATCHED_CALL, tags.ABOUT_TO_WRITE)
    return False


def _is_unchanged_part(event: ExecutedOp, move: Move) -> bool:
    """Of a tuple that is written, only the parts that change are told, if any do."""
    if not isinstance(op := event.op, ops.Store) or op.field.part is None:
        return False
    parts = (
        it
        for it in move.events
        if isinstance(it.op, ops.Store) and it.op.field.name == op.field.name
    )
    return event.values[1] == event.result and any(it.values[1] != it.result for it in parts)


def _is_told(op: ops.Instruction) -> bool:
    """Whether the instruction gets a phrase of its own. If so, `phrase` needs a case for it."""
    match op:
        case ops.Load():
            return op.field.mutable and not op.hidden
        case ops.Store():
            return not op.hidden
        case ops.New():
            return not op.kind.primitive
        case ops.CallNote() | ops.RaiseNote() | ops.Remark():
            return True
        case ops.Copy() | ops.Compute() | ops.Relative() | ops.IsKind() | ops.Choose():
            return False
        case ops.Idle() | ops.NextInstant() | ops.Shift():
            return False
        case ops.Start() | ops.Hold() | ops.Spurious() | ops.Hit() | ops.Cover() | ops.ResultNote():
            return False
        case _:
            assert_never(op)


def phrase(event: ExecutedOp, names: Names, phrases: dict[str, str] = _PHRASES) -> str:
    match event:
        case ops.Load(field=field), [Ref() as owner, *_], result:
            name, value = names.field(owner, field), names.value(result, field.type)
            # An object is named after the field that it starts in.
            return f"reads {name}" if name == value else f"reads {name} = {value}"
        case ops.Store(), _, _:
            return f"sets {written(event, names)}"
        case ops.New(), _, Ref() as created:
            return f"creates {names.of(created)}"
        case ops.CallNote() as call, _, _:
            return _call(call, event, names, phrases)
        case ops.RaiseNote(exception=exception, message=message), _, _:
            exception = names.spelled(exception)
            return f"raises {exception}: {message}" if message else f"raises {exception}"
        case ops.Remark(text=text), _, _:
            first, *rest = text.split("{}")
            values = shown_values(event, names)
            return first + "".join(value + after for value, after in zip(values, rest, strict=True))
    raise AssertionError(f"there is no phrase for {event.op}")


def written(event: ExecutedOp, names: Names) -> str:
    op, owner = event.op, event.values[0]
    assert isinstance(op, ops.Store) and isinstance(owner, Ref)
    old, new = (names.value(it, op.field.type) for it in (event.result, event.values[1]))
    name = names.field(owner, op.field)
    return f"{name} = {new}" if name == old else f"{name}: {old} -> {new}"


def shown_values(event: ExecutedOp, names: Names) -> list[str]:
    """The values of the instruction's operands, as a trace writes them."""
    pairs = zip(event.values, ops.operands(event.op), strict=True)
    return [names.value(value, operand.type) for value, operand in pairs]


def _format(shown: ops.Shown, values: Iterator[str]) -> str:
    """Takes as many values from the iterator as `shown` has operands."""
    if isinstance(shown, ops.TupleOf):
        return shown.spelled([_format(item, values) for item in shown.items])
    return next(values)


def _call(call: ops.CallNote, event: ExecutedOp, names: Names, phrases: dict[str, str]) -> str:
    values = iter(shown_values(event, names))
    owner, receiver = next(values), event.values[0]
    given = [(f"{key}=" if key else "") + _format(value, values) for value, key in call.arguments]
    arguments = ", ".join(given)
    if call.qualifier:
        return f"{call.qualifier}.{call.method}({arguments})"
    if call.method == "wait_until":
        return "waits"
    if not isinstance(receiver, Ref) or receiver.kind.is_root:
        return f"{call.method}({arguments})"
    if call.method == "__setitem__":
        return f"sets {owner}[{given[0]}] = {given[1]}"
    if call.method in phrases:
        return phrases[call.method].format(owner=owner, arguments=arguments)
    return f"{owner}.{call.method}({arguments})"
