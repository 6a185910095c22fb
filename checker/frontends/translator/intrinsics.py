"""The core of the model language: the functions that translate straight to instructions."""

from collections.abc import Callable
from itertools import repeat
from typing import Any, Literal, cast

from poolcheck.frontends.translator import probes
from poolcheck.frontends.translator.annotations import excludes_none
from poolcheck.frontends.translator.attributes import load, store
from poolcheck.frontends.translator.boxes import as_operand, in_form
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.comparisons import truth
from poolcheck.frontends.translator.heap import compares_by_identity
from poolcheck.frontends.translator.numbers import integer
from poolcheck.frontends.translator.publication import let_escape
from poolcheck.frontends.translator.roles import CELLS, VALUE_CELLS
from poolcheck.frontends.translator.scalars import compute, if_none, negate, select
from poolcheck.frontends.translator.stand_ins import BUILT_IN
from poolcheck.frontends.translator.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    BoundMethod,
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    boolean,
    leaves,
    number,
    operand_of,
    template_of,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, narrowed
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import BOOL, INT, Field, Type
from poolcheck.language import core, intrinsics, properties, threads
from poolcheck.language.clock import Clock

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
    pieces = iter(_text(text).split("{}"))
    words = next(pieces) + "".join(
        template_of(value, repeat("{}")) + piece
        for value, piece in zip(values, pieces, strict=True)
    )
    operands = [leaf for value in values for leaf in leaves(value)]
    b.remark(words, *operands, notable=notable == TRUE, tag=_text(tag))
    return NULL


def _unprovable(b: Builder, cause: Value, /) -> Value:
    b.end(ops.Fault(b.position, _text(cause), "Check a fixed number of threads."))
    raise DeadEnd


def _hold(b: Builder, lock: Value, change: Value, /) -> Value:
    how = cast(Literal["take", "drop", "suspend", "resume"], _text(change))
    b.locks_taken += how == "take"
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
    b.forbid_observer("start a thread")
    started = operand_of(thread, "started")
    let_escape(b, started)
    b.facts.start(started.type.kinds[0])
    b.emit(ops.Start(started))
    return NULL


def _cells(b: Builder, owner: Value, of_values: Value) -> tuple[Field, Operand]:
    array = operand_of(owner, "indexed")
    return b.facts.cells(array.type.kinds[0], VALUE_CELLS if of_values == TRUE else CELLS), array


def _cell(b: Builder, owner: Value, index: Value, /, *, of_values: Value = FALSE) -> Value:
    return load(b, *_cells(b, owner, of_values), integer(b, index))


def _set_cell(
    b: Builder, owner: Value, index: Value, value: Value, /, *, of_values: Value = FALSE
) -> Value:
    cells, _ = _cells(b, owner, of_values)
    item = as_operand(b, in_form(b, value, b.facts.forms[cells.kind, cells.name]))
    b.facts.widen(cells, item.type)
    return _clear_cell(b, owner, index, item, of_values=of_values)


def _clear_cell(
    b: Builder, owner: Value, index: Value, leaving: Operand = NULL, /, *, of_values: Value = FALSE
) -> Value:
    cells, array = _cells(b, owner, of_values)
    if not b.is_own(cells.kind):
        b.forbid_observer(f"change `{cells.kind.name}`")
    b.facts.change_list(cells.kind)
    store(b, cells, array, leaving, integer(b, index))
    return NULL


def _set_operation(b: Builder, operator: Value, members: Value, /, *given: Value) -> Value:
    name, before = _text(operator), operand_of(members, "used as a set")
    if name == "size":
        return compute(b, name, INT, before)

    # What is not an object is no member. So looking for it finds nothing, and removing it changes
    # nothing. `expect_member` has made sure that it is not added.
    def absent() -> Value:
        return FALSE if name == "has" else before

    def of_object(member: Operand) -> Value:
        wider = before.type.join(member.type) if name == "with" else before.type
        assert wider is not None
        return compute(b, name, BOOL if name == "has" else wider, before, member)

    member = given[0]
    if not isinstance(member, (Var, Const)) or member.type.scalar:
        return absent()
    return if_none(b, member, absent, of_object)


def _expect_member(b: Builder, owner: Value, member: Value, /) -> Value:
    if member is UNKNOWN:
        raise Refusal
    is_object = isinstance(member, (Var, Const)) and not (
        member.type.scalar or member.type.optional
    )
    kinds = leaves(member)[0].type.kinds if is_object else ()
    if not is_object or any(
        it.template or not compares_by_identity(b.heap.classes[it]) for it in kinds
    ):
        b.facts.keep_values_in(operand_of(owner, "a set").type.kinds[0])
    return NULL


def _expect_hashable(b: Builder, key: Value, /) -> Value:
    for kind in (kind for leaf in leaves(key) for kind in leaf.type.kinds):
        cls = BUILT_IN.get(b.heap.classes[kind], b.heap.classes[kind])
        if cls.__hash__ is None and not isinstance(key, BoundMethod):
            raise Mismatch(
                f"type error: a {cls.__name__} is unhashable, so Python refuses it as a "
                "key or in a set",
                "Use a tuple, or a class with __hash__, such as a dataclass with eq=False.",
            )
    return NULL


def _any_below(b: Builder, count: Value, /) -> Value:
    b.forbid_observer("make a choice")
    b.emit(ops.Choose(choice := b.register(INT), integer(b, count)))
    return choice


def _topic(b: Builder, owner: Value, feature: Value) -> tuple[object, str]:
    [kind] = operand_of(owner, "noted").type.kinds
    return Clock if kind.is_clock else kind, _text(feature)


def _note(b: Builder, owner: Value, feature: Value, /) -> Value:
    b.facts.collect(_topic(b, owner, feature))
    return NULL


def _admits_none(b: Builder, queue: Value, /) -> Value:
    kind = operand_of(queue, "a queue").type.kinds[0]
    while (holder := kind.parent or kind.holder) and holder.primitive:
        kind = holder
    return boolean(not (holder and excludes_none(b.heap.classes[holder], kind.name)))


def _beyond(b: Builder, cause: Value, /) -> Value:
    b.give_up(_text(cause))
    raise DeadEnd


def _idleness(b: Builder) -> Value:
    b.emit(ops.Idle(answer := b.register(INT)))
    return answer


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
    intrinsics.cell: _cell,
    intrinsics.set_cell: _set_cell,
    intrinsics.clear_cell: _clear_cell,
    intrinsics.set_operation: _set_operation,
    intrinsics.any_member: _any_member,
    intrinsics.each_member: lambda b, members, /: Pack((members,), "members"),
    intrinsics.any_below: _any_below,
    intrinsics.expect_member: _expect_member,
    intrinsics.expect_hashable: _expect_hashable,
    intrinsics.view: lambda b, mapping, method, /: Pack((mapping, method), "view"),
    intrinsics.note: _note,
    intrinsics.noted: lambda b, *topic: boolean(b.facts.collected(_topic(b, *topic))),
    intrinsics.admits_none: _admits_none,
    intrinsics.frozen: lambda b, arguments, /: arguments,
    intrinsics.beyond: _beyond,
    intrinsics.idleness: _idleness,
    properties.in_flight: probes.in_flight,
    properties.finished: probes.finished,
    properties.taken: probes.taken,
}
