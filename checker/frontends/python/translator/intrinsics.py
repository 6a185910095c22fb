"""The core of the model language: the functions that translate straight to instructions."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, cast

from poolcheck.frontends.python.translator import probes
from poolcheck.frontends.python.translator.attributes import load, refuse_escape, store
from poolcheck.frontends.python.translator.builder import Builder
from poolcheck.frontends.python.translator.comparisons import truth
from poolcheck.frontends.python.translator.scalars import compute, negate, numeric, select
from poolcheck.frontends.python.translator.values import (
    FALSE,
    TRUE,
    Refusal,
    Static,
    Value,
    number,
    operand_of,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, narrowed
from poolcheck.ir.ops import NULL, Operand
from poolcheck.ir.types import BOOL, INT, Field, Type
from poolcheck.language import containers, core, properties, threads

_NO_TAG = Static("")


def _text(value: Value) -> str:
    if not isinstance(value, Static) or not isinstance(value.value, str):
        raise Refusal("this needs plain text", 'Write remark("took {}", task), with no f-string.')
    return value.value


def _guard(b: Builder, condition: Value, /) -> Value:
    b.forbid_observer("wait")
    b.when(negate(b, truth(b, condition)), lambda: b.end(ops.Blocked(on_lock=b.locking)))
    return NULL


def _choose(b: Builder, first: Value, /, *rest: Value) -> Value:
    b.forbid_observer("make a choice")
    if not rest:
        return first
    choice = b.register(INT)
    b.emit(ops.Choose(choice, number(1 + len(rest))))
    chosen = select(b, choice, list(enumerate((first, *rest))))
    if not b.hidden and isinstance(chosen, (ops.Var, ops.Const)):
        b.remark("chooses {}", chosen)
    return chosen


def _spuriously(b: Builder) -> Value:
    b.forbid_observer("make a step spurious")
    if not b.instant:
        raise Refusal("spuriously() marks a whole step", "Call it inside an atomic block.")
    b.emit(ops.Spurious())
    return NULL


def _remark(
    b: Builder, text: Value, /, *values: Value, notable: Value = FALSE, tag: Value = _NO_TAG
) -> Value:
    if _text(text).count("{}") != len(values):
        raise Refusal("the text and the values do not match", "Write one {} for each value.")
    shown = [operand_of(value, "shown in a remark") for value in values]
    b.remark(_text(text), *shown, notable=notable == TRUE, tag=_text(tag))
    return NULL


def _unprovable(b: Builder, cause: Value, /) -> Value:
    b.end(ops.Fault(b.position, _text(cause), "Check a fixed number of threads."))
    raise DeadEnd


def _hold(b: Builder, lock: Value, change: Value, /) -> Value:
    how = cast(Literal["take", "drop", "suspend", "resume"], _text(change))
    b.emit(ops.Hold(operand_of(lock, "held"), how))
    return NULL


def _current_thread(b: Builder) -> Value:
    if b.thread is None:
        raise Refusal(
            "a property of a state belongs to no thread",
            "Use current_thread() in properties with before= or after= only.",
        )
    return b.thread


def _launch(b: Builder, thread: Value, /) -> Value:
    started = operand_of(thread, "started")
    refuse_escape(b, started)
    b.facts.start(started.type.kinds[0])
    b.emit(ops.Start(started))
    return NULL


def _cells(b: Builder, owner: Value) -> tuple[Field, Operand]:
    array = operand_of(owner, "indexed")
    return b.facts.cells(array.type.kinds[0]), array


def _cell(b: Builder, owner: Value, index: Value, /) -> Value:
    return load(b, *_cells(b, owner), numeric(b, index))


def _set_cell(b: Builder, owner: Value, index: Value, value: Value, /) -> Value:
    item = operand_of(value, "kept in a list or queue")
    b.facts.widen(_cells(b, owner)[0], item.type)
    return _clear_cell(b, owner, index, item)


def _clear_cell(b: Builder, owner: Value, index: Value, leaving: Operand = NULL, /) -> Value:
    b.forbid_observer("change a list")
    cells, array = _cells(b, owner)
    b.facts.change_list(cells.kind)
    store(b, cells, array, leaving, numeric(b, index))
    return NULL


def _set_operation(
    b: Builder, operator: Value, members: Value, /, *given: Value, by_identity: bool = False
) -> Value:
    name, before = _text(operator), operand_of(members, "used as a set")
    if name == "size":
        return compute(b, name, INT, before)
    member = operand_of(given[0], "kept in a set")
    if member.type.optional:
        # A set cannot hold None. So looking for None finds nothing, removing it changes nothing,
        # and adding it is a fault.
        if name != "with":
            return b.either(
                compute(b, "eq", BOOL, member, NULL),
                lambda: FALSE if name == "has" else before,
                lambda: _set_operation(
                    b,
                    operator,
                    members,
                    narrowed(member, member.type.required()),
                    by_identity=by_identity,
                ),
            )
        repair = "Rule out None first: a set holds objects only."
        fault = ops.Fault(b.position, "None is added to a set", repair)
        b.when(compute(b, "eq", BOOL, member, NULL), lambda: b.end(fault))
        member = narrowed(member, member.type.required())
    if member.type.scalar or not by_identity:
        b.facts.check_member(member.type)
    wider = before.type.join(member.type)
    assert wider is not None
    return compute(b, name, {"has": BOOL, "with": wider}.get(name, before.type), before, member)


def _any_member(b: Builder, members: Value, /) -> Value:
    b.forbid_observer("make a choice")
    among = operand_of(members, "used as a set")
    if not among.type.kinds:
        b.end(ops.Blocked())
        raise DeadEnd
    member = b.register(Type(kinds=among.type.kinds))
    b.emit(ops.Choose(member, among))
    return narrowed(member, member.type)


INTRINSICS: dict[Any, Callable[..., Value]] = {
    core.guard: _guard,
    core.choose: _choose,
    core.maybe: lambda b: _choose(b, FALSE, TRUE),
    core.spuriously: _spuriously,
    core.remark: _remark,
    core.hold: _hold,
    core.unprovable: _unprovable,
    threads.current_thread: _current_thread,
    threads.launch: _launch,
    containers.cell: _cell,
    containers.set_cell: _set_cell,
    containers.clear_cell: _clear_cell,
    containers.set_operation: _set_operation,
    containers.identity_operation: partial(_set_operation, by_identity=True),
    containers.any_member: _any_member,
    properties.in_flight: probes.in_flight,
    properties.finished: probes.finished,
    properties.taken: probes.taken,
}
